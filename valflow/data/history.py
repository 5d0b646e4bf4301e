"""What each series has shown so far: naive forecasts, and the scale of their errors."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.results.folds import SplitPlan

_DAY = 86_400.0
_SEASONS = {"day": _DAY, "week": 7 * _DAY, "52 weeks": 364 * _DAY}
_USUAL_STEPS = [
    60 * each for each in (1, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720, 1_440, 10_080)
]
_STEPS = (4, 7, 12, 24, 52)  # where times are mere numbers, the seasons that are tried


class Season(NamedTuple):
    """A cycle of so many steps."""

    name: str
    steps: int


def ticks_of(
    times: np.ndarray, series: np.ndarray | None = None
) -> tuple[np.ndarray, list[Season]]:
    """Each time as a count of a series' usual step, and the seasons that they span twice."""
    times = _as_meant(times)
    are_dates = times.dtype.kind == "M"
    numbers = (times - times.min()) / (np.timedelta64(1, "s") if are_dates else 1)
    series = np.zeros(len(times), dtype=int) if series is None else series
    order = np.lexsort((numbers, series))
    gaps = np.diff(numbers[order])[np.diff(series[order]) == 0]
    if not gaps.any():
        return np.unique(numbers, return_inverse=True)[1], []
    step = float(np.quantile(gaps[gaps > 0], 0.5, method="lower"))
    if are_dates and step >= 27 * _DAY:
        ticks = times.astype("M8[M]").astype(np.int64)
        seasons = [Season("year", 12)] if step < 300 * _DAY else []
    else:
        # Readings are stamped a little early or late, so they go to the nearest usual moment.
        step = next(
            (each for each in _USUAL_STEPS if are_dates and 0.85 < step / each < 1.15), step
        )
        moment = np.angle(np.exp(2j * np.pi * numbers / step).mean()) / (2 * np.pi)
        ticks = np.round(numbers / step - moment).astype(np.int64)
        seasons = [Season(name, round(n / step)) for name, n in _SEASONS.items() if n % step == 0]
        seasons = seasons if are_dates else [Season(f"{each} steps", each) for each in _STEPS]
    return ticks, [each for each in seasons if 2 <= each.steps <= (np.ptp(ticks) + 1) / 2]


def _as_meant(times: np.ndarray) -> np.ndarray:
    """Numbers such as 20240131, 202452 and Unix times do not count evenly, or not in steps."""
    if times.dtype.kind == "M":
        return times
    if times.min() >= 1e9 and times.max() < 4e9:
        return times.astype(np.int64).astype("M8[s]")
    distinct, places = np.unique(times, return_inverse=True)
    digits = next(
        (n for n in (1, 2, 4) if 1900 <= distinct[0] / 10**n <= distinct[-1] / 10**n < 2200), 0
    )
    if digits == 4:
        dates = pd.to_datetime(
            distinct.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce"
        )
        return times if dates.hasnans else dates.to_numpy()[places]
    return places.astype(float) if digits else times


def series_of_rows(dataset: Dataset) -> np.ndarray:
    return np.zeros(len(dataset), dtype=np.int64) if dataset.series is None else dataset.series


def latest_before(
    dataset: Dataset, keys: np.ndarray, known: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each of `rows`, the mean target at the last earlier time of the `known` with its key.

    NaN where there is none. `keys` has a whole number for every row of the dataset.
    """
    assert dataset.times is not None
    distinct, ranks = np.unique(dataset.times, return_inverse=True)
    cells = keys.astype(np.int64) * len(distinct) + ranks
    means = pd.DataFrame(dataset.y[known]).groupby(cells[known]).mean()
    found = np.searchsorted(means.index, cells[rows]) - 1
    has_one = (found >= 0) & (means.index.to_numpy()[found] // len(distinct) == keys[rows])
    latest = np.where(has_one[:, None], means.to_numpy()[found], np.nan)
    return latest.reshape(len(rows), *dataset.y.shape[1:])


def naive_scales(dataset: Dataset, plan: SplitPlan) -> np.ndarray:
    """For each row, its series' mean absolute step in the training rows of its split.

    A series with no step there takes the mean over all series (Hyndman and Koehler 2006).
    """
    series, scales = series_of_rows(dataset), np.full(len(dataset), np.nan)
    first = plan.validation[0]
    for split in [*plan.test, *plan.validation, None]:
        rows, train = (
            (split.scored, split.train) if split else (np.arange(len(dataset)), first.train)
        )
        if not len(rows := rows[np.isnan(scales[rows])]):
            continue
        steps = np.abs(dataset.y[train] - latest_before(dataset, series, train, train))
        own = pd.Series(steps).groupby(series[train]).mean()
        usual = np.nan_to_num(pd.Series(steps).mean())
        scales[rows] = own[own > 0].reindex(series[rows]).fillna(usual)
    return scales
