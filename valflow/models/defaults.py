"""What valflow sets on estimators where the user has not: seeds, threads and safe behaviour."""

from typing import Any

from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from valflow.data.dataset import Dataset
from valflow.models.boosters import booster_of
from valflow.models.building import defaults, parameters, parts_of

_OTHER_NAMES_FOR_THE_SEED = {"seed", "random_seed"}


def with_defaults(estimator: Any, dataset: Dataset, seed: int) -> Any:
    """Changes the estimator, and every estimator inside it, in place."""
    for part in list(parts_of(estimator)):
        own = parameters(part, deep=False)
        wanted: dict[str, Any] = {}
        is_seeded = any(own.get(name) is not None for name in _OTHER_NAMES_FOR_THE_SEED)
        if "random_state" in own | defaults(type(part)) and not is_seeded:
            wanted["random_state"] = seed
        if booster := booster_of(part):
            wanted |= booster.defaults(own)
        changes = {name: value for name, value in wanted.items() if own.get(name) is None}
        if own.get("n_jobs") is not None:
            changes["n_jobs"] = 1  # the folds already fill the cores
        changes |= _encoder_settings(part, dataset, seed)
        if changes and hasattr(part, "set_params"):
            part.set_params(**changes)
    return estimator


def _encoder_settings(part: Any, dataset: Dataset, seed: int) -> dict[str, Any]:
    if isinstance(part, TargetEncoder):
        settings: dict[str, Any] = {}
        if part.target_type == "auto" and dataset.task == "regression":
            settings["target_type"] = "continuous"  # or whole prices would be taken for classes
        if isinstance(part.cv, int):
            settings["cv"] = KFold(max(part.cv, 2), shuffle=True, random_state=seed)
        return settings
    # A level that one fold's training rows lack is no reason to fail.
    if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
        return {"handle_unknown": "ignore"}
    if isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
        return {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    return {}
