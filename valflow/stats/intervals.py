"""The interval that suits a level: over units for one sample, over splits for several."""

import math
from collections.abc import Sequence

from valflow.metrics.metric import Metric
from valflow.metrics.score import score_rows
from valflow.results.folds import Undefined
from valflow.results.study import Estimate, Scores, Series
from valflow.stats.bounds import bounded, t_quantile
from valflow.stats.level import Folds, Level
from valflow.stats.sample_intervals import SampleIntervals
from valflow.stats.verdict import TOGETHER


def overlap_factor(splits: int, overlap: float) -> float:
    """Nadeau and Bengio: the standard error of a mean over splits, for each unit of their std.

    Splits share rows, so more of them never bring it below sqrt(scored rows / training rows).
    """
    return math.sqrt(1 / splits + overlap)


class Intervals:
    """Confidence intervals for one level's scores, of `among` candidates."""

    def __init__(self, level: Level, seed: int, among: int = 1) -> None:
        self.level = level
        self.of_sample = SampleIntervals(level.units, seed, among)

    def estimates(
        self, folds: Folds, metrics: Sequence[Metric], scores: Scores
    ) -> dict[str, Estimate]:
        if not self.level.is_one_sample:
            return {each.name: self._over_splits(each, scores[each.name]) for each in metrics}
        means = {
            name: Undefined(each.undefined or "") if each.mean is None else each.mean
            for name, each in scores.items()
        }
        return self.of_sample.estimates(metrics, self.level.rows(folds), means)

    def for_new_rows(
        self, folds: Folds, metrics: Sequence[Metric], scores: Scores
    ) -> dict[str, Estimate]:
        """As `estimates`, but groups that were left out one at a time are scored together.

        The mean of each group's own RMSE flatters, and that of its R2 is another quantity.
        """
        found = self.estimates(folds, metrics, scores)
        if self.level.leaves_groups_out:
            rows = self.level.rows(folds)
            poolable = [each for each in metrics if not each.formula.ranks]
            pooled = self.of_sample.estimates(poolable, rows, score_rows(poolable, rows))
            for name, estimate in pooled.items():
                found[name] = estimate
                estimate.note = estimate.note or TOGETHER
        return found

    def _over_splits(self, metric: Metric, series: Series) -> Estimate:
        if series.mean is None:
            return Estimate(value=None, method="none", note=series.undefined)
        units = self.level.units
        if series.std is None or units.too_few:
            note = units.too_few or f"only one split has a score: {series.undefined}"
            return Estimate(value=series.mean, method="none", note=note)
        splits = len(series.folds) - series.folds.count(None)
        error = series.std * overlap_factor(splits, self.level.overlap)
        reach = t_quantile(self.level.degrees(splits)) * error
        method = f"Nadeau-Bengio over {splits} splits"
        estimate = bounded(metric, series.mean, series.mean - reach, series.mean + reach, method)
        estimate.note = estimate.note or series.undefined
        if self.level.folds_are_units and units.kind == "groups" and not estimate.note:
            estimate.note = "the mean of each group's own score, not a score of all rows together"
        return estimate
