"""Allowance for the large errors that a sample happens to lack."""

import contextlib
import math
from collections.abc import Callable, Sequence

import numpy as np

from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError

LIGHT_TAIL = 0.38  # about Hill's index for the squares of 300 normal errors
PER_INDEX = 14.0  # set so that lognormal, exponential and t errors reach their coverage


def tail_allowance(
    loss: Callable[[ScoredRows], np.ndarray], samples: Sequence[ScoredRows]
) -> float:
    """The factor on the distance from the first sample's mean loss to its upper bound.

    Most samples of a long-tailed loss miss its largest values, and then understate both its mean
    and its spread. Hill's index of the largest in all the samples says how long the tail is.
    """
    by_sample = []
    for each in samples:
        with contextlib.suppress(UndefinedError):
            by_sample.append(loss(each))
    losses = np.concatenate(by_sample)
    count = min(round(len(losses) / math.sqrt(_distinct(samples))), len(losses) - 1)
    largest = np.partition(losses, -count - 1)[-count - 1 :]
    index = float(np.mean(np.log(largest[1:] / largest[0]))) if largest[0] > 0 else math.inf
    excess = min(max(index - LIGHT_TAIL, 0), 1.0)
    return 1 + PER_INDEX * excess / _distinct(samples[:1]) ** 0.25


def _distinct(samples: Sequence[ScoredRows]) -> int:
    """A row may be scored several times."""
    return int(np.count_nonzero(np.bincount(np.concatenate([each.positions for each in samples]))))
