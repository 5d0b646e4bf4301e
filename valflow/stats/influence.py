"""Each unit's part in a score: how far the score moves when that unit counts once more.

Standard errors, paired comparisons and resampled scores are all sums of these, which makes them
cheap for any metric and any number of candidates.
"""

import numpy as np

from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError
from valflow.results.folds import Undefined
from valflow.stats.level import Folds, Level
from valflow.stats.units import Units

MOST_UNITS = 5_000
JACKKNIFE_UNITS = 20  # each costs a call of a metric that has no formula here


def units_for(level: Level, metric: Metric) -> Units:
    return level.units.bundled(JACKKNIFE_UNITS if metric.formula.is_custom else MOST_UNITS, seed=0)


def standard_error(by_unit: np.ndarray) -> float:
    count = len(by_unit)
    return float(np.sqrt(by_unit @ by_unit * count / (count - 1))) if count > 1 else 0.0


def sample_influences(metric: Metric, rows: ScoredRows, units: Units) -> np.ndarray:
    """Each unit's influence on the score of one set of rows, where that is defined."""
    if metric.formula.is_custom:
        return jackknife(metric, rows, units)
    return units.sums(metric.influence(rows))


def jackknife(metric: Metric, rows: ScoredRows, units: Units) -> np.ndarray:
    """Each unit's influence, from scoring the rows without it. For few units only."""
    kept = units.codes != np.arange(units.count)[:, None]
    without = metric.value(rows.resampled(kept))
    if np.isnan(without).all():
        return np.zeros(units.count)
    return np.nan_to_num(np.nanmean(without) - without) * (units.count - 1) / units.count


def influences(level: Level, folds: Folds, metric: Metric, units: Units) -> np.ndarray:
    """Each unit's influence on a candidate's mean, where that is defined."""
    if level.is_one_sample:
        return sample_influences(metric, level.rows(folds), units)
    if metric.formula.is_custom and not level.folds_are_units:
        rows = level.rows(folds)
        return jackknife(metric, rows, units) * per_split(level, metric, rows)
    return _over_folds(level, folds, metric, units)


def per_split(level: Level, metric: Metric, rows: ScoredRows) -> float:
    """The factor that takes a count over all of a level's rows to a count in one split."""
    is_shared = not level.is_one_sample and metric.formula.is_total(rows)
    return 1 / len(level.splits) if is_shared else 1.0


def _over_folds(level: Level, folds: Folds, metric: Metric, units: Units) -> np.ndarray:
    """A row moves the mean by its part in its fold, and by that fold's part in the mean."""
    values, within = np.full(len(folds), np.nan), np.zeros(len(units.codes))
    edges = np.searchsorted(level.fold_of_row, np.arange(len(folds) + 1))
    for position, (split, fold) in enumerate(zip(level.splits, folds, strict=True)):
        assert fold is not None
        if not isinstance(value := fold.held_out[metric.name], Undefined):
            values[position] = value
            if not level.folds_are_units:
                rows = ScoredRows.of(level.dataset, split.scored, fold.predictions)
                within[edges[position] : edges[position + 1]] = metric.influence(rows)
    between = np.nan_to_num(values - np.nanmean(values))[level.fold_of_row] * level.shares
    return units.sums(within + between) / np.count_nonzero(~np.isnan(values))


def of_tiny_classes(level: Level, folds: Folds, metric: Metric) -> np.ndarray:
    """Further terms for a paired error, one for each class of very few rows in a macro average.

    One candidate may find both of two rows and another neither, which shows no spread at all.
    """
    if not len(tiny := level.tiny_classes):
        return np.zeros(0)
    rows = level.rows(folds)
    try:
        scores = metric.formula.by_class(rows)
    except UndefinedError:
        scores = None
    if scores is None:
        return np.zeros(len(tiny))
    return (
        np.nan_to_num(scores[tiny]) / np.sqrt(level.class_sizes[tiny]) / np.isfinite(scores).sum()
    )
