"""Each unit's part in a score: how far the score moves when that unit counts once more.

Standard errors, paired comparisons and resampled scores are all sums of these, which makes them
cheap for any metric and any number of candidates.
"""

from collections.abc import Sequence

import numpy as np

from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.results.folds import Undefined
from valflow.stats.level import Folds, Level
from valflow.stats.units import Units

MOST_UNITS = 5_000
JACKKNIFE_UNITS = 20  # each costs a call of a metric that has no formula here


def units_for(level: Level, metric: Metric, seed: int = 0) -> Units:
    return level.units.bundled(JACKKNIFE_UNITS if metric.formula.is_custom else MOST_UNITS, seed)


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


def influences(level: Level, folds: Folds, metrics: Sequence[Metric], units: Units) -> np.ndarray:
    """Each unit's influence on a candidate's defined means, as (metrics, units)."""
    by_fold = [] if level.is_one_sample else metrics
    by_fold = [each for each in by_fold if level.folds_are_units or not each.formula.is_custom]
    found = _over_folds(level, folds, by_fold, units) if by_fold else {}
    if len(found) < len(metrics):
        rows = level.rows(folds)
        found |= {m.name: sample_influences(m, rows, units) for m in metrics if m.name not in found}
    return np.array([found[each.name] for each in metrics])


def _over_folds(
    level: Level, folds: Folds, metrics: Sequence[Metric], units: Units
) -> dict[str, np.ndarray]:
    """A row moves the mean by its part in its fold, and by that fold's part in the mean."""
    values = np.full((len(metrics), len(folds)), np.nan)
    within = np.zeros((len(metrics), units.count))
    end = 0
    for position, (split, fold) in enumerate(zip(level.splits, folds, strict=True)):
        assert fold is not None
        rows = ScoredRows.of(level.dataset, split.scored, fold.predictions)
        codes, end = units.codes[end : end + len(rows)], end + len(rows)
        for index, metric in enumerate(metrics):
            if not isinstance(value := fold.held_out[metric.name], Undefined):
                values[index, position] = value
                if not level.folds_are_units:
                    within[index] += np.bincount(codes, metric.influence(rows), units.count)

    found = {}
    for metric, of_folds, of_rows in zip(metrics, values, within, strict=True):
        between = np.nan_to_num(of_folds - np.nanmean(of_folds))[level.fold_of_row] * level.shares
        found[metric.name] = (of_rows + units.sums(between)) / np.count_nonzero(~np.isnan(of_folds))
    return found
