"""Finds what may tell when a row happened: a date, its parts, a count, or the row order."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.checks.context import CheckContext
from valflow.checks.explained import FEW_VALUES, quantile_bins
from valflow.checks.subjects import Labels
from valflow.data.typing import calendar

FEWEST_DATES = 10
FEWEST_COUNTED_TIMES = 30
FEWEST_WAVES = 4
NEIGHBOURS = 5_000  # rows


class Clock(NamedTuple):
    """A column, or a set of columns, that may order the rows in time."""

    columns: list[str]
    times: np.ndarray  # for every row of the dataset; NaN where it is not known
    subject: Labels | None = None  # of a panel


def clocks_of(context: CheckContext, repeated: list[Labels]) -> Iterator[Clock]:
    """The fullest first."""
    dataset, rows = context.dataset, context.judged
    names = [name for name in dataset.types if not calendar.is_named_as_birth(name)]
    units = {name: unit for name in names if (unit := calendar.unit_of(name, dataset.frame[name]))}
    subjects = [each for each in repeated if each.share >= 0.1]
    dates = [[name] for name, unit in units.items() if unit == "date"]
    counts = [
        [name]
        for name in names
        if dataset.types[name] == "numeric" and calendar.is_named_as_clock(name)
    ]
    for columns in [*dates, *_spelt_in_parts(units), *counts]:
        if (times := _times(context, columns)) is None:
            continue
        distinct = len(np.unique(times[rows]))
        panel = next(
            (each for each in subjects if each.column not in columns and _is_panel(each, times)),
            None,
        )
        is_dated = units.get(columns[0]) == "date" or (
            units.get(columns[0]) == "year" and len(columns) > 1
        )
        is_dated = is_dated or _spells_dates(dataset.frame[columns[0]])
        # A number may be a length of time, or an age, unless the file is in its order.
        steps = np.diff(times[rows])
        is_counted = panel or (steps >= 0).all() or (steps <= 0).all()
        is_wave = panel and units.get(columns[0]) in ("date", "year")
        fewest = FEWEST_WAVES if is_wave else FEWEST_DATES if is_dated else FEWEST_COUNTED_TIMES
        if (is_dated or is_counted) and distinct >= fewest:
            yield Clock(columns, times, panel)


def neighbours_are_alike(context: CheckContext) -> float:
    """How the target goes with the last row's, if the file reads like a log; otherwise 0."""
    rows = context.rows[:NEIGHBOURS]
    y = context.outputs(rows)
    if (alike := float(np.median(_with_the_last(y)))) < 0.5 or _is_sorted_by_target(context, rows):
        return 0.0
    if np.median(_with_the_last(context.residuals(rows))) < 0.3:  # a feature sorts the file
        return 0.0
    amounts = [name for name in context.features if context.dataset.types[name] == "numeric"]
    table = pd.DataFrame(context.numbers(rows, amounts[:50]))
    table = table.loc[:, table.nunique() > FEW_VALUES].rank(pct=True)
    # A file that lists one town or recipe after another has columns that stand still, then jump.
    if sum(_jumps(each) for _, each in table.items()) >= table.shape[1] / 3:
        return 0.0
    table = table.loc[:, [_wanders(each.to_numpy()) for _, each in table.items()]]
    bins = (
        context.dataset.y[rows]
        if context.dataset.classes is not None
        else quantile_bins(y[:, 0], 5)
    )
    within = (table - table.groupby(bins).transform("mean")).fillna(0).to_numpy()
    drifting = np.count_nonzero(_with_the_last(within) >= 0.5)
    return alike if drifting >= np.clip(table.shape[1] / 3, 1, 3) else 0.0


def _spelt_in_parts(units: dict[str, str]) -> Iterator[list[str]]:
    """`YrSold` goes with `MoSold`, and not with `YearRemodelled`."""
    by_event: dict[frozenset[str], dict[str, str]] = defaultdict(dict)
    for name, unit in units.items():
        if unit != "date":
            by_event[calendar.event_of(name)].setdefault(unit, name)
    for parts in by_event.values():
        for finer, coarser in (("month", "quarter"), ("day", "week")):
            if finer in parts:
                parts.pop(coarser, None)
        if len(parts) > 1:
            yield calendar.by_size({name: unit for unit, name in parts.items()})


def _times(context: CheckContext, columns: list[str]) -> np.ndarray | None:
    """As ranks. None if many rows have no time."""
    frame = context.dataset.frame[columns]
    is_known = frame.notna().all(axis=1).to_numpy()
    if is_known.mean() < 0.9:
        return None
    known = frame[is_known]
    times = (
        calendar.time_from(dict(known.items()))
        if len(columns) > 1
        else known[columns[0]].to_numpy()
    )
    ranks = np.full(len(frame), np.nan)
    ranks[is_known] = pd.factorize(times, sort=True)[0]
    return ranks


def _spells_dates(values: pd.Series) -> bool:
    """As 202401 or 20240131 do, and the seconds or milliseconds since 1970."""
    if values.dtype.kind != "f":
        return False
    spans = [(190_001, 210_012), (19_000_101, 21_001_231), (3e8, 4e9), (3e11, 4e12)]
    return any(low <= values.min() and values.max() <= high for low, high in spans)


def _is_panel(subject: Labels, times: np.ndarray) -> bool:
    """Most subjects are seen once at most times."""
    values = subject.context.dataset.frame[subject.column].take(subject.rows)
    table = pd.DataFrame({"who": values.to_numpy(), "when": times[subject.rows]})
    return len(table.drop_duplicates()) >= max(0.9 * len(table), 0.4 * table.nunique().prod())


def _with_the_last(columns: np.ndarray) -> np.ndarray:
    """Each column's correlation with itself one row earlier."""
    scaled = columns / np.abs(columns).max(axis=0, initial=1e-300)
    centred = scaled - scaled.mean(axis=0)
    return (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0).clip(min=1e-300)


def _is_sorted_by_target(context: CheckContext, rows: np.ndarray) -> bool:
    y = context.dataset.y[rows]
    steps = np.sign(np.diff(y.reshape(len(y), -1)[:, 0]))
    if context.dataset.classes is not None:
        return bool(np.count_nonzero(steps) < 2 * len(context.dataset.classes))
    return bool(min((steps > 0).mean(), (steps < 0).mean()) < 0.02)


def _jumps(ranks: pd.Series) -> bool:
    steps = ranks.dropna().diff().abs()
    return bool((steps == 0).mean() > 0.5 and steps[steps > 0].mean() > 0.1)


def _wanders(values: np.ndarray) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    moves = steps[steps != 0]
    turns = np.count_nonzero(moves[1:] != moves[:-1])
    return bool(len(moves) > len(values) / 5 and turns > max(10, len(moves) / 20))
