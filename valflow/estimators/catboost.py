"""CatBoost."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from valflow.errors import Key
from valflow.estimators.adapter import EvalSet
from valflow.estimators.booster import Booster, category_columns

# Left unset, CatBoost picks these by the number of rounds.
_FOLLOW_THE_ROUNDS = {
    "learning_rate",
    "leaf_estimation_iterations",
    "max_ctr_complexity",
    "boosting_type",
}


class CatBoost(Booster):
    """CatBoost's classifier and regressor."""

    package, classes = "catboost", ("CatBoost",)
    modules: ClassVar = {"CatBoost": "catboost"}
    parameter_kinds: ClassVar = {
        "categories": "cat_features",
        "by_position": "embedding_features first_feature_use_penalties ignored_features "
        "input_borders per_float_feature_quantization per_object_feature_penalties text_features",
        "class_weights": "class_weights",
        "simpler_low": "depth iterations",
        "simpler_high": "l2_leaf_reg",
    }
    regularising_grid: ClassVar = {"depth": [1, 2, 4]}
    aliases: ClassVar = {
        "early_stopping_rounds": "od_wait",
        "iterations": "n_estimators num_boost_round num_trees",
        "learning_rate": "eta",
        "random_state": "random_seed",
        "verbose": "silent logging_level",
    }
    input_files = ("input_borders",)
    missing_category = "(missing)"

    def validate_params(self, key: Key) -> None:
        """It refuses an unknown name, and two names for one thing, by itself."""

    def set_defaults(self) -> None:
        self.assign("thread_count", 1)
        if self.value("verbose") is None:
            self.assign("logging_level", "Silent")
        if self.value("allow_writing_files") is None:
            self.assign("allow_writing_files", False)

    def on_threads(self, threads: int) -> dict[str, Any]:
        return {"thread_count": threads}

    @contextmanager
    def assigned(self, values: Mapping[str, Any]) -> Iterator[None]:
        if values:
            self.estimator.set_params(**values)  # for good: once fitted, it refuses any change
        yield

    def fit_arguments(self, X: Any, y: np.ndarray, eval_set: EvalSet | None) -> dict[str, Any]:
        """It applies class weights to the eval set by itself."""
        import catboost

        if eval_set is None:
            return {}

        own = self.estimator.get_params()
        columns = {
            name: list(own[name]) for name in ("cat_features", "text_features") if name in own
        }
        pool = catboost.Pool(eval_set.X, eval_set.y, weight=eval_set.weights, **columns)
        self.assign("early_stopping_rounds", eval_set.patience)
        return {"eval_set": pool}

    def rounds(self) -> int:
        return int(self.estimator.tree_count_)

    def fix_rounds(self, stopped: Any) -> None:
        self.assign("iterations", int(stopped.tree_count_))
        used = stopped.get_all_params()
        for name in _FOLLOW_THE_ROUNDS & used.keys():
            self.assign(name, used[name])
        self.estimator.set_params(use_best_model=False)

    def declare_categories(self, X: Any) -> None:
        listed = list(self.estimator.get_params().get("cat_features") or [])
        named = [
            X.columns[each] if isinstance(each, int) else each
            for each in listed
            if hasattr(X, "columns")
        ]
        # CatBoost copies a list, which scikit-learn's `clone` then refuses; a tuple it keeps.
        if categories := tuple(dict.fromkeys([*(named or listed), *category_columns(X)])):
            self.estimator.set_params(cat_features=categories)
