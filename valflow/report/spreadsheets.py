"""Tables as CSV, in which users' text stays text when a spreadsheet opens it."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from valflow.runtime.cells import TEXT

BATCH_ROWS = 100_000
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe leads it. Numbers,
# bare signs and labels such as +ve can neither call a function nor read a cell.
_FORMULA = r"^[=+\-@\t\r]"
_HARMLESS = r"^([-+/]+|[=@]|[-+]\pL+|[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+|%)?)$"


def _without_formulas(text: pa.Array) -> pa.Array:
    text = text.cast(pa.string())
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)


def csv_text(table: pd.DataFrame) -> Iterator[str]:
    """pandas takes ten times as long over floats, and Arrow's own writer quotes every word."""
    yield ",".join(_cells(pd.Series(table.columns, dtype=TEXT)).to_pylist()) + "\n"
    for start in range(0, len(table), BATCH_ROWS):
        batch = table.iloc[start : start + BATCH_ROWS]
        cells = [_cells(column) for _, column in batch.items()]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        # A reader would skip an empty line, and so lose a row.
        yield "".join((line or '""') + "\n" for line in lines.to_pylist())


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column).cast(pa.string())  # the shortest text that reads back the same
    text = _without_formulas(pa.array(column.astype(TEXT)))
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)
