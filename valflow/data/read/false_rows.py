"""Rows that would pass for observations: a last row of totals, and a repeated header."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.read.table import Table
from valflow.data.typing.columns import type_column
from valflow.errors import InputError
from valflow.runtime.cells import as_text, distinct
from valflow.runtime.numerals import is_number

_LABEL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|average|mean):?", re.I)
COLUMNS_SUMMED = 6


def refuse_repeated_header(table: Table, target: pd.Series) -> None:
    if table.typed or target.dtype != "str":
        return
    for position in target.index[target.str.strip() == target.name][:100]:
        if all(as_text(cell) in (name, "") for name, cell in table.frame.loc[position].items()):
            raise InputError(
                f"{table.place(position)}, repeats the header, as when files are joined. Delete "
                f"that line, or drop all such rows with `read.missing: [{target.name}]`.",
                "read",
                "missing",
            )


def refuse_totals(
    table: Table, rows: np.ndarray, read: ReadSettings, typed: Collection[str]
) -> None:
    """`typed` are the columns in `types`, where the user vouches for every value."""
    if table.typed or len(rows) < 4:
        return
    last = {name: as_text(values.array[rows[-1]]) for name, values in table.frame.items()}
    labels = [
        name
        for name, text in last.items()
        if _LABEL.fullmatch(text) and text not in distinct(table.frame[name].iloc[rows[:-1]])[1]
    ]
    if any(name in typed for name in labels):
        return
    numbers = [name for name, text in last.items() if is_number(text)]
    summed = {}
    for name in numbers[-COLUMNS_SUMMED:]:
        if (largest := _largest_summand(table, name, rows, read)) is not None:
            summed[name] = largest
    if not labels and len(summed) < (1 if len(numbers) == 1 and len(rows) > 10 else 2):
        return
    evidence = f"it says {last[labels[0]]!r}" if labels else "it sums the rows above"
    remedy = "Delete that line"
    for name, largest in list(summed.items())[-1:]:
        remedy += f", or leave it out with `where: {{{name}: {{max: {as_text(largest)}}}}}`"
    if labels:
        remedy += f". If it is data, set `types: {{{labels[0]}: categorical}}`"
    message = f"{table.place(rows[-1])}, looks like a row of totals: {evidence}. {remedy}."
    raise InputError(message, "where")


def _largest_summand(table: Table, name: str, rows: np.ndarray, read: ReadSettings) -> float | None:
    """None unless the last value is the sum of the others."""
    for some in (rows[-50:], rows):  # the last few rows rule out most columns
        try:
            values = type_column(table, table.frame[name].iloc[some], read, "numeric").values
        except InputError:
            return None
        above = np.nan_to_num(values[:-1])
        if not values[-1] > above.max():
            return None
    summed = np.count_nonzero(above) >= 3 and np.isclose(above.sum(), values[-1], 1e-4, 0)
    return float(above.max()) if summed else None
