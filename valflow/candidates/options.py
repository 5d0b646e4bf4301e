"""Checks, before any fit, that a model's options and parameters suit its estimator and data."""

import copy
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from valflow.config.models import EarlyStoppingSettings, ModelSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key
from valflow.estimators import adapter_for
from valflow.estimators.introspection import parameters, parts_of
from valflow.metrics.metric import Metric
from valflow.metrics.resolve import metric_named
from valflow.runtime.predictions import TARGET_TRANSFORMS
from valflow.support.pickled import Pickled, pickled


def with_early_stopping(model: ModelSettings, estimator: Any) -> ModelSettings:
    """A booster's own `early_stopping_rounds` needs rows to watch, so it means `early_stopping`."""
    adapter = adapter_for(estimator)
    rounds = adapter.value("early_stopping_rounds") if adapter.takes_eval_set else None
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
        adapter = adapter_for(estimator)
        require(
            (adapter.takes_eval_set or adapter.has_builtin_stopping) and dataset.y.ndim == 1,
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


def refuse_invalid_values(estimator: Any, key: Key, model: ModelSettings | None = None) -> None:
    for part in parts_of(estimator):
        if problem := _problem_of(part):
            named = re.match(r"The '(\w+)' parameter", problem)
            raise InputError(problem, *key, *_place_of(named[1] if named else "", model))


def _problem_of(part: Any) -> str | None:
    """scikit-learn checks parameters in `fit`, before it looks at the data, so none are needed."""
    own = parameters(part, deep=False)
    runs_other_code = "func" in own or len(list(parts_of(part))) > 1
    if runs_other_code or not type(part).__module__.startswith("sklearn."):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            copy.copy(part).fit(None, None)
    except Exception as error:
        return str(error) if type(error).__name__ == "InvalidParameterError" else None
    return None


def _place_of(name: str, model: ModelSettings | None) -> Key:
    for section in ("grid", "params"):
        for path in getattr(model, section, ()):
            if path.rpartition("__")[2] == name:
                return section, path
    return ()


def refuse_in_inner_searches(estimator: Any, names: list[str], key: Key) -> None:
    parts = list(parts_of(estimator))
    adapters = [adapter_for(part) for part in parts]
    spellings = {each for adapter in adapters for name in names for each in adapter.spellings(name)}
    for part in parts:
        own = parameters(part, deep=False)
        space = own.get("param_grid", own.get("param_distributions")) or []
        for grid in [space] if isinstance(space, dict) else space:
            for path, values in grid.items():
                # "balanced" and null name no class and no column.
                is_plain = isinstance(values, list) and all(
                    each in (None, "balanced") for each in values
                )
                if path.rpartition("__")[2] in spellings and not is_plain:
                    raise InputError(
                        f"Inside {type(part).__name__}, `{path}` would act on other columns or "
                        "another class than you mean. Vary it in the model's `grid` instead.",
                        *key,
                    )
