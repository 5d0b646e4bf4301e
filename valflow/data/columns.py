"""Gives a column its type, or says why it has no clear one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.datasets import ColumnType, ReadSettings
from valflow.data.plain_numbers import plain_numbers
from valflow.data.table import Table
from valflow.errors import InputError
from valflow.runtime.casting import Rule
from valflow.runtime.cells import MISSING_MARKERS, BadValueError, as_text, distinct
from valflow.runtime.dates import day_first_shown_by, looks_like_date, with_format
from valflow.runtime.numerals import (
    BOOLEANS,
    ambiguous_number,
    decimal_shown_by,
    is_number,
    read_clock,
    read_number,
    unit_of,
)

SAMPLE = 2_000  # distinct values that the type is judged by; then every value must fit it
_CODE = re.compile(r"0\d+")


@dataclass(frozen=True)
class Column:
    values: Any  # an array of the rule's type
    rule: Rule
    remarks: list[str] = field(default_factory=list)  # keys of notes.REMARKS


def type_column(
    table: Table, values: pd.Series, read: ReadSettings, declared: ColumnType | None = None
) -> Column:
    """`values` are some rows of a column, named after it and indexed by position in `table`."""
    if values.name in table.unusable:
        raise InputError(table.unusable[str(values.name)], "path")
    rule = Rule(declared or "numeric", tuple(as_text(each) for each in read.missing))
    try:
        return _typed(table, values, read, rule, declared)
    except BadValueError as error:
        raise refusal(table, values, error, _remedy(str(values.name), error)) from None


def refusal(table: Table, values: pd.Series, error: BadValueError, remedy: str) -> InputError:
    codes, texts = distinct(values)
    position = values.index[np.argmax(codes == texts.index(error.text))]
    key = ("read", error.setting) if error.setting else ("types", str(values.name))
    message = f"{table.place(position)}: in the column {values.name!r}, {error}. {remedy}"
    return InputError(message, *key)


def decimal_of(table: Table, read: ReadSettings) -> str | None:
    """The mark to assume for a column that does not show its own."""
    if read.decimal or len(table.decimal_marks) != 1:
        return read.decimal
    return next(iter(table.decimal_marks))


def _remedy(name: str, error: BadValueError) -> str:
    if error.setting == "decimal":
        return 'Give the decimal mark in `read.decimal`: "." or ",".'
    if error.setting == "date_format":
        day_first = re.sub(r"^\d+(\D)\d+\D(\d+)", _format_of, error.text.split()[0])
        month_first = day_first.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
        return f'Give the order in `read.date_format`: "{day_first}" or "{month_first}".'
    formats = ", give its format in `read.date_format`" if "date" in error.problem else ""
    return (
        f"Mend it{formats}, list it in `read.missing` if it means missing, or set "
        f"`types: {{{name}: categorical}}` if the column holds categories."
    )


def _format_of(date: re.Match[str]) -> str:
    return date[1].join(("%d", "%m", "%Y" if len(date[2]) == 4 else "%y"))


def _typed(
    table: Table, values: pd.Series, read: ReadSettings, rule: Rule, declared: ColumnType | None
) -> Column:
    kind = values.dtype.kind
    if kind == "M" and declared in (None, "datetime"):
        rule = replace(rule, type="datetime")
        return Column(rule.cast(values), rule)
    if isinstance(values.dtype, pd.CategoricalDtype):
        declared = declared or "categorical"
    if declared is None and read.date_format and _fit_format(values, read.date_format):
        declared = "datetime"
    if declared in (None, "numeric"):
        if kind in "biuf":
            return _numbers(values.to_numpy("float64", na_value=np.nan), rule)
        if not table.typed and (plain := plain_numbers(values, read.decimal)):
            return _numbers(plain[0], replace(rule, decimal=plain[1] or read.decimal))
    codes, texts = distinct(values)
    texts = rule.without_markers(texts)
    remarks: list[str] = []
    if declared is None:
        declared, remarks = _infer(texts, np.bincount(codes, minlength=len(texts)), table.typed)
    rule = replace(rule, type=declared)
    if declared == "numeric":
        return _written_numbers(table, read, rule, codes, texts, remarks)
    if declared == "datetime":
        rule = replace(rule, date_format=read.date_format, day_first=_day_first(texts, read))
    elif declared == "categorical":
        rule = rule.with_levels(texts)
        if len({level.casefold() for level in rule.levels}) < len(rule.levels):
            remarks.append("letter case")
    return Column(rule.from_texts(codes, texts), rule, remarks)


def _numbers(numbers: np.ndarray, rule: Rule) -> Column:
    return Column(rule.finite(numbers), rule, ["infinite"] if np.isinf(numbers).any() else [])


def _written_numbers(
    table: Table,
    read: ReadSettings,
    rule: Rule,
    codes: np.ndarray,
    texts: list[str],
    remarks: list[str],
) -> Column:
    present = [text for text in texts if text.lower() not in MISSING_MARKERS]
    clock = bool(present) and read_clock(present[0]) is not None and not is_number(present[0])
    decimal = None if clock else decimal_shown_by(present)
    marked = next((text for text in present if "." in text or "," in text), None)
    if decimal == "," == table.separator and not read.decimal and "." in table.decimal_marks:
        # Beside columns with decimal points, "1,2" is as likely to be a list.
        raise BadValueError(str(marked), "has a comma, where other columns have points", "decimal")
    if decimal is None and marked and not clock:
        decimal = decimal_of(table, read)
        if decimal is None and table.separator == ";" and is_number(marked):
            raise ambiguous_number(marked)
    if _check_units(present):
        remarks.append("units")
    if any(text.lower().lstrip("+-") in ("inf", "infinity") for text in present):
        remarks.append("infinite")
    rule = replace(rule, decimal=decimal, clock=clock)
    return Column(rule.from_texts(codes, texts), rule, remarks + ["clock"] * clock)


def _check_units(texts: list[str]) -> bool:
    """Whether the numbers carry a sign such as $ or %. They must agree on it."""
    first = next((text for text in texts if unit_of(text) and is_number(text)), None)
    if first is None:
        return False
    unit = unit_of(first)
    for text in texts:
        own = unit_of(text)
        # A bare 0.5 among percentages may be 0.5% or 50%.
        if own != unit and (own or (unit == "%" and read_number(text, "."))):
            raise BadValueError(text, f"is not in the same unit as {first!r}")
    return True


def _day_first(texts: list[str], read: ReadSettings) -> bool | None:
    if read.date_format and read.date_format.startswith(("%d", "%m")):
        return read.date_format.startswith("%d")
    return day_first_shown_by(texts)


def _fit_format(values: pd.Series, date_format: str) -> bool:
    texts = [text for text in distinct(values[:100])[1] if text.lower() not in MISSING_MARKERS]
    try:
        dates = with_format(texts, date_format)
    except (ValueError, re.error) as error:
        message = f"`read.date_format` is not valid: {error}. An example is %d/%m/%Y."
        raise InputError(message, "read", "date_format") from None
    fits = ~np.isnat(dates)
    if any(map(is_number, texts)):  # such as 20240131; but 1234, too, fits %Y%m%d
        written = pd.DatetimeIndex(dates).strftime(date_format).tolist()
        return bool(fits.all()) and written == texts and _are_recent(dates)
    return bool(texts) and fits.mean() > 0.5


def _are_recent(dates: np.ndarray) -> bool:
    return bool(dates.min() >= np.datetime64("1800") and dates.max() < np.datetime64("2200"))


def _infer(texts: list[str], counts: np.ndarray, typed: bool) -> tuple[ColumnType, list[str]]:
    """The type that most values have. Casting then refuses the few that do not."""
    step = max(1, len(texts) // SAMPLE)
    rows = {
        text: int(count)
        for text, count in zip(texts[::step], counts[::step], strict=True)
        if text.lower() not in MISSING_MARKERS
    }
    if not rows:
        return "categorical" if len(set(texts)) > 1 else "numeric", []
    if _mostly(rows, lambda text: text.lower() in BOOLEANS):
        return "numeric", []
    if _mostly(rows, is_number):
        filled = [text for text in texts if text]
        if any(map(_CODE.fullmatch, filled)) and all(text.isalnum() for text in rows):
            return "categorical", ["codes"]
        if typed and all(text.isdecimal() for text in filled):
            return "categorical", ["digits"]
        return "numeric", ["parsed"] if typed else []
    clocks = all(read_clock(text) is not None for text in rows)
    if clocks and not all(map(looks_like_date, rows)):
        return "numeric", []
    if _mostly(rows, looks_like_date) and not _are_seasons(list(rows)):
        return "datetime", []
    return "text" if _is_free_text(list(rows), len(texts), counts.sum()) else "categorical", []


def _mostly(rows: dict[str, int], fits: Callable[[str], bool]) -> bool:
    """Whether the values that do not fit look like slips, as "3+" among 0, 1 and 2 does not."""
    others = [count for text, count in rows.items() if not fits(text)]
    fitting, share = len(rows) - len(others), sum(others) / sum(rows.values())
    if fitting > 10:
        return share <= 0.1 or (len(others) <= 3 and share < 0.7)
    return share <= 0.01 or (sum(others) == 1 and share <= 0.25)


def _are_seasons(texts: list[str]) -> bool:
    """2010-11, 2011-12 and 2012-13 are no months."""
    spans = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts]
    return all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def _is_free_text(sample: list[str], different: int, rows: int) -> bool:
    def words(text: str) -> float:
        ideographs = 0 if text.isascii() else sum(ord(letter) >= 0x2E80 for letter in text)
        return len(text.split()) + ideographs / 2

    length = sum(map(words, sample)) / len(sample)
    varied = different >= 20 and different > rows / 2
    return (length >= 2.5 and varied) or (length >= 6 and different > 100)
