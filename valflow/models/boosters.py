"""How LightGBM, XGBoost and CatBoost each want to be driven. None is imported unless it is used."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Watched(NamedTuple):
    """The rows that early stopping watches, transformed like the training rows."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    patience: int


class Booster:
    needs_label_codes = False
    watches_label_codes = False  # it reads text labels for training, but not for early stopping
    accepts_unseen_levels = True
    gap_level: str | None = None  # stands in for a missing category, where one is refused

    def defaults(self, params: dict[str, Any]) -> dict[str, Any]:
        """One thread, no chatter, no stray files."""
        raise NotImplementedError

    def watch(self, estimator: Any, watched: Watched) -> dict[str, Any]:
        """Sets the estimator up to stop early, and returns the arguments for `fit`."""
        raise NotImplementedError

    def rounds(self, estimator: Any) -> int:
        """The rounds that early stopping kept."""
        raise NotImplementedError

    def declare_categories(self, estimator: Any, X: Any) -> None:
        """Tells the estimator which columns are categories, if it must be told."""


class LightGBM(Booster):
    watches_label_codes = True

    def defaults(self, params: dict[str, Any]) -> dict[str, Any]:
        quiet = {} if "verbosity" in params else {"verbose": -1}
        # Left alone, LightGBM picks its histogram layout by timing both.
        layout = {} if "force_row_wise" in params else {"force_col_wise": True}
        return {"n_jobs": 1, **quiet, **layout}

    def watch(self, estimator: Any, watched: Watched) -> dict[str, Any]:
        import lightgbm

        return {
            "eval_X": watched.X,
            "eval_y": watched.y,
            "eval_sample_weight": None if watched.weights is None else [watched.weights],
            "callbacks": [lightgbm.early_stopping(watched.patience, verbose=False)],
        }

    def rounds(self, estimator: Any) -> int:
        return int(estimator.best_iteration_ or estimator.n_estimators_)


class XGBoost(Booster):
    needs_label_codes = True
    accepts_unseen_levels = False

    def defaults(self, params: dict[str, Any]) -> dict[str, Any]:
        return {"n_jobs": 1}

    def watch(self, estimator: Any, watched: Watched) -> dict[str, Any]:
        estimator.set_params(early_stopping_rounds=watched.patience)
        return {
            "eval_set": [(watched.X, watched.y)],
            "sample_weight_eval_set": None if watched.weights is None else [watched.weights],
            "verbose": False,
        }

    def rounds(self, estimator: Any) -> int:
        return int(estimator.best_iteration) + 1

    def declare_categories(self, estimator: Any, X: Any) -> None:
        if _categories(X):
            estimator.set_params(enable_categorical=True)


class CatBoost(Booster):
    gap_level = "(missing)"

    def defaults(self, params: dict[str, Any]) -> dict[str, Any]:
        is_set = set(params) & {"verbose", "silent", "logging_level"}
        quiet = {} if is_set else {"logging_level": "Silent"}
        return {"thread_count": 1, "allow_writing_files": False, **quiet}

    def watch(self, estimator: Any, watched: Watched) -> dict[str, Any]:
        import catboost

        own = estimator.get_params()
        columns = {
            name: list(own[name]) for name in ("cat_features", "text_features") if name in own
        }
        pool = catboost.Pool(watched.X, watched.y, weight=watched.weights, **columns)
        return {"eval_set": pool, "early_stopping_rounds": watched.patience}

    def rounds(self, estimator: Any) -> int:
        return int(estimator.tree_count_)

    def declare_categories(self, estimator: Any, X: Any) -> None:
        # CatBoost copies a list, which scikit-learn's `clone` then refuses; a tuple it keeps.
        if categories := estimator.get_params().get("cat_features") or _categories(X):
            estimator.set_params(cat_features=tuple(categories))


class HistogramBoosting(Booster):
    """scikit-learn's own."""

    def defaults(self, params: dict[str, Any]) -> dict[str, Any]:
        return {}

    def watch(self, estimator: Any, watched: Watched) -> dict[str, Any]:
        estimator.set_params(early_stopping=True, n_iter_no_change=watched.patience)
        return {"X_val": watched.X, "y_val": watched.y, "sample_weight_val": watched.weights}

    def rounds(self, estimator: Any) -> int:
        return int(estimator.n_iter_)


_BY_PACKAGE = {"lightgbm": LightGBM(), "xgboost": XGBoost(), "catboost": CatBoost()}
_HISTOGRAM = HistogramBoosting()


def booster_of(estimator: Any) -> Booster | None:
    for kind in type(estimator).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in _BY_PACKAGE:
            return _BY_PACKAGE[package]
        if package == "sklearn" and kind.__name__.startswith("HistGradientBoosting"):
            return _HISTOGRAM
    return None


def _categories(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []
