"""Appends the files that splits hold out to the main table."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from valflow.config.datasets import ReadSettings
from valflow.config.splits import SplitterSettings
from valflow.data.dataset import Dataset
from valflow.data.read.formats import read_table
from valflow.data.read.header import Expected
from valflow.data.read.stacking import stacked
from valflow.data.read.table import Table
from valflow.errors import InputError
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
        table = stacked([table, other], list(table.frame))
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
