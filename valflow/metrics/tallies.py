"""Weighted counts. A leading axis, where there is one, runs over resamples or thresholds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

NUDGE = 1e-6


class UndefinedError(Exception):
    """A score has no value on these rows."""

    def __init__(self, reason: str, by_data: bool = False) -> None:
        super().__init__(reason)
        self.by_data = by_data


def ratio(top: np.ndarray, bottom: np.ndarray, reason: str, by_data: bool = False) -> np.ndarray:
    """A quotient. Division by zero raises for a single score, and is NaN among many."""
    if bottom.ndim:
        return quotient(top, bottom)
    if bottom == 0:
        raise UndefinedError(reason, by_data)
    return top / bottom


def quotient(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise), where=bottom != 0)


def sums_by(codes: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The weight that falls on each of `count` codes."""
    if weights.ndim == 1:
        return np.bincount(codes, weights, count)
    from scipy.sparse import csr_array

    rows = len(codes)
    return weights @ csr_array((np.ones(rows), codes, np.arange(rows + 1)), shape=(rows, count))


@dataclass(frozen=True, eq=False)
class Confusion:
    """The margins of a confusion matrix, each with one entry for each class."""

    hits: np.ndarray
    misses: np.ndarray  # rows of the class that were called something else
    false_calls: np.ndarray  # other rows that were called the class
    classes: np.ndarray
    positive: int | None

    @cached_property
    def actual(self) -> np.ndarray:
        return self.hits + self.misses

    @cached_property
    def called(self) -> np.ndarray:
        return self.hits + self.false_calls

    @cached_property
    def total(self) -> np.ndarray:
        return self.actual.sum(axis=-1)

    def count(self, outcome: str) -> np.ndarray:
        """`tp`, `fp`, `fn` or `tn`."""
        assert self.positive is not None
        margin = {"tp": self.hits, "tn": self.hits, "fp": self.false_calls, "fn": self.misses}
        return margin[outcome][..., 1 - self.positive if outcome == "tn" else self.positive]

    @cached_property
    def entries(self) -> np.ndarray:
        return np.concatenate([self.hits, self.misses, self.false_calls])

    @cached_property
    def nudged(self) -> "Confusion":
        """Copies with one entry each raised by the share NUDGE, then one copy that is unchanged."""
        size, count = len(self.entries), len(self.classes)
        copies = self.entries * (1 + NUDGE * np.eye(size + 1, size))
        hits, misses, false_calls = copies.reshape(-1, 3, count).swapaxes(0, 1)
        return replace(self, hits=hits, misses=misses, false_calls=false_calls)


class Ranked:
    """The weight of members and of other rows at each distinct score, highest score first."""

    def __init__(self, scores: np.ndarray, is_member: np.ndarray, weights: np.ndarray) -> None:
        order = np.argsort(scores)[::-1]
        ordered = scores[order]
        is_new = np.ones(len(scores), dtype=bool)
        is_new[1:] = ordered[1:] != ordered[:-1]
        self.scores = ordered[is_new]
        self.is_member = is_member
        self.level = np.empty(len(scores), dtype=np.intp)  # each row's place in `scores`
        self.level[order] = np.cumsum(is_new) - 1
        count = len(self.scores)
        sums = sums_by(self.level + count * is_member, weights, 2 * count)
        self.others, self.members = sums[..., :count], sums[..., count:]
        self.members_so_far = np.cumsum(self.members, axis=-1)
        self.others_so_far = np.cumsum(self.others, axis=-1)

    def by_row(self, of_members: np.ndarray, of_others: np.ndarray) -> np.ndarray:
        """Spreads two values for each distinct score over the rows."""
        return np.where(self.is_member, of_members[self.level], of_others[self.level])
