"""A length of time: a count of distinct times, or a duration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

MONTHS = {"months": 1, "quarters": 3, "years": 12}


@dataclass(frozen=True)
class Length:
    """A count of distinct times, or a duration."""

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

    def clear_of(self, first: Any, times: np.ndarray) -> np.ndarray:
        """A mask of the `times` that lie more than this length before the time `first`."""
        timeline = pd.Index(np.unique(np.append(times[times < first], first)))
        cutoff = self.before(timeline[-1], timeline)
        return (
            np.zeros(len(times), dtype=bool)
            if cutoff is None
            else np.asarray(pd.Index(times) < cutoff)
        )

    def _offset(self, moment: pd.Timestamp) -> Any:
        if self.unit not in MONTHS:
            return pd.Timedelta(self.amount, str(self.unit).replace("weeks", "W"))
        months = self.amount * MONTHS[self.unit]
        # A month before 28 February is 31 January, or month-end data would lose a month.
        return pd.offsets.MonthEnd(months) if moment.is_month_end else pd.DateOffset(months=months)
