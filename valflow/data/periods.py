"""When rows are from, as a result stores it."""

import numpy as np
import pandas as pd

from valflow.results.study import Period


class Timeline:
    """A dataset's times."""

    def __init__(self, times: np.ndarray) -> None:
        self._times = times
        distinct = np.unique(times)
        self._edges = np.append(distinct, distinct[-1] + (distinct[-1] - distinct[-2:][0]))
        self._are_days = times.dtype.kind == "M" and (distinct == distinct.astype("M8[D]")).all()

    def period(self, rows: np.ndarray) -> Period:
        times = self._times[rows]
        end = self._edges[np.searchsorted(self._edges, times.max()) + 1]
        first, last, end = map(self._plain, (times.min(), times.max(), end))
        return Period(first=first, last=last, end=end)

    def _plain(self, time: np.datetime64 | np.floating) -> float | str:
        if not isinstance(time, np.datetime64):
            return float(time)
        return str(pd.Timestamp(time).date() if self._are_days else pd.Timestamp(time))
