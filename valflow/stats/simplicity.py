"""Which candidate is the simpler: the earlier model, then by parameters, then the earlier one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from valflow.results.folds import Candidate

SIMPLER_WHEN_LOW = {
    *("degree", "n_knots", "n_bins", "n_components", "n_clusters", "n_nonzero_coefs"),
    *("k", "percentile", "n_features_to_select", "features", "C", "gamma", "hidden_layer_sizes"),
    *("max_depth", "depth", "max_leaf_nodes", "max_leaves", "num_leaves", "max_features"),
    *("n_estimators", "iterations", "max_iter", "learning_rate", "eta", "max_bins", "max_bin"),
}
SIMPLER_WHEN_HIGH = {
    *("alpha", "reg_alpha", "reg_lambda", "l1_ratio", "l2_regularization", "l2_leaf_reg"),
    *("n_neighbors", "radius", "epsilon", "shrinkage", "reg_param", "var_smoothing", "smooth"),
    *("min_samples_leaf", "min_samples_split", "min_weight_fraction_leaf", "ccp_alpha"),
    *("min_impurity_decrease", "min_child_samples", "min_child_weight", "min_data_in_leaf"),
    *("min_split_gain", "min_split_loss", "shrink_threshold"),
}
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
    """One list for each parameter that can order them all. The user's own come first."""
    first = candidates[0]
    own = [key for name in first.simpler for key in first.params if name in (key, _bare_name(key))]
    columns = []
    for key in dict.fromkeys([*own, *first.params]):
        direction = _direction(key, first)
        sizes = [_size(_bare_name(key), each.params.get(key, ""), direction) for each in candidates]
        if direction and not any(map(math.isnan, sizes)):
            columns.append([size if direction == "low" else -size for size in sizes])
    return columns


def _bare_name(key: str) -> str:
    return key.rpartition("__")[2]


def _direction(key: str, candidate: Candidate) -> str | None:
    name = _bare_name(key)
    if stated := candidate.simpler.get(key) or candidate.simpler.get(name):
        return stated
    if name == "gamma" and "XGB" in candidate.estimator:  # there, the gain that a split must bring
        return "high"
    return "low" if name in SIMPLER_WHEN_LOW else "high" if name in SIMPLER_WHEN_HIGH else None


def _size(name: str, value: Any, direction: str | None) -> float:
    """NaN for a value that has no place in an order."""
    if value is None or value == "all":  # no limit, or no penalty
        return math.inf if direction == "low" else -math.inf
    if isinstance(value, list | tuple):
        return sum(value) if name == "hidden_layer_sizes" else len(value)
    if not isinstance(value, int | float):
        return math.nan
    return math.inf if name in DEPTHS and value <= 0 else value
