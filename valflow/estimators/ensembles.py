"""scikit-learn's trees and ensembles. A seeded ensemble's first members are a smaller ensemble."""

import copy
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from valflow.estimators.adapter import EvalSet, SweepOutputs, output_of
from valflow.estimators.booster import Booster
from valflow.estimators.scikit_learn import ScikitLearn

HISTOGRAM_STOPS_EARLY_FROM = 10_001  # rows, with `early_stopping="auto"`


class Tree(ScikitLearn):
    """A single decision tree."""

    classes = ("DecisionTree",)
    regularising_grid: ClassVar = {"min_samples_leaf": [5, 20, 50]}


class Ensemble(ScikitLearn):
    """Bagging and AdaBoost, and what the other ensembles share with them."""

    classes: tuple[str, ...] = ("Bagging", "AdaBoost")
    size = "n_estimators"

    def swept_parameter(self) -> str | None:
        is_seeded = isinstance(self.value("random_state"), int) and not self.value("warm_start")
        return self.size if is_seeded else None

    def sweep(self, X: Any, values: list[int], *_: Any) -> SweepOutputs:
        return ((count, output_of(self._first(count), X)) for count in values)

    def importances_at(self, value: int) -> np.ndarray | None:
        return getattr(self._first(value), "feature_importances_", None)

    def _first(self, count: int) -> Any:
        smaller = copy.copy(self.estimator)
        smaller.n_estimators = count
        for name in ("estimators_", "estimators_features_", "estimator_weights_"):
            if hasattr(smaller, name):
                setattr(smaller, name, getattr(smaller, name)[:count])
        return smaller


class Forest(Ensemble):
    """Random forests and extra trees, which predict the mean of their trees."""

    classes = ("RandomForest", "ExtraTrees")
    regularising_grid = Tree.regularising_grid

    def on_threads(self, threads: int) -> dict[str, Any]:
        return {"n_jobs": threads}  # only to fit: its summed predictions would differ

    def sweep(self, X: Any, values: list[int], *_: Any) -> SweepOutputs:
        method = "predict_proba" if is_classifier(self.estimator) else "predict"
        X = X.tocsr().astype(np.float32) if sparse.issparse(X) else np.asarray(X, dtype=np.float32)
        total: Any = 0.0
        for count, tree in enumerate(self.estimator.estimators_, start=1):
            # The first tree refuses what the forest would refuse.
            total = total + getattr(tree, method)(X, check_input=count == 1)
            if count in values:
                yield count, total / count


class GradientBoosting(Ensemble):
    """The older gradient boosting, which can stop early only on rows that it draws itself."""

    classes: tuple[str, ...] = ("GradientBoosting",)
    regularising_grid = Booster.regularising_grid

    def stops_by_itself(self) -> bool:
        return self.value("n_iter_no_change") is not None

    def fix_rounds(self, stopped: Any) -> None:
        self.estimator.set_params(n_estimators=int(stopped.n_estimators_), n_iter_no_change=None)

    def sweep(self, X: Any, values: list[int], *_: Any) -> SweepOutputs:
        fitted = self.estimator
        staged = fitted.staged_predict_proba if is_classifier(fitted) else fitted.staged_predict
        count, last = 0, None
        for count, last in enumerate(staged(X), start=1):
            if count in values:
                yield count, np.array(last)
        # Boosting that stopped by itself would have stopped there for every larger value too.
        yield from ((value, np.array(last)) for value in values if value > count)


class HistogramBoosting(Booster, GradientBoosting):
    """HistGradientBoosting, which takes an eval set, and picks its categories by itself."""

    classes = ("HistGradientBoosting",)
    size = "max_iter"
    reads_categories = False
    draws_eval_set = True

    def wants_label_codes(self, stops_early: bool) -> bool:
        return isinstance(self.value("class_weight"), dict)  # it looks its weights up by code

    def on_threads(self, threads: int) -> dict[str, Any]:
        return {}  # it takes what OpenMP allows, and each thread sums whole columns

    def stops_by_itself(self) -> bool:
        is_told = self.value("early_stopping") is True
        return self.is_library_class and is_told and self.value("validation_fraction") is not None

    def own_eval_set(self, rows: int) -> tuple[int, float] | None:
        stops, size = self.estimator.early_stopping, self.estimator.validation_fraction
        if size is None or not (rows >= HISTOGRAM_STOPS_EARLY_FROM if stops == "auto" else stops):
            return None
        return self.estimator.n_iter_no_change, size if size < 1 else size / rows

    def fit_arguments(self, X: Any, y: np.ndarray, eval_set: EvalSet | None) -> dict[str, Any]:
        if eval_set is None:
            return {}
        self.estimator.set_params(early_stopping=True, n_iter_no_change=eval_set.patience)
        weights = self.eval_weights(eval_set, y)
        return {"X_val": eval_set.X, "y_val": eval_set.y, "sample_weight_val": weights}

    def rounds(self) -> int:
        return int(self.estimator.n_iter_)

    def fix_rounds(self, stopped: Any) -> None:
        self.estimator.set_params(max_iter=int(stopped.n_iter_), early_stopping=False)
