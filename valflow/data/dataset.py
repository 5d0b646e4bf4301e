"""A typed table with roles."""

import hashlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.datasets import ColumnType, Task
from valflow.data.length import Length
from valflow.results.study import Finding
from valflow.runtime.cells import matches
from valflow.runtime.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are addressed by position, in the file's order; a held-out file's rows follow."""

    name: str
    task: Task
    # Every column in use but the target: numeric as float64, categorical as `category` with
    # text levels, datetime as naive datetime64, text as `str`.
    frame: pd.DataFrame
    types: dict[str, ColumnType]  # of the columns of `frame`
    features: list[str]  # for a model that names none of its own
    target: list[str]
    y: np.ndarray  # positions in `classes`, or float64: (rows,) or (rows, outputs)
    classes: np.ndarray | None = None  # the labels as written, sorted
    positive: int | None = None  # with two classes, a position in `classes`
    # A code for each set of rows that stays on one side: a `group`, or the copies of a row.
    groups: np.ndarray | None = None
    times: np.ndarray | None = None  # float64 or datetime64
    time_columns: list[str] = field(default_factory=list)
    gap: Length | None = None  # that splits inside a fit leave before their scored rows
    weights: np.ndarray | None = None
    series: np.ndarray | None = None  # a code for each row's series
    baseline: Predictions | None = None  # for every row, from a column
    scales: np.ndarray | None = None  # what `mase` divides each row's error by
    trainable: np.ndarray | None = None  # the mask of `train_where`
    roles: dict[str, str] = field(default_factory=dict)  # such as "group" -> its column
    segments: list[str] = field(default_factory=list)
    held_out_files: dict[str, np.ndarray] = field(default_factory=dict)  # a split's path -> rows
    # Each row as the user knows it: its 0-based place among its file's data rows, or its label
    # in the caller's DataFrame.
    row_labels: pd.Index | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column -> why it is no feature
    unused: list[str] = field(default_factory=list)  # in `frame` only for the checks to read
    # Each column's own label and dtype in the caller's DataFrame.
    source_columns: dict[str, tuple[Hashable, str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # what reading dropped or left out
    digest: str = ""  # 32 hex digits, over every value and role that a fit or a score can see

    def __len__(self) -> int:
        return len(self.y)

    @property
    def row_names(self) -> pd.Index:
        """Each row as the user knows it."""
        if self.row_labels is None:
            return pd.RangeIndex(len(self))
        return self.row_labels.to_flat_index()

    def column_named(self, written: str) -> str:
        """The column of `frame` that a config names, perhaps in another letter case."""
        return written if written in self.types else matches(written, self.types)[0]


def digest_of(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for part in _parts(dataset):
        if isinstance(part, np.ndarray):
            digest.update(repr(part.shape).encode())
            digest.update(np.ascontiguousarray(part).view(np.uint8).data)
        else:
            digest.update(ascii(part).encode())
    return digest.hexdigest()[:32]


def _parts(dataset: Dataset) -> Iterator[Any]:
    yield dataset.task, dataset.types, dataset.features, dataset.target, dataset.roles
    yield None if dataset.classes is None else dataset.classes.tolist(), dataset.positive
    yield dataset.y
    yield dataset.trainable
    yield from dataset.held_out_files.values()
    for _, values in dataset.frame.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            yield values.array.categories.tolist()
            yield values.array.codes
        elif values.dtype.kind == "f":
            numbers = values.to_numpy()
            gaps = np.isnan(numbers)  # NaN has many bit patterns
            yield np.where(gaps, np.nan, numbers) if gaps.any() else numbers
        elif values.dtype.kind == "M":
            yield values.to_numpy()
        else:
            yield values.tolist()
