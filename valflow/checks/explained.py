"""How much of the target simple models explain, and what they leave."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from valflow.config.datasets import Task

CHANCE = 1e-6  # strict, since every column is tried
FEW_VALUES = 10  # a column of fewer gets a term for each
MOST_TERMS = 80
ROWS_PER_TERM = 8


class Explained(NamedTuple):
    """The share of the target that a sorting of the rows explains."""

    share: float  # adjusted R2: about 0 for random sets, however many
    is_chance: bool


def explained(task: Task, y: np.ndarray, sets: np.ndarray, chance: float = CHANCE) -> Explained:
    """One-way analysis of variance. `sets` holds any label for each row; classes are one-hot."""
    codes = pd.factorize(sets, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    if task == "classification":
        classes = y.max() + 1
        cells, pairs = pd.factorize(codes * classes + y)
        within = len(y) - (np.bincount(cells) ** 2 / sizes[pairs // classes]).sum()
        total = len(y) - (np.bincount(y) ** 2).sum() / len(y)
    else:
        outputs = [_standardised(each) for each in y.reshape(len(y), -1).T]
        total = sum(each @ each for each in outputs)
        within = total - sum((np.bincount(codes, each) ** 2 / sizes).sum() for each in outputs)
    df_between, df_within = len(sizes) - 1, len(y) - len(sizes)
    if df_between < 1 or df_within < 10 or total < 1e-9:
        return Explained(0.0, True)
    noise = max(within, 1e-12 * total) / df_within
    p = fdtrc(df_between, df_within, max(total - within, 0) / df_between / noise)
    return Explained(float(1 - noise / (total / (len(y) - 1))), bool(p > chance))


def quantile_bins(values: np.ndarray, count: int) -> np.ndarray:
    """A bin for each value. Equal values share a bin."""
    ordered = np.sort(values)
    return np.searchsorted(ordered[np.arange(1, count) * len(values) // count], values, "right")


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    return centred / centred.std() if np.ptp(values) else np.zeros(len(values))


def residuals(table: np.ndarray, is_category: list[bool], y: np.ndarray) -> np.ndarray:
    """Of least squares on each amount, its square, and each level of a column of few values.

    A category of many levels gets no term, since it may be the very group that is looked for.
    """
    y = y / np.abs(y).max(axis=0).clip(min=1e-300)
    y = y - y.mean(axis=0)
    terms = [term for each in zip(table.T, is_category, strict=True) for term in _terms(*each)]
    if not terms:
        return y
    design = np.array(terms)
    design -= design.mean(axis=1, keepdims=True)
    design /= np.linalg.norm(design, axis=1, keepdims=True).clip(min=1e-12)
    best = np.argsort(-np.abs(design @ y).max(axis=1))[: min(MOST_TERMS, len(y) // ROWS_PER_TERM)]
    design = design[best]
    gram = design @ design.T + 1e-8 * np.eye(len(design))
    return y - design.T @ np.linalg.solve(gram, design @ y)


def _terms(values: np.ndarray, is_category: bool) -> list[np.ndarray]:
    known = values[~np.isnan(values)]
    if len(np.unique(known[:200])) < FEW_VALUES and len(levels := np.unique(known)) < FEW_VALUES:
        return [(values == each).astype(float) for each in levels[1:]]
    if is_category:
        return []
    scaled = values / np.abs(known).max()
    centred = np.nan_to_num(scaled - np.nanmean(scaled))
    return [centred, centred**2]
