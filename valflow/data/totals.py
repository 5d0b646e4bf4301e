"""A spreadsheet's last row often sums the others, and would pass for one huge observation."""

import re
from collections.abc import Collection

import numpy as np

from valflow.config.datasets import ReadSettings
from valflow.data.columns import type_column
from valflow.data.table import Table
from valflow.errors import InputError
from valflow.runtime.cells import as_text
from valflow.runtime.numerals import is_number

_LABEL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|average|mean):?", re.I)
COLUMNS_SUMMED = 6


def refuse_totals(
    table: Table, rows: np.ndarray, read: ReadSettings, typed: Collection[str]
) -> None:
    """`typed` are the columns in `types`, where the user vouches for every value."""
    if table.typed or len(rows) < 4:
        return
    last = {name: as_text(values.iloc[rows[-1]]) for name, values in table.frame.items()}
    labels = [
        name
        for name, text in last.items()
        if _LABEL.fullmatch(text) and (table.frame[name].iloc[rows[:-1]] != text).all()
    ]
    if any(name in typed for name in labels):
        return
    numbers = [name for name, text in last.items() if is_number(text)]
    summed = {}
    for name in numbers[-COLUMNS_SUMMED:]:
        if (largest := _largest_summand(table, name, rows, read)) is not None:
            summed[name] = largest
    if not labels and len(summed) < 2:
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
    try:
        values = type_column(table, table.frame[name].iloc[rows], read, "numeric").values
    except InputError:
        return None
    above = np.nan_to_num(values[:-1])
    if np.count_nonzero(above) < 3 or not np.isclose(above.sum(), values[-1], rtol=1e-4, atol=0):
        return None
    return float(above.max())
