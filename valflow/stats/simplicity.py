"""Which candidate is the simpler: the earlier model, then by parameters, then the earlier one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from valflow.results.candidate import Candidate

DEPTHS = ("max_depth", "max_leaves")  # boosting libraries take 0 or -1 for no limit


def simplicity_ranks(candidates: Sequence[Candidate]) -> np.ndarray:
    """Each candidate's place, from 0 for the simplest."""
    by_model: dict[str, list[int]] = {}
    for position, candidate in enumerate(candidates):
        by_model.setdefault(candidate.model, []).append(position)
    order: list[int] = []
    for positions in by_model.values():
        columns = _complexities([candidates[each] for each in positions])
        order += [each[-1] for each in sorted(zip(*columns, positions, strict=True))]
    return np.argsort(order)


def _complexities(candidates: list[Candidate]) -> list[list[float]]:
    """One list for each parameter that can order them all."""
    columns = []
    for key, direction in candidates[0].simpler.items():
        name = key.rpartition("__")[2]
        sizes = [_size(name, each.params.get(key, ""), direction) for each in candidates]
        if not any(map(math.isnan, sizes)):
            columns.append([size if direction == "low" else -size for size in sizes])
    return columns


def _size(name: str, value: Any, direction: str | None) -> float:
    """NaN for a value that has no place in an order."""
    if value is None or value == "all":  # no limit, or no penalty
        return math.inf if direction == "low" else -math.inf
    if isinstance(value, list | tuple):
        return sum(value) if name == "hidden_layer_sizes" else len(value)
    if not isinstance(value, int | float):
        return math.nan
    return math.inf if name in DEPTHS and value <= 0 else value
