"""How much of the target is explained by sorting rows into sets."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from valflow.config.datasets import Task

CHANCE = 1e-6  # strict, since every column is tried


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
