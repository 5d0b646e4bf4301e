"""Where the chosen candidate errs in validation: by its leading columns, and by steps ahead."""

import numpy as np

from valflow.data.history import ticks_of
from valflow.metrics.rows import ScoredRows
from valflow.results.explanations import ErrorRange, StepScore
from valflow.stats.breakdown import each_row_once, segments_of
from valflow.stats.level import Folds
from valflow.stats.pooling import Pooled

LEADING_COLUMNS = 3
MOST_VALUES = 8  # a column of more numbers is cut into ranges
MOST_LEVELS = 20  # more may be ids
MOST_STEPS = 14  # further ones are taken in ranges


def errors_by_range(validated: Pooled, leading: list[str]) -> list[ErrorRange]:
    dataset, rows = validated.level.dataset, each_row_once(validated.rows)
    usable = [
        name
        for name in leading
        if name != dataset.roles.get("group")
        and (dataset.frame[name].dtype.kind in "fM" or dataset.frame[name].nunique() <= MOST_LEVELS)
        and dataset.types[name] != "text"
    ]
    return [
        _in_range(name, value, rows.take(members))
        for name in usable[:LEADING_COLUMNS]
        for value, members in segments_of(dataset.frame[name].iloc[rows.positions], MOST_VALUES)
    ]


def _in_range(column: str, value: str, rows: ScoredRows) -> ErrorRange:
    dataset, predictions, bias = rows.dataset, rows.predictions, None
    if dataset.classes is None and rows.y.ndim == 1:
        bias = float(rows.mean(predictions.values - rows.y))
    elif (positive := dataset.positive) is not None:
        said = (
            predictions.values == positive if predictions.proba is None else rows.proba[:, positive]
        )
        bias = float(rows.mean(1.0 * said - (rows.y == positive)))
    error = _mae(rows) if dataset.classes is None else float(rows.mean(rows.wrong))
    count = len(np.unique(rows.positions))
    return ErrorRange(column=column, value=value, rows=count, error=error, bias=bias)


def steps_ahead(validated: Pooled, baseline: Folds) -> list[StepScore]:
    """A step is one of the dataset's distinct times, counted from a fold's last training row."""
    level = validated.level
    if (times := level.dataset.times) is None or level.dataset.classes is not None:
        return []
    ticks, rows = ticks_of(times, level.dataset.series)[0], validated.rows
    ranks = np.unique(ticks, return_inverse=True)[1]
    origins = np.array([ranks[each.train].max() for each in level.splits])
    ahead = ranks[rows.positions] - origins[level.fold_of_row]
    width = -(-(np.ptp(ahead) + 1) // MOST_STEPS)
    parts = (ahead - ahead.min()) // width
    plain = level.rows(baseline) if all(baseline) else None
    return [
        StepScore(
            first=ahead[members].min(),
            last=ahead[members].max(),
            rows=len(members),
            mae=_mae(rows.take(members)),
            baseline_mae=plain and _mae(plain.take(members)),
        )
        for members in (np.flatnonzero(parts == each) for each in np.unique(parts))
        if parts.any()
    ]


def _mae(rows: ScoredRows) -> float:
    return float(np.mean(rows.mean(rows.errors)))
