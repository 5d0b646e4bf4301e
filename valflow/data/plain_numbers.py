"""The quick way for the commonest column of text: numbers with nothing around them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from valflow.runtime.cells import MISSING_MARKERS
from valflow.runtime.numerals import decimal_shown_by

_PLAIN = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_MARKERS = pa.array(sorted(MISSING_MARKERS), pa.large_string())


def plain_numbers(values: pd.Series, decimal: str | None) -> tuple[np.ndarray, str | None] | None:
    """The numbers and the decimal mark seen; None if the cells need a closer look.

    `decimal` is the mark to assume for 1.234.
    """
    if not isinstance(values.dtype, pd.StringDtype):
        return None
    cells = pa.array(values.array, pa.large_string())
    first = [cell.strip() for cell in cells[:30].to_pylist() if cell]
    if not all(_PLAIN.fullmatch(cell) or cell.lower() in MISSING_MARKERS for cell in first):
        return None
    shown = decimal_shown_by(first)
    if shown == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), _MARKERS), None, cells)
        try:
            numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
    if shown is None and decimal != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    if shown is None and _has_leading_zeros(cells):
        return None
    return numbers.to_numpy(zero_copy_only=False), shown


def _has_leading_zeros(cells: pa.Array | pa.ChunkedArray) -> bool:
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    return bool(pc.any(pc.and_(padded, pc.ascii_is_decimal(cells))).as_py())
