"""A table as it was read, before any column has a type or a role."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from valflow.results.study import Finding
from valflow.runtime.cells import TEXT, as_text
from valflow.runtime.numerals import decimal_shown_by, is_number

UNNAMED = "Unnamed: "  # and the column's position, as in pandas


@dataclass
class Table:
    """Untyped columns, with their names and their source."""

    source: str  # for error messages; it holds no credentials
    # Indexed by position. Cells of text files and workbooks are text, and empty ones are NaN.
    frame: pd.DataFrame
    place: Callable[[int], str]  # where a row stands, such as "sales.csv, line 12"
    separator: str | None = None
    typed: bool = False  # its source has types of its own, so text was meant as text
    unusable: dict[str, str] = field(default_factory=dict)  # column -> the error, if it is used
    findings: list[Finding] = field(default_factory=list)
    index_columns: Sequence[str] = ()  # the index of the DataFrame that it was saved from
    starts: Sequence[int] = (0,)  # the first row of each file
    weight: str | None = None  # the column that the format itself marks as the rows' weights

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that its columns of numbers show."""
        marks: set[str | None] = set()
        for _, values in self.frame.iloc[:: max(1, len(self.frame) // 500)].items():
            if values.dtype.kind == "f":
                marks.add("." if self.separator else None)
            elif values.dtype.kind == "O":
                texts = [text for text in map(as_text, values.tolist()) if text]
                if sum(map(is_number, texts[:20])) > 0.7 * len(texts[:20]):
                    marks.add(decimal_shown_by(texts))
        return {mark for mark in marks if mark}

    def filled_rows(self) -> np.ndarray:
        """The positions of the rows that hold anything."""
        empty = np.arange(len(self.frame))
        for _, values in self.frame.items():
            if not len(empty):
                break
            empty = empty[is_blank(values.iloc[empty] if len(empty) < len(values) else values)]
        return np.delete(np.arange(len(self.frame)), empty)


def is_blank(values: pd.Series) -> np.ndarray:
    blank = values.isna().to_numpy()
    if isinstance(values.dtype, pd.StringDtype):
        return blank | (values.str.strip() == "").to_numpy(bool, na_value=True)
    return blank


def make_table(
    source: str,
    header: Sequence[Any],
    columns: Sequence[Any],
    place: Callable[[int], str],
    **details: Any,
) -> Table:
    """Names the columns, and drops those with neither a name nor a value."""
    names = [" ".join(str(name).splitlines()).strip() for name in header]
    counts = Counter(names)
    named: dict[str, Any] = {}
    unusable = {}
    for position, (name, values) in enumerate(zip(names, columns, strict=True)):
        if not name and is_blank(pd.Series(values)).all():
            continue
        if name and counts[name] > 1:
            unusable[name] = (
                f"The header of {source} has {counts[name]} columns named {name!r}. Rename them, "
                f"leave them out with `exclude: [{name}]`, or name every column in `read.columns` "
                "and pass over the header with `read.skip`."
            )
        named.setdefault(name or f"{UNNAMED}{position}", values)
    rows = pd.RangeIndex(len(columns[0]) if len(columns) else 0)
    frame = pd.DataFrame(named, index=rows, copy=False)
    return Table(source, frame, place, unusable=unusable, **details)


def text_array(cells: pa.Array | pa.ChunkedArray | Sequence[str]) -> Any:
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        cells = pa.array([cell or None for cell in cells], pa.large_string())
    return TEXT.__from_arrow__(cells)
