"""The score of one level's held-out predictions, taken together.

A mean over folds is biased for any metric that is not a mean of losses: each fold's average
precision flatters, and each fold's R2 is measured against that fold's own mean.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.score import score
from valflow.results.folds import FoldResult, Score, Undefined
from valflow.results.records import Series
from valflow.runtime.predictions import Predictions
from valflow.stats.influence import influences, per_split, sample_influences
from valflow.stats.level import Folds, Level
from valflow.stats.series import fold_scores, pooled_scores
from valflow.stats.units import Units


class Pooled:
    """One candidate's held-out predictions on every split of a level."""

    def __init__(self, level: Level, folds: Folds) -> None:
        self.level, self.folds = level, folds
        self._together: dict[str, Score | None] = {}

    @classmethod
    def of(
        cls, level: Level, predictions: Sequence[Predictions], metrics: Sequence[Metric]
    ) -> "Pooled":
        """From predictions for each split's scored rows, with no fit behind them."""
        pairs = zip(level.splits, predictions, strict=True)
        scores = ((score(metrics, level.dataset, split.scored, own), own) for split, own in pairs)
        return cls(level, [FoldResult(each, each, own) for each, own in scores])

    @cached_property
    def rows(self) -> ScoredRows:
        return self.level.rows(self.folds)

    def by_fold(self, metric: Metric) -> Series:
        return fold_scores(self.folds, metric)

    def together(self, metric: Metric) -> Score | None:
        """The score of all the rows at once; None where the mean over folds must stand in."""
        if metric.name not in self._together:
            self._together[metric.name] = self._score_together(metric)
        return self._together[metric.name]

    def score(self, metric: Metric) -> Score:
        if (together := self.together(metric)) is None:
            return self._mean_over_folds(metric)
        if isinstance(together, Undefined):
            return together
        return together * per_split(self.level, metric, self.rows)

    def influences(self, metric: Metric, units: Units) -> np.ndarray:
        """Each unit's influence on a `score` that is defined."""
        if self.together(metric) is None:
            return influences(self.level, self.folds, metric, units)
        scale = per_split(self.level, metric, self.rows)
        return sample_influences(metric, self.rows, units) * scale

    def _score_together(self, metric: Metric) -> Score | None:
        if self.level.is_one_sample:
            return pooled_scores(self.level, self.rows, [metric])[metric.name]
        # Where no fit has rows of two classes to rank, only the fits' differences would be ranked.
        if not metric.formula.pools or (metric.formula.ranks and self.by_fold(metric).mean is None):
            return None
        is_loss = metric.sign < 0 and not metric.formula.is_custom
        if self.level.drifts and not is_loss and self.by_fold(metric).undefined is None:
            return None
        together = pooled_scores(self.level, self.rows, [metric])[metric.name]
        is_lost = isinstance(together, Undefined) and self.by_fold(metric).mean is not None
        return None if is_lost else together

    def _mean_over_folds(self, metric: Metric) -> Score:
        series = self.by_fold(metric)
        if series.mean is None:
            return Undefined(series.undefined or "")
        if self.level.dataset.positive is not None or not metric.formula.ranks:
            return series.mean
        # Each class counts alike, however few of the folds hold it.
        by_class = [
            metric.formula.by_class(
                ScoredRows.of(self.level.dataset, split.scored, fold.predictions)
            )
            for split, fold, value in zip(self.level.splits, self.folds, series.folds, strict=True)
            if fold and value is not None
        ]
        if by_class[0] is None:
            return series.mean
        return float(np.ma.masked_invalid(np.array(by_class)).mean(axis=0).mean())
