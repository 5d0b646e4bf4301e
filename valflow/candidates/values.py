"""Finds a parameter's invalid value before any fit."""

import copy
import re
import warnings
from typing import Any

from valflow.candidates.building import parameters, parts_of
from valflow.config.models import ModelSettings
from valflow.errors import InputError, Key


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
