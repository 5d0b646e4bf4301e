"""How each gradient boosting library wants to be driven. None is imported unless it is used."""

from typing import Any

from valflow.estimators.adapter import Booster, EvalSet
from valflow.estimators.catboost import CatBoost
from valflow.estimators.lightgbm import LightGBM
from valflow.estimators.scikit_learn import HistogramBoosting
from valflow.estimators.xgboost import XGBoost

__all__ = ["Booster", "EvalSet", "HistogramBoosting", "XGBoost", "booster_of", "setting"]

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


def setting(estimator: Any, name: str) -> Any:
    """Any estimator's parameter, under this name or an alias of it; None if it is not set."""
    return (booster_of(estimator) or Booster()).value(estimator, name)
