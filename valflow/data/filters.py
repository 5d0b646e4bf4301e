"""Matches the values and bounds in a config to the rows of a typed column."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.datasets import Interval
from valflow.errors import InputError, nearest
from valflow.runtime.cells import BadValueError, as_text, folded
from valflow.runtime.dates import parse_dates
from valflow.runtime.numerals import parse_numbers, read_number

_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


def rows_with(column: pd.Series, values: Iterable[Any], *key: str | int) -> np.ndarray:
    """The rows that hold one of `values`; None stands for a gap. Each value must occur."""
    mask = np.zeros(len(column), dtype=bool)
    for value in values:
        found = rows_equal_to(column, value, *key)
        if not found.any() and value is not None:
            present = [as_text(each) for each in column.dropna().unique()[:1000]]
            message = f"No row has {value!r} in the column {column.name!r}."
            raise InputError(f"{message} {nearest(value, present)}", *key)
        mask |= found
    return mask


def rows_equal_to(column: pd.Series, value: Any, *key: str | int) -> np.ndarray:
    if value is None:
        return column.isna().to_numpy()
    if column.dtype.kind in "fM":
        return column.to_numpy() == _comparable(column, value, key)
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    levels = column.cat.categories if is_category else column.dropna().unique()
    return column.isin(same_labels(value, levels.tolist())).to_numpy()


def rows_within(column: pd.Series, bounds: Interval, *key: str | int) -> np.ndarray:
    """The rows from `min` to `max`, both included. A gap is within no bounds."""
    if column.dtype.kind not in "fM" and (bounds.min, bounds.max) != (None, None):
        raise InputError(
            f"`min` and `max` need numbers or dates, but {column.name!r} holds text. List the "
            "values to keep, or give the column another type in `types`.",
            *key,
        )
    values = column.to_numpy()
    mask = column.notna().to_numpy(copy=True)
    if bounds.min is not None:
        mask &= values >= _comparable(column, bounds.min, (*key, "min"))
    if bounds.max is not None:
        highest = _comparable(column, bounds.max, (*key, "max"))
        if column.dtype.kind == "M" and ":" not in str(bounds.max):  # all of that day, or year
            text = as_text(bounds.max)
            values = values.astype(f"datetime64[{ {4: 'Y', 7: 'M'}.get(len(text), 'D') }]")
        mask &= values <= highest
    return mask


def same_labels(value: Any, labels: list[Any]) -> list[Any]:
    """The labels that a config's value stands for, by the strictest reading that finds any."""
    text = as_text(value)
    number, truth = read_number(text, "."), _TRUTH.get(text.lower())
    readings = (
        lambda label: label == text,
        lambda label: folded(label) == folded(text),
        lambda label: number is not None and read_number(label, ".") == number,
        lambda label: truth is not None and _TRUTH.get(label.lower()) is truth,
    )
    for agrees in readings:
        if found := [label for label in labels if agrees(as_text(label))]:
            return found
    return []


def _comparable(column: pd.Series, value: Any, key: tuple[str | int, ...]) -> Any:
    text = as_text(value)
    try:
        if column.dtype.kind == "M":
            return parse_dates([text], None, None)[0]
        return float(_TRUTH[text.lower()]) if text.lower() in _TRUTH else _number(text)
    except BadValueError as error:
        holds = "dates, written like 2024-01-31" if column.dtype.kind == "M" else "numbers"
        raise InputError(f"{error}. The column {column.name!r} holds {holds}.", *key) from None


def _number(text: str) -> float:
    number = read_number(text, ".")
    return parse_numbers([text], ".", clock=":" in text)[0] if number is None else number
