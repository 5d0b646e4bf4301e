"""What valflow sets on estimators where the user has not: seeds, threads and safe behaviour."""

from typing import Any

from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from valflow.candidates.building import Written
from valflow.data.dataset import Dataset
from valflow.estimators import adapter_for
from valflow.estimators.introspection import defaults, parameters, parts_of
from valflow.runtime.encoders import TargetMeans

_NAMES_FOR_THE_SEED = {"random_state", "seed", "random_seed"}


def with_defaults(estimator: Any, dataset: Dataset, seed: int) -> Any:
    """Changes the estimator, and every estimator inside it, in place."""
    for part in list(parts_of(estimator)):
        own = parameters(part, deep=False)
        changes: dict[str, Any] = {}
        is_seeded = any(own.get(name) is not None for name in _NAMES_FOR_THE_SEED)
        if "random_state" in own | defaults(type(part)) and not is_seeded:
            changes["random_state"] = seed
        adapter_for(part).set_defaults()
        if own.get("n_jobs") is not None:
            changes["n_jobs"] = 1  # the folds already fill the cores
        changes |= _encoder_settings(part, dataset, seed)
        if changes and hasattr(part, "set_params"):
            part.set_params(**changes)
    return estimator


def _encoder_settings(part: Any, dataset: Dataset, seed: int) -> dict[str, Any]:
    if isinstance(part, TargetEncoder | TargetMeans):
        settings: dict[str, Any] = {}
        if part.target_type == "auto" and dataset.task == "regression":
            settings["target_type"] = "continuous"  # or whole prices would be taken for classes
        if isinstance(part.cv, int):
            settings["cv"] = KFold(max(part.cv, 2), shuffle=True, random_state=seed)
        return settings
    if not isinstance(part, OneHotEncoder | OrdinalEncoder) or part.handle_unknown != "error":
        return {}
    if isinstance(part.handle_unknown, Written):
        return {"handle_unknown": "error"}
    # A level that one fold's training rows lack is no reason to fail.
    if isinstance(part, OneHotEncoder):
        return {"handle_unknown": "ignore"}
    unknown = -1 if part.unknown_value is None else part.unknown_value
    return {"handle_unknown": "use_encoded_value", "unknown_value": unknown}


def with_role_aware_encoders(estimator: Any, dataset: Dataset) -> Any:
    """The estimator, with `TargetMeans` for each TargetEncoder, given groups or weights.

    To a level that one group has to itself, TargetEncoder gives the mean of the other folds, which
    falls as that group's target rises. A model learns that, and then predicts upside down.
    """

    def is_replaced(part: Any) -> bool:
        is_encoder = type(part) is TargetEncoder and isinstance(part.categories, str)
        return is_encoder and (dataset.groups is not None or dataset.weights is not None)

    def replacement(encoder: TargetEncoder) -> TargetMeans:
        return TargetMeans(encoder.smooth, encoder.target_type, encoder.cv)

    if is_replaced(estimator):
        return replacement(estimator)
    for path, part in parameters(estimator).items():
        if is_replaced(part):
            estimator.set_params(**{path: replacement(part)})
    return estimator
