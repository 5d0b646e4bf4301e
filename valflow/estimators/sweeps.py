"""Rules by which one fit, at the largest value of a parameter, answers all smaller values.

A rule applies only where its answers equal those of separate fits, and only to the library's own
class: a subclass may do anything.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from valflow.estimators.forests import forest_importances, forest_outputs
from valflow.estimators.lightgbm import LightGBM
from valflow.estimators.neighbours import neighbour_outputs

Outputs = Iterator[tuple[int, np.ndarray]]


@dataclass(frozen=True)
class SweepRule:
    parameter: str
    is_exact: Callable[[dict[str, Any]], bool]
    # (fitted, X, ascending values, training X, training y) -> predictions or probabilities
    outputs: Callable[[Any, Any, list[int], Any, np.ndarray], Outputs]
    importances: Callable[[Any, int], np.ndarray | None] = lambda fitted, value: None
    is_linear: bool = True  # a fit's time grows with the value

    def value_of(self, estimator: Any) -> Any:
        return estimator.get_params(deep=False)[self.parameter]


def _output(fitted: Any, X: Any, **arguments: Any) -> np.ndarray:
    return (fitted.predict_proba if is_classifier(fitted) else fitted.predict)(X, **arguments)


def _first_members(fitted: Any, count: int) -> Any:
    smaller = copy.copy(fitted)
    smaller.n_estimators = count
    for name in ("estimators_", "estimators_features_", "estimator_weights_"):
        if hasattr(fitted, name):
            setattr(smaller, name, getattr(fitted, name)[:count])
    return smaller


def _truncated_outputs(fitted: Any, X: Any, values: list[int], *_: Any) -> Outputs:
    return ((count, _output(_first_members(fitted, count), X)) for count in values)


def _staged_outputs(fitted: Any, X: Any, values: list[int], *_: Any) -> Outputs:
    staged = fitted.staged_predict_proba if is_classifier(fitted) else fitted.staged_predict
    count, last = 0, None
    for count, last in enumerate(staged(X), start=1):
        if count in values:
            yield count, np.array(last)
    # Boosting that stopped by itself would have stopped there for every larger value too.
    yield from ((value, np.array(last)) for value in values if value > count)


def _lightgbm_outputs(fitted: Any, X: Any, values: list[int], *_: Any) -> Outputs:
    trees = fitted.trees_after_each_round_
    return ((count, _output(fitted, X, num_iteration=trees[count - 1])) for count in values)


def _xgboost_outputs(fitted: Any, X: Any, values: list[int], *_: Any) -> Outputs:
    return ((count, _output(fitted, X, iteration_range=(0, count))) for count in values)


def _member_importances(fitted: Any, count: int) -> np.ndarray | None:
    return getattr(_first_members(fitted, count), "feature_importances_", None)


def _lightgbm_importances(fitted: Any, count: int) -> np.ndarray:
    trees = fitted.trees_after_each_round_[count - 1]
    return fitted.booster_.feature_importance(fitted.importance_type, iteration=trees)


def _xgboost_importances(fitted: Any, count: int) -> np.ndarray:
    scores = fitted.get_booster()[:count].get_score(
        importance_type=fitted.importance_type or "gain"
    )
    names = fitted.get_booster().feature_names or [f"f{i}" for i in range(fitted.n_features_in_)]
    listed = np.array([scores.get(name, 0.0) for name in names], dtype=np.float32)
    return listed / (listed.sum() or 1)


def _is_seeded(params: dict[str, Any]) -> bool:
    return isinstance(params["random_state"], int) and not params.get("warm_start")


def _lightgbm_is_exact(params: dict[str, Any]) -> bool:
    # Its other names for the rounds would have to be swept too.
    overriding = [
        *LightGBM().spellings("n_estimators")[1:],
        *LightGBM().spellings("early_stopping_rounds"),
    ]
    is_plain = not any(params.get(name) for name in overriding)
    return is_plain and params["boosting_type"] == "gbdt"  # dart rescales its earlier trees


def _xgboost_is_exact(params: dict[str, Any]) -> bool:
    is_plain = not any(
        params.get(name) for name in ("callbacks", "early_stopping_rounds", "rate_drop")
    )
    return is_plain and params["booster"] in (None, "gbtree")


def _neighbours_are_exact(params: dict[str, Any]) -> bool:
    return params["weights"] in ("uniform", "distance") and params["metric"] != "precomputed"


_FOREST = SweepRule("n_estimators", _is_seeded, forest_outputs, forest_importances)
_RULES = {
    "sklearn.RandomForest": _FOREST,
    "sklearn.ExtraTrees": _FOREST,
    "sklearn.Bagging": SweepRule("n_estimators", _is_seeded, _truncated_outputs),
    "sklearn.GradientBoosting": SweepRule(
        "n_estimators", _is_seeded, _staged_outputs, _member_importances
    ),
    "sklearn.AdaBoost": SweepRule(
        "n_estimators", _is_seeded, _truncated_outputs, _member_importances
    ),
    "sklearn.HistGradientBoosting": SweepRule("max_iter", _is_seeded, _staged_outputs),
    "sklearn.KNeighbors": SweepRule(
        "n_neighbors", _neighbours_are_exact, neighbour_outputs, is_linear=False
    ),
    "lightgbm.LGBM": SweepRule(
        "n_estimators", _lightgbm_is_exact, _lightgbm_outputs, _lightgbm_importances
    ),
    "xgboost.XGB": SweepRule(
        "n_estimators", _xgboost_is_exact, _xgboost_outputs, _xgboost_importances
    ),
}


def rule_for(estimator: Any) -> SweepRule | None:
    kind = type(estimator)
    family = kind.__name__.removesuffix("Classifier").removesuffix("Regressor")
    rule = _RULES.get(f"{kind.__module__.partition('.')[0]}.{family}")
    return rule if rule and rule.is_exact(estimator.get_params(deep=False)) else None
