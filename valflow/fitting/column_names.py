"""The names of the columns that reach an estimator."""

import re
from collections import Counter
from typing import Any

import numpy as np

from valflow.fitting.transform_cache import Transformed

_BLOCK = re.compile(r"^block\d+__")


def column_names(data: Transformed) -> list[str]:
    """One for each column of the transformed data. A column that is only scaled keeps its own."""
    if data.names is None:
        data.names = _unique([_BLOCK.sub("", str(name)) for name in _names_after(data)])
    return data.names


def _names_after(data: Transformed) -> Any:
    if data.before is None:
        return data.source.columns
    if data.transformer is None:
        return column_names(data.before)
    own = getattr(data.transformer, "feature_names_in_", None)
    try:
        return data.transformer.get_feature_names_out(
            column_names(data.before) if own is None else own
        )
    except Exception:  # a step need not know the names of its outputs
        if hasattr(data.X, "columns"):
            return data.X.columns
        label = type(data.transformer).__name__.lower()
        return [f"{label}{position}" for position in range(np.shape(data.X)[-1])]


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
