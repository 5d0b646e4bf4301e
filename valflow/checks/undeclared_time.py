"""`undeclared-time`: rows in time, shuffled so that the future helps to predict the past."""

from typing import NamedTuple

import numpy as np

from valflow.checks.explained import explained, quantile_bins
from valflow.checks.setting import FEWEST_ROWS, Setting
from valflow.checks.wording import config_line, words_of
from valflow.results.study import Finding

LEAST_SHARE = 0.05
MOST_ROWS = 10_000
CLOCK_WORDS = {"time", "timestamp", "date", "year", "month", "week", "day", "period", "t"}
AGE_WORDS = {"birth", "birthday", "birthdate", "dob", "born", "built", "founded"}


class Suspect(NamedTuple):
    share: float
    column: str


def check(setting: Setting) -> Finding | None:
    if not (suspect := find(setting)):
        return None
    return Finding(
        code="undeclared-time",
        message=f"The target moves with `{suspect.column}`: the period that a row falls in "
        f"explains {suspect.share:.0%} of it. These splits train on rows later than those they "
        "score, which a model that is used on future rows cannot do.",
        cure=config_line("time", suspect.column),
    )


def find(setting: Setting) -> Suspect | None:
    if setting.dataset.times is not None or len(setting.rows) < FEWEST_ROWS:
        return None
    rows, suspects = setting.sample(MOST_ROWS), []
    for column in clocks_of(setting):
        if suspect := _judge(setting, column, rows):
            suspects.append(suspect)
    return max(suspects, default=None)


def clocks_of(setting: Setting) -> list[str]:
    """The columns that may tell when a row happened."""
    return [name for name, kind in setting.dataset.types.items() if _could_be_clock(name, kind)]


def _could_be_clock(column: str, kind: str) -> bool:
    words = set(words_of(column))
    is_clock = kind == "datetime" or (kind == "numeric" and bool(words & CLOCK_WORDS))
    return is_clock and not words & AGE_WORDS


def _judge(setting: Setting, column: str, rows: np.ndarray) -> Suspect | None:
    times = setting.numbers(rows, [column])[:, 0]
    if np.isnan(times).any():  # `time` takes no gaps
        return None
    distinct = len(np.unique(times))
    if setting.dataset.types[column] == "numeric":  # perhaps a length of time, unless it is sorted
        if distinct < 30 or (np.diff(times) < 0).any():
            return None
    elif distinct < 10:
        return None
    periods = quantile_bins(times, min(50, len(rows) // 10))
    share, is_chance = explained(setting.dataset.task, setting.dataset.y[rows], periods)
    if share < LEAST_SHARE or is_chance or _is_forward(setting, column):
        return None
    return Suspect(share, column)


def _is_forward(setting: Setting, column: str) -> bool:
    times, splits = setting.dataset.frame[column], setting.splits
    first = splits[0]
    return len(splits) == 1 and times.take(first.train).max() <= times.take(first.scored).min()
