"""The names of the columns that reach an estimator."""

import re
from collections import Counter
from typing import Any

import numpy as np

from valflow.models.stages import Stage

_BLOCK = re.compile(r"^block\d+__")


def column_names(stage: Stage) -> list[str]:
    """One for each column that leaves the stage. A column that is only scaled keeps its own."""
    if stage.names is None:
        stage.names = _unique([_BLOCK.sub("", str(name)) for name in _names_after(stage)])
    return stage.names


def _names_after(stage: Stage) -> Any:
    if stage.before is None:
        return stage.source.columns
    if stage.transformer is None:
        return column_names(stage.before)
    own = getattr(stage.transformer, "feature_names_in_", None)
    try:
        return stage.transformer.get_feature_names_out(
            column_names(stage.before) if own is None else own
        )
    except Exception:  # a step need not know the names of its outputs
        if hasattr(stage.X, "columns"):
            return stage.X.columns
        label = type(stage.transformer).__name__.lower()
        return [f"{label}{position}" for position in range(np.shape(stage.X)[-1])]


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
