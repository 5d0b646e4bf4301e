"""Checks, before any fit, that a model's options suit its estimator and the data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from valflow.candidates.building import parameters
from valflow.config.models import EarlyStoppingSettings, ModelSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key
from valflow.estimators import booster_of
from valflow.metrics.metric import Metric
from valflow.metrics.resolve import metric_named
from valflow.runtime.pipeline import TARGET_TRANSFORMS
from valflow.support.pickled import Pickled, pickled


def with_early_stopping(model: ModelSettings, estimator: Any) -> ModelSettings:
    """A booster's own `early_stopping_rounds` needs rows to watch, so it means `early_stopping`."""
    booster = booster_of(estimator)
    rounds = booster.value(estimator, "early_stopping_rounds") if booster else None
    if model.early_stopping or not isinstance(rounds, int) or rounds <= 0:
        return model
    stopping = EarlyStoppingSettings() if rounds is True else EarlyStoppingSettings(rounds=rounds)
    return model.model_copy(update={"early_stopping": stopping})


def check_options(
    model: ModelSettings,
    steps: list[Any],
    estimator: Any,
    dataset: Dataset,
    key_of: Callable[[str], Key],
) -> None:
    def require(holds: Any, option: str, message: str) -> None:
        if not holds:
            raise InputError(message, *key_of(option))

    name = type(estimator).__name__
    has_proba = hasattr(estimator, "predict_proba")
    has_scores = has_proba or hasattr(estimator, "decision_function")
    for step in steps:
        is_step = hasattr(step, "transform") or hasattr(step, "fit_resample")
        require(is_step, "steps", f"{type(step).__name__} is neither a transformer nor a sampler.")
    if model.calibrate:
        require(dataset.classes is not None, "calibrate", "`calibrate` is for classification.")
        require(has_scores, "calibrate", f"{name} gives no scores to calibrate.")
    if model.threshold:
        require(dataset.positive is not None, "threshold", "A threshold needs exactly two classes.")
        require(has_scores, "threshold", f"{name} gives no scores to put a threshold on.")
        require(
            has_proba or model.calibrate or model.threshold.value is None,
            "threshold",
            f"{name} gives no probabilities. Add `calibrate: sigmoid`, or tune the threshold.",
        )
    if model.early_stopping:
        is_boosted = "Boosting" in name and "n_iter_no_change" in parameters(estimator)
        require(
            (booster_of(estimator) or is_boosted) and dataset.y.ndim == 1,
            "early_stopping",
            f"`early_stopping` is for gradient boosting on one target, which {name} here is not.",
        )
    if transform := model.target_transform:
        require(dataset.classes is None, "target_transform", "It is for regression only.")
        with np.errstate(all="ignore"):
            lowest = TARGET_TRANSFORMS[transform][0](dataset.y.min())
        require(
            np.isfinite(lowest),
            "target_transform",
            f"The target goes down to {dataset.y.min():g}, which has no {transform}.",
        )


def threshold_of(
    model: ModelSettings, metrics: list[Metric], dataset: Dataset, key: Key
) -> float | Pickled | None:
    settings = model.threshold
    if settings is None or settings.metric is None:
        return settings.value if settings else None

    def named(name: str, *where: str) -> Metric:
        metric = metric_named(name, metrics, dataset, *key, *where)
        if not metric.uses_labels:
            raise InputError(
                f"No threshold changes {name}. Use a metric of the predicted class, such as f1.",
                *key,
                *where,
            )
        return metric

    bounds = [(named(name, "subject_to", name), each) for name, each in settings.subject_to.items()]
    return pickled((named(settings.metric, "metric"), bounds))
