"""What a strategy is asked to split."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from valflow.config.splits import SplitterSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError
from valflow.support.phrases import counted


class Extent(NamedTuple):
    """The number and size of a strategy's splits, known before it makes any."""

    splits: int
    positions: int  # row positions stored, over all the splits


@dataclass(frozen=True, eq=False)
class SplitRequest:
    """Some rows, to be split at the test level or the validation level."""

    name: str  # "test" or "validate"
    settings: SplitterSettings
    dataset: Dataset
    pool: np.ndarray  # sorted positions in the dataset
    seed: int

    @property
    def repeats(self) -> int:
        return self.settings.repeats or 1

    @property
    def labels(self) -> np.ndarray | None:
        """The classes to stratify by."""
        stratified = self.dataset.task == "classification" and self.settings.stratify
        return self.dataset.y[self.pool].astype(np.intp) if stratified else None

    def units(self) -> np.ndarray:
        """A code from 0 for each row. Rows that share one stay on one side."""
        if self.dataset.groups is None:
            return np.arange(len(self.pool))
        return np.unique(self.dataset.groups[self.pool], return_inverse=True)[1]

    def counted(self, count: int, noun: str) -> str:
        """Such as "3 groups outside the test rows"."""
        is_part = self.name == "validate" and len(self.pool) < len(self.dataset)
        return counted(count, noun) + (" outside the test rows" if is_part else "")

    def counted_units(self, count: int) -> str:
        if "group" in self.dataset.roles:
            return self.counted(count, "group")
        return self.counted(count, "row" if self.dataset.groups is None else "distinct row")

    def error(self, message: str, *key: str) -> InputError:
        return InputError(message, "split", self.name, *key)


def members(codes: np.ndarray) -> list[np.ndarray]:
    """For each code from 0, the sorted positions that hold it."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
