"""One time from its parts, such as the columns year, month, day and hour."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from valflow.runtime.dates import DATETIME, MONTH_NUMBERS

ROW_ORDER = "row_order"  # as `time`, where no column has that name

# From the largest unit down: its names, and its least and greatest value.
_UNITS = {
    "year": ("year yr yyyy jahr annee ano anio", 1500, 2500),
    "quarter": ("quarter qtr", 1, 4),
    "month": ("month mon mo mnth mm monat mois mes", 1, 12),
    "week": ("week wk", 0, 53),
    "day": ("day dd dom tag jour dia", 1, 31),
    "hour": ("hour hr hh time stunde heure hora", 0, 24),
    "minute": ("minute min", 0, 59),
    "second": ("second sec", 0, 60),
}
_CLOCK_WORDS = set(
    "time timestamp ts date datetime year yr quarter month week day period t".split()
)
_AGE_WORDS = set("birth birthday birthdate dob born built founded founding".split())
_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def words_of(column: str) -> list[str]:
    """The words of a name such as `patientID` or `visit_date`, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)]


def is_named_as_clock(column: str) -> bool:
    words = set(words_of(column))
    return bool(words & _CLOCK_WORDS) and not words & _AGE_WORDS


def is_named_as_birth(column: str) -> bool:
    return not _AGE_WORDS.isdisjoint(words_of(column))


def event_of(column: str) -> frozenset[str]:
    """The words of a name that say what it is the time of: `sold`, in `YrSold`."""
    units = " ".join(names for names, _, _ in _UNITS.values()).split()
    return frozenset(words_of(column)) - {*units, "of", "date", "no", "num", "number", "name"}


def as_numbers(values: pd.Series) -> np.ndarray | None:
    """Numbers as they are, and months or quarters by their names. None for other words."""
    if values.dtype.kind == "f":
        return values.to_numpy()
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return None
    levels = [each.lower().rstrip(".") for each in values.cat.categories]
    digits = [each.removeprefix("q") for each in levels]
    numbers = [
        MONTH_NUMBERS.get(level) or (int(own) if own.isdecimal() else None)
        for level, own in zip(levels, digits, strict=True)
    ]
    return None if None in numbers else np.array([*numbers, np.nan], dtype=float)[values.cat.codes]


def unit_of(name: str, values: pd.Series) -> str | None:
    """The part of a time that a column holds, by its name and its range; "date" for a date."""
    if values.dtype.kind == "M":
        return "date"
    words = words_of(name)
    if "of" in words:  # as in `day_of_month` and `hour_of_day`; a day of the week is no part
        is_usual = words[-1] in ("month", "day") or (words[-1] == "year" and "day" not in words)
        words = words[: words.index("of")] if is_usual else []
    named = [unit for unit, (names, _, _) in _UNITS.items() if set(names.split()) & set(words)]
    if not named or (numbers := as_numbers(values)) is None or np.isnan(numbers).all():
        return None
    _, least, greatest = _UNITS[named[-1]]
    is_whole = named[-1] in ("hour", "second") or not (numbers % 1 > 0).any()
    fits = least <= np.nanmin(numbers) and np.nanmax(numbers) <= greatest
    return named[-1] if is_whole and fits else None


def by_size(units: Mapping[str, str | None]) -> list[str]:
    """Columns from the largest unit down. If one has no known unit, in the order given."""
    order = ["date", *_UNITS]
    if None in units.values() or len(set(units.values())) < len(units):
        return list(units)
    return sorted(units, key=lambda name: order.index(str(units[name])))


def time_from(parts: Mapping[str, pd.Series]) -> np.ndarray:
    """Dates where the parts spell them; else each row's rank. The parts have no gaps."""
    units = {name: unit_of(name, values) for name, values in parts.items()}
    names = by_size(units)
    arrays = [parts[n].to_numpy() if units[n] == "date" else as_numbers(parts[n]) for n in names]
    by_unit = {units[name]: each for name, each in zip(names, arrays, strict=True)}
    if len(by_unit) == len(names) and (dates := _dates(by_unit)) is not None:
        return dates
    ranks = np.column_stack(
        [np.unique(np.asarray(each), return_inverse=True)[1] for each in arrays]
    )
    return np.unique(ranks, axis=0, return_inverse=True)[1].ravel().astype(float)


def _dates(parts: dict) -> np.ndarray | None:
    larger = parts.keys() - {"hour", "minute", "second"}
    if larger == {"date"}:
        dates = parts["date"]
    elif larger - {"quarter"} in ({"year"}, {"year", "month"}, {"year", "month", "day"}):
        month = parts.get("month", 3 * parts.get("quarter", 1) - 2)
        dates = (12 * (parts["year"] - 1970) + month - 1).astype(int).astype("datetime64[M]")
    else:
        return None
    seconds = sum(
        _SECONDS[unit] * (parts[unit] - (unit == "day")) for unit in parts.keys() & _SECONDS
    )
    return dates.astype(DATETIME) + np.round(np.multiply(seconds, 1e6)).astype("timedelta64[us]")
