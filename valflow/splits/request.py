"""What a strategy is asked to split."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.config.splits import SplitterSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError


class Extent(NamedTuple):
    """What a strategy would make, known before it allocates anything."""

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
        return f"{count:,} {noun}{'' if count == 1 else 's'}" + " outside the test rows" * is_part

    def counted_units(self, count: int) -> str:
        if "group" in self.dataset.roles:
            return self.counted(count, "group")
        return self.counted(count, "row" if self.dataset.groups is None else "distinct row")

    def error(self, message: str, *key: str) -> InputError:
        return InputError(message, "split", self.name, *key)


def members(codes: np.ndarray) -> list[np.ndarray]:
    """For each code from 0, the sorted positions that hold it."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def written(value: object) -> str:
    """A typed cell as its file would have it: 2005, not 2005.0."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
