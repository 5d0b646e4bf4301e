"""Rows that would pass for observations: a last row of totals, and a header's other rows."""

import json
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.read.table import Table
from valflow.data.typing.columns import type_column
from valflow.errors import InputError
from valflow.runtime.cells import TEXT, as_text, distinct
from valflow.runtime.dates import looks_like_date
from valflow.runtime.numerals import is_number

_LABEL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|average|mean):?", re.I)
COLUMNS_SUMMED = 6
FEWEST_ROWS = 12


def refuse_repeated_header(table: Table, target: pd.Series) -> None:
    if table.typed or target.dtype != TEXT:
        return
    for position in target.index[target.str.strip() == target.name][:100]:
        if all(as_text(cell) in (name, "") for name, cell in table.frame.loc[position].items()):
            raise InputError(
                f"{table.place(position)}, repeats the header, as when files are joined. Delete "
                f"that line, or drop all such rows with `read.missing: [{target.name}]`.",
                "read",
                "missing",
            )


def refuse_second_header(
    table: Table, rows: np.ndarray, target: str, typed: Collection[str]
) -> None:
    """Surveys are exported with a second row of names, such as `Response`, under the first."""
    if table.typed or target in typed or len(rows) < FEWEST_ROWS:
        return
    first = {name: as_text(values.array[rows[0]]) for name, values in table.frame.items()}
    words = {name: text for name, text in first.items() if text}
    if any(is_number(text) or looks_like_date(text) for text in words.values()):
        return

    def below(name: str) -> list[str]:
        return distinct(table.frame[name].iloc[rows[1:]])[1]

    labels = below(target)
    is_own_class = len(labels) <= len(rows) / 4 and not all(map(is_number, filter(None, labels)))
    if is_own_class and not any(text in below(name) for name, text in words.items()):
        raise InputError(
            f"{table.place(rows[0])}, looks like a second row of the header: no other row has its "
            f"{words[target]!r}. Delete that line, or drop it with `read: {{missing: "
            f"[{json.dumps(words[target], ensure_ascii=False)}]}}`. If it is data, set "
            f"`types: {{{target}: categorical}}`.",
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
