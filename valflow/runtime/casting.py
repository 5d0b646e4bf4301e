"""How one column gets its type, the same in training and in use."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .cells import TEXT, BadValueError, as_text, distinct, folded
from .dates import DATETIME, parse_dates
from .numerals import parse_numbers, read_number

# The texts that pandas.read_csv turns into NaN.
_LOST_BY_PANDAS = {"NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "<NA>", "#N/A", "#NA"}


@dataclass(frozen=True)
class ColumnRule:
    """How a column is read. A cell's value never depends on the cells beside it."""

    type: str
    missing: tuple[str, ...] = ()  # the user's own markers
    decimal: str | None = None
    grouped: bool = False  # training had points between thousands, as in 1.234,5
    unit: str = ""  # written after each number, such as kg
    clock: bool = False  # the numbers are times of day, in hours
    date_format: str | None = None
    day_first: bool | None = None
    in_utc: bool = False  # a time with a zone becomes UTC, and does not keep its own clock
    levels: tuple[str, ...] = ()
    level_of_gaps: str | None = None

    def cast(self, values: pd.Series) -> Any:
        """An array of this type. Raises BadValueError."""
        if self.type == "numeric" and values.dtype.kind in "biuf":
            return self.finite(values.to_numpy("float64", na_value=np.nan))
        if self.type == "datetime" and isinstance(values.array, pd.arrays.DatetimeArray):
            if self.in_utc and values.array.tz is not None:
                values = values.dt.tz_convert(None)
            if not self.missing:
                return values.dt.tz_localize(None).to_numpy(DATETIME)
        if self.type == "numeric" and self.decimal == "," and values.dtype == object:
            values = values.map(_with_decimal_comma)
        if self.type == "categorical" and values.dtype.kind in "fO":
            self._refuse_rounded_codes(values)
        codes, texts = distinct(values)
        return self.from_texts(codes, self.without_markers(texts))

    def from_texts(self, codes: np.ndarray, texts: list[str]) -> Any:
        if self.type == "numeric":
            texts = self.without_unit(texts)
            return self.finite(parse_numbers(texts, self.decimal, self.clock))[codes]
        if self.type == "datetime":
            return parse_dates(texts, self.date_format, self.day_first, self.in_utc)[codes]
        if self.type == "text":
            return pd.array([text or None for text in texts], dtype=TEXT).take(codes)
        return self._categories(codes, texts)

    def finite(self, numbers: np.ndarray) -> np.ndarray:
        """Gaps in place of the user's markers, and of infinities, which no estimator takes."""
        unusable = np.isinf(numbers)
        for marker in self._missing_numbers:
            unusable |= numbers == marker
        return np.where(unusable, np.nan, numbers) if unusable.any() else numbers

    def without_markers(self, texts: list[str]) -> list[str]:
        if not self.missing:
            return texts
        return ["" if text in self.missing else text for text in texts]

    def without_unit(self, texts: list[str]) -> list[str]:
        return [text.removesuffix(self.unit).rstrip() for text in texts] if self.unit else texts

    def with_levels(self, texts: list[str], counts: np.ndarray) -> "ColumnRule":
        levels = sorted(set(texts) - {""})
        lost = [(counts[i], text) for i, text in enumerate(texts) if text in _LOST_BY_PANDAS]
        # Where training had no gap, one that arrives later is such a level, as pandas read it.
        level_of_gaps = max(lost)[1] if lost and "" not in texts else None
        return replace(self, levels=tuple(levels), level_of_gaps=level_of_gaps)

    def _categories(self, codes: np.ndarray, texts: list[str]) -> pd.Categorical:
        known = self._positions
        unseen: dict[str, int] = {}
        positions = np.full(len(texts), -1, dtype=np.int32)
        for index, text in enumerate(texts):
            if level := text or self.level_of_gaps:
                position = known.get(level)
                if position is None:
                    position = self._positions_loosely.get(_loose(level))
                if position is None:  # after the known levels, whose codes must not move
                    position = unseen.setdefault(level, len(known) + len(unseen))
                positions[index] = position
        dtype = _dtype_of([*self.levels, *unseen]) if unseen else self._dtype
        return pd.Categorical.from_codes(positions[codes], dtype=dtype, validate=False)

    def _refuse_rounded_codes(self, values: pd.Series) -> None:
        for value in values.tolist() if self._long_codes else ():
            if isinstance(value, float) and value in self._long_codes:
                problem = "is a float, which cannot hold all the digits of a code. Give it as text"
                raise BadValueError(as_text(value), problem)

    @cached_property
    def _long_codes(self) -> set[float]:
        """The floats that stand for a level which they do not equal."""
        codes = [
            int(each)
            for each in self.levels
            if 15 < len(each) < 300 and each.removeprefix("-").isdecimal()
        ]
        return {float(code) for code in codes if int(float(code)) != code}

    @cached_property
    def _missing_numbers(self) -> list[float]:
        numbers = (read_number(marker, ".") for marker in self.missing)
        return [number for number in numbers if number is not None]

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return _dtype_of(list(self.levels))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def _positions_loosely(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, level in enumerate(self.levels):
            key = _loose(level)
            positions[key] = None if key in positions else position
        return positions

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _dtype_of(levels: list[str]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(levels, dtype=TEXT))


def _with_decimal_comma(value: Any) -> Any:
    """So that the float 1.234 among texts is not taken for 1,234."""
    return (
        as_text(value).replace(".", ",")
        if isinstance(value, float | np.floating | Decimal)
        else value
    )


def _loose(level: str) -> str:
    """What is left of a level that other software took for a number: 007, 7 and 7.0 agree."""
    whole, _, fraction = level.partition(".")
    if (whole.removeprefix("-") + fraction).isdecimal():
        return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"
    return folded(level)
