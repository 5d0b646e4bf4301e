"""A length of time: a count of distinct times, or a duration such as `14d`."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from valflow.splits.level import Level

SPELLINGS = {
    "seconds": "s sec secs second seconds",
    "minutes": "min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
    "weeks": "w wk week weeks",
    "months": "mo month months",
    "quarters": "q quarter quarters",
    "years": "y yr year years",
}
UNITS = {word: unit for unit, words in SPELLINGS.items() for word in words.split()}
MONTHS = {"months": 1, "quarters": 3, "years": 12}


@dataclass(frozen=True)
class Length:
    amount: int
    unit: str | None = None  # None counts distinct times

    def before(self, moment: Any, times: pd.Index) -> Any:
        """The moment this long before another. None stands for any moment before all `times`."""
        if moment is None or self.amount == 0:
            return moment
        if self.unit is None:
            position = int(times.searchsorted(moment, "right")) - 1 - self.amount
            return times[position] if position >= 0 else None
        try:
            earlier = moment - self._offset(moment)
        except (OverflowError, ValueError):  # before the calendar starts
            return None
        return earlier if earlier >= times[0] else None

    def _offset(self, moment: pd.Timestamp) -> Any:
        if self.unit not in MONTHS:
            return pd.Timedelta(self.amount, str(self.unit).replace("weeks", "W"))
        months = self.amount * MONTHS[self.unit]
        # A month before 28 February is 31 January, or month-end data would lose a month.
        return pd.offsets.MonthEnd(months) if moment.is_month_end else pd.DateOffset(months=months)


def length_of(level: Level, key: str) -> Length | None:
    """The length under one of `rolling`'s keys, if it is set."""
    value = getattr(level.settings, key)
    if value is None:
        return None
    match = re.fullmatch(r"(\d{1,18})\s*([a-z]*)", str(value).strip().lower())
    if not match or (match[2] and match[2] not in UNITS):
        raise level.error(
            f"`{key}` is {value!r}. Give a count of distinct times, or a whole number with one of "
            "the units s, min, h, d, w, mo, q and y, such as `14d`.",
            key,
        )
    length = Length(int(match[1]), UNITS.get(match[2]))
    if length.amount == 0 and key != "gap":
        raise level.error(f"`{key}` is {value!r}, but must be above 0.", key)
    if length.unit and np.asarray(level.dataset.times).dtype.kind != "M":
        raise level.error(
            f"`{key}` is the duration {value!r}, but `{level.dataset.roles['time']}` holds "
            f"numbers, not dates. Give a count of distinct times, such as {length.amount}.",
            key,
        )
    return length
