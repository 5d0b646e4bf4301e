"""Appends the files that splits hold out to the main table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.config.splits import SplitterSettings
from valflow.data.dataset import Dataset
from valflow.data.read.formats import read_table
from valflow.data.read.header import Expected
from valflow.data.read.table import Table
from valflow.errors import InputError
from valflow.runtime.cells import as_text, matches
from valflow.runtime.numerals import LARGEST_EXACT_INTEGER
from valflow.support.phrases import quoted
from valflow.support.secrets import redact


def with_held_out_files(
    table: Table,
    splitters: Mapping[str, SplitterSettings],
    read: ReadSettings,
    base: Path,
    expected: Expected,
) -> tuple[Table, dict[str, range]]:
    """The longer table, and each path's rows in it."""
    spans: dict[str, range] = {}
    for level, splitter in splitters.items():
        if splitter.path is None or splitter.path in spans:
            continue
        try:
            other = read_table(splitter.path, read, base, expected)
        except InputError as error:
            key = ("split", level, "path") if error.key == ("path",) else error.key
            raise InputError(str(error), *key) from None
        spans[splitter.path] = range(len(table.frame), len(table.frame) + len(other.frame))
        table = _stacked(table, other)
    return table, spans


def refuse_other_labels(dataset: Dataset) -> None:
    """A held-out file that spells every class another way would score 0, whatever the model."""
    for path, rows in dataset.held_out_files.items():
        if dataset.classes is None or not 0 < len(rows) < len(dataset):
            continue
        own, others = np.unique(dataset.y[rows]), np.unique(np.delete(dataset.y, rows))
        if not np.isin(own, others).any():
            raise InputError(
                f"{redact(path)} has the labels {quoted(dataset.classes[own].tolist())}, and the "
                f"other rows have {quoted(dataset.classes[others].tolist())}. Spell them alike.",
                "target",
            )


def _stacked(first: Table, second: Table) -> Table:
    columns, unusable = {}, dict(first.unusable)
    for name, values in first.frame.items():
        found = [name] if name in second.frame else matches(name, second.frame)
        if len(found) == 1 and found[0] not in second.unusable:
            columns[name] = _joined(values, second.frame[found[0]])
        else:
            columns[name] = _joined(values, pd.Series(np.nan, index=second.frame.index))
            unusable[name] = (
                f"{second.source} needs one column named {name!r}, as {first.source} has. Add it, "
                "or leave it out with `exclude`."
            )
    count = len(first.frame)
    return replace(
        first,
        frame=pd.DataFrame(columns, copy=False),
        place=lambda row: first.place(row) if row < count else second.place(row - count),
        unusable=unusable,
    )


def _joined(first: pd.Series, second: pd.Series) -> pd.Series:
    parts = [first, second]
    are_floats = all(
        each.dtype.kind in "iuf" and not each.abs().ge(LARGEST_EXACT_INTEGER).any()
        for each in parts
    )
    if first.dtype != second.dtype and not are_floats:
        parts = [pd.Series([as_text(v) or None for v in each], dtype="str") for each in parts]
    joined = pd.concat(parts, ignore_index=True)
    return joined.astype("category") if isinstance(first.dtype, pd.CategoricalDtype) else joined
