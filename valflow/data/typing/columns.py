"""Gives a column its type, or says why it has no clear one."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.datasets import ColumnType, ReadSettings
from valflow.data.read.table import Table
from valflow.data.typing.guess import guess_type
from valflow.data.typing.plain import plain_dates, plain_numbers
from valflow.errors import InputError
from valflow.runtime import numerals
from valflow.runtime.casting import ColumnRule
from valflow.runtime.cells import MISSING_MARKERS, BadValueError, as_text, distinct
from valflow.runtime.dates import day_first_shown_by, with_format

_DATE_NAME = re.compile(r"(^|[^a-z])(date|day|datum)([^a-z]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """A typed column, with the rule that typed it."""

    values: Any  # an array of the rule's type
    rule: ColumnRule
    remarks: list[str] = field(default_factory=list)  # keys of notes.REMARKS


def type_column(
    table: Table, values: pd.Series, read: ReadSettings, declared: ColumnType | None = None
) -> Column:
    """`values` are some rows of a column, named after it and indexed by position in `table`."""
    if values.name in table.unusable:
        raise InputError(table.unusable[str(values.name)], "path")
    rule = ColumnRule(declared or "numeric", tuple(as_text(each) for each in read.missing))
    try:
        column = _typed(table, values, read, rule, declared)
    except BadValueError as error:
        raise refusal(table, values, error, _remedy(str(values.name), error)) from None
    if declared is None and column.rule.type == "numeric" and _merges_codes(values, column):
        column = type_column(table, values, read, "categorical")
        column.remarks.append("long")
    if declared is None and column.rule.type == "numeric" and _DATE_NAME.search(str(values.name)):
        days = column.values[~np.isnan(column.values)]
        if len(days) and days.min() > 20_000 and days.max() < 60_000:  # 1954 to 2064
            column.remarks.append("serial")
    return column


def has_long_integers(column: Column) -> bool:
    """Whether it holds numbers past those that a float keeps every digit of."""
    if column.rule.type != "numeric" or not len(column.values):
        return False
    largest = max(np.fmax.reduce(column.values), -np.fmin.reduce(column.values))
    return bool(largest >= numerals.LARGEST_EXACT_INTEGER)


def instants_of(values: pd.Series, column: Column) -> np.ndarray:
    """A column of dates as moments in UTC, whatever their zones."""
    rule = column.rule
    plain = None if rule.date_format or rule.missing else plain_dates(values, in_utc=True)
    return replace(rule, in_utc=True).cast(values) if plain is None else plain


def refusal(table: Table, values: pd.Series, error: BadValueError, remedy: str) -> InputError:
    codes, texts = distinct(values)
    # A number has lost its unit by the time that it is found ambiguous.
    alike = [error.text] if error.text in texts else [t for t in texts if t.startswith(error.text)]
    position = values.index[np.argmax(codes == texts.index(alike[0]))]
    key = ("read", error.setting) if error.setting else ("types", str(values.name))
    message = f"{table.place(position)}: in the column {values.name!r}, {error}. {remedy}"
    return InputError(message, *key)


def decimal_of(table: Table, read: ReadSettings) -> str | None:
    """The mark to assume for a column that does not show its own."""
    if read.decimal or len(table.decimal_marks) != 1:
        return read.decimal
    return next(iter(table.decimal_marks))


def assumed_decimal(table: Table, read: ReadSettings) -> str | None:
    """Where nothing says otherwise, 1.234 has a decimal point; but semicolons go with commas."""
    return decimal_of(table, read) or (None if table.separator == ";" else ".")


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
    table: Table,
    values: pd.Series,
    read: ReadSettings,
    rule: ColumnRule,
    declared: ColumnType | None,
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
        plain = None if table.typed else plain_numbers(values, lambda: assumed_decimal(table, read))
        if plain and not _may_be_lists(table, read, plain[1]):
            return _numbers(plain[0], replace(rule, decimal=plain[1] or read.decimal))
    dates_are_plain = declared in (None, "datetime") and not (read.date_format or read.missing)
    if dates_are_plain and (dates := plain_dates(values)) is not None:
        return Column(dates, replace(rule, type="datetime"))
    codes, texts = distinct(values)
    texts = rule.without_markers(texts)
    counts = np.bincount(codes, minlength=len(texts))
    remarks: list[str] = []
    if declared in (None, "numeric"):
        guess = guess_type(texts, counts, table.typed and holds_strings(values))
        rule = replace(rule, unit=guess.unit)
        if declared is None:
            declared, remarks = guess.type, [guess.remark] if guess.remark else []
    rule = replace(rule, type=declared)
    if declared == "numeric":
        return _written_numbers(table, read, rule, codes, texts, remarks)
    if declared == "datetime":
        rule = replace(rule, date_format=read.date_format, day_first=_day_first(texts, read))
    elif declared == "categorical":
        rule = rule.with_levels(texts, counts)
        if len({level.casefold() for level in rule.levels}) < len(rule.levels):
            remarks.append("letter case")
    return Column(rule.from_texts(codes, texts), rule, remarks)


def holds_strings(values: pd.Series) -> bool:
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    return pd.api.types.infer_dtype(values.cat.categories if is_category else values) == "string"


def _may_be_lists(table: Table, read: ReadSettings, decimal: str | None) -> bool:
    """Between commas, and beside columns with decimal points, "1,2" may list two things."""
    return decimal == "," == table.separator and not read.decimal and "." in table.decimal_marks


def _numbers(numbers: np.ndarray, rule: ColumnRule) -> Column:
    return Column(rule.finite(numbers), rule, ["infinite"] if np.isinf(numbers).any() else [])


def _merges_codes(values: pd.Series, column: Column) -> bool:
    """Whether whole numbers that differ would become one. For an amount a few would not matter."""
    if values.dtype.kind == "f" or not has_long_integers(column):
        return False
    texts = [text for text in distinct(values)[1] if text.lower() not in MISSING_MARKERS]
    if not all(text.removeprefix("-").isdecimal() for text in texts):
        return False
    return len(set(map(float, texts))) < 0.99 * len(set(texts))


def _written_numbers(
    table: Table,
    read: ReadSettings,
    rule: ColumnRule,
    codes: np.ndarray,
    texts: list[str],
    remarks: list[str],
) -> Column:
    present = [text for text in rule.without_unit(texts) if text.lower() not in MISSING_MARKERS]
    clock = (
        bool(present)
        and numerals.read_clock(present[0]) is not None
        and not numerals.is_number(present[0])
    )
    decimal = None if clock else numerals.decimal_shown_by(present)
    marked = next((text for text in present if "." in text or "," in text), None)
    if _may_be_lists(table, read, decimal):
        raise BadValueError(str(marked), "has a comma, where other columns have points", "decimal")
    if decimal is None and marked and not clock:
        decimal = decimal_of(table, read)
        if assumed_decimal(table, read) is None and numerals.is_number(marked):
            raise numerals.ambiguous_number(marked)
    if _check_units(present):
        remarks.append("units")
    if any(text.lower().lstrip("+-") in ("inf", "infinity") for text in present):
        remarks.append("infinite")
    numerals.require_one_decimal_mark(present, decimal)
    grouped = decimal == "," and any("." in text for text in present)
    rule = replace(rule, decimal=decimal, grouped=grouped, clock=clock)
    return Column(rule.from_texts(codes, texts), rule, remarks + ["clock"] * clock)


def _check_units(texts: list[str]) -> bool:
    """Whether the numbers carry a sign such as $ or %. They must agree on it."""
    first = next(
        (text for text in texts if numerals.unit_of(text) and numerals.is_number(text)), None
    )
    if first is None:
        return False
    unit = numerals.unit_of(first)
    for text in texts:
        own = numerals.unit_of(text)
        # A bare 0.5 among percentages may be 0.5% or 50%.
        if own != unit and (own or (unit == "%" and numerals.read_number(text, "."))):
            raise BadValueError(text, f"is not in the same unit as {first!r}")
    return True


def _day_first(texts: list[str], read: ReadSettings) -> bool | None:
    if read.date_format and read.date_format.startswith(("%d", "%m")):
        return read.date_format.startswith("%d")
    return day_first_shown_by(texts)


def check_date_format(read: ReadSettings) -> None:
    try:
        with_format(["2024"], read.date_format or "%Y")
    except (ValueError, re.error) as error:
        message = f"`read.date_format` is not valid: {error}. An example is %d/%m/%Y."
        raise InputError(message, "read", "date_format") from None


def _fit_format(values: pd.Series, date_format: str) -> bool:
    texts = [text for text in distinct(values[:100])[1] if text.lower() not in MISSING_MARKERS]
    dates = with_format(texts, date_format)
    fits = ~np.isnat(dates)
    if any(map(numerals.is_number, texts)):  # such as 20240131; but 1234, too, fits %Y%m%d
        written = pd.DatetimeIndex(dates).strftime(date_format).tolist()
        return bool(fits.all()) and written == texts and _are_recent(dates)
    return bool(texts) and fits.mean() > 0.5


def _are_recent(dates: np.ndarray) -> bool:
    return bool(dates.min() >= np.datetime64("1800") and dates.max() < np.datetime64("2200"))
