"""Classification or regression: the estimators say which."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin

from valflow.candidates.building import build_estimator
from valflow.config.datasets import Task
from valflow.config.models import ModelSettings
from valflow.errors import InputError, Key, nearest
from valflow.estimators.introspection import tags_of

_TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


def task_of_models(models: dict[str, ModelSettings], stated: Task | None) -> Task | None:
    """None when the estimators leave it open, so that the target decides."""
    task, reason = stated, "the dataset's `task` is"
    for name, model in models.items():
        if isinstance(model.estimator, dict):
            continue
        own = _TASKS.get(_kind_of(estimator_for(model, None, ("models", name))))
        if own and task and own != task:
            raise InputError(
                f"This estimator is for {own}, but {reason} {task}. To use one config for both, "
                "write `estimator: {classification: ..., regression: ...}`.",
                *("models", name, "estimator"),
            )
        if own and not task:
            task, reason = own, f"the model {name!r} is for"
    return task


def _kind_of(estimator: Any) -> str | None:
    if tags := tags_of(estimator):
        return tags.estimator_type
    if isinstance(estimator, ClassifierMixin | RegressorMixin):
        return "classifier" if isinstance(estimator, ClassifierMixin) else "regressor"
    return None


def estimator_for(model: ModelSettings, task: Task | None, key: Key) -> Any:
    """A model's estimator with its plain `params`; None if it has none for this task."""
    spec, spec_key = model.estimator, (*key, "estimator")
    params = {name: value for name, value in model.params.items() if "__" not in name}
    if isinstance(spec, dict):
        for name in spec:
            if name not in _TASKS.values():
                raise InputError(
                    "Write the class's name after `estimator` and its arguments under `params`, "
                    f"or give one class for each task. {nearest(name, _TASKS.values())}",
                    *(*spec_key, name),
                )
        if spec.get(task) is None:
            return None
        spec, spec_key = spec[task], (*spec_key, str(task))
        if isinstance(spec, dict) and "estimator" in spec and set(spec) <= {"estimator", "params"}:
            spec, params = spec["estimator"], params | (spec.get("params") or {})
    if hasattr(spec, "steps"):
        params = {}  # a Pipeline's are set on its last step, once it is taken apart
    estimator = build_estimator(spec, params, spec_key, (*key, "params"))
    if not hasattr(estimator, "predict") and not hasattr(type(estimator), "predict"):
        raise InputError(
            f"{type(estimator).__name__} cannot predict. Transformers go in `steps`.", *spec_key
        )
    kind = _kind_of(estimator)
    if kind and (
        kind not in _TASKS or (isinstance(model.estimator, dict) and _TASKS[kind] != task)
    ):
        raise InputError(
            f"{type(estimator).__name__} is a {kind.replace('_', ' ')}, so it does not do "
            f"{task or 'classification or regression'}.",
            *spec_key,
        )
    return estimator
