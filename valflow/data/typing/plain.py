"""The quick way for the commonest columns of text: bare numbers and ISO dates."""

import re
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from valflow.runtime.cells import MISSING_MARKERS
from valflow.runtime.dates import ZONE
from valflow.runtime.numerals import decimal_shown_by

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_MARKERS = pa.array(sorted(MISSING_MARKERS), pa.large_string())
_ONE = pa.scalar(1)

Cells: TypeAlias = pa.Array | pa.ChunkedArray


def plain_numbers(
    values: pd.Series, assumed: Callable[[], str | None]
) -> tuple[np.ndarray, str | None] | None:
    """The numbers and their decimal mark; None if the cells need a closer look.

    `assumed` gives the mark for a column that does not show its own.
    """
    if not (found := _starting_like(values, _NUMBER)):
        return None
    cells, first = found
    decimal = decimal_shown_by(first)
    if decimal == ",":
        if holds(cells, "."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    elif decimal is None and holds(cells, ".") and (decimal := assumed()) != ".":
        return None
    if decimal is None and _has_leading_zeros(cells):
        return None
    numbers = _cast(cells, pa.float64())
    return None if numbers is None else (numbers, decimal)


def plain_dates(values: pd.Series, in_utc: bool = False) -> np.ndarray | None:
    if not (found := _starting_like(values, _DATE)):
        return None
    cells, first = found
    zoned = bool(re.search(r"[Z+-]", first[0][10:]))
    if zoned and not in_utc:
        cells = pc.replace_substring_regex(cells, ZONE, r"\1")
    return _cast(cells, pa.timestamp("us", "UTC" if zoned and in_utc else None))


def holds(cells: Cells, letter: str) -> bool:
    """Looks at the bytes of all cells at once, several times faster than a search of each."""
    for chunk in cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]:
        _, offsets, content = chunk.buffers()
        if len(chunk) and content:
            start, stop = np.frombuffer(offsets, np.int64)[
                [chunk.offset, chunk.offset + len(chunk)]
            ]
            if (np.frombuffer(content, np.uint8)[start:stop] == ord(letter)).any():
                return True
    return False


def _starting_like(values: pd.Series, pattern: re.Pattern[str]) -> tuple[Cells, list[str]] | None:
    if not isinstance(values.dtype, pd.StringDtype):
        return None
    cells = pa.array(values.array, pa.large_string())
    first = [cell.strip() for cell in cells[:30].to_pylist() if cell]
    first = [cell for cell in first if cell.lower() not in MISSING_MARKERS]
    return (cells, first) if first and all(map(pattern.fullmatch, first)) else None


def _cast(cells: Cells, to: pa.DataType) -> np.ndarray | None:
    try:
        return cells.cast(to).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), _MARKERS), None, cells)
    try:
        return cells.cast(to).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _has_leading_zeros(cells: Cells) -> bool:
    cells = pc.ascii_trim_whitespace(cells) if holds(cells, " ") else cells
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), _ONE))
    return bool(pc.any(padded).as_py())
