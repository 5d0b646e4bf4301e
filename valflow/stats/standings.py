"""Where the candidates stand on the selection metric, and which of them can be chosen."""

from functools import cached_property

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds, CVResults, Undefined
from valflow.results.records import Series
from valflow.stats.giveaway import giveaway
from valflow.stats.influence import influences, standard_error, units_for
from valflow.stats.level import Folds, Level
from valflow.stats.series import held_out_scores
from valflow.stats.units import Units


class Standings:
    """Each candidate's scores on the selection metric."""

    def __init__(
        self, cv_results: CVResults, dataset: Dataset, metric: Metric, level: Level | None = None
    ) -> None:
        self.candidates = cv_results.candidates
        self.level = level or Level(dataset, cv_results.splits, cv_results.pooled)
        self.metric, self.is_adaptive = metric, cv_results.adaptive
        self.left_out = {} if cv_results.pooled else _undefined_by_data(cv_results, metric.name)
        self.series = [self.series_of(each) for each in self.candidates]
        self.eligible = [
            position
            for position, each in enumerate(self.candidates)
            if each.status == "ok" and all(each.folds) and self.series[position].mean is not None
        ]
        if cv_results.pooled:
            self._rule_out_giveaways()
        self.means = np.array([each.mean for each in self.series], dtype=float)
        self._influences: dict[int, np.ndarray] = {}

    def _rule_out_giveaways(self) -> None:
        """Unless no other candidate is left: the study can then go on, with nothing to quote."""
        reasons = {
            each: giveaway(self.level, self.folds(each), self.metric, self.series[each].mean)
            for each in self.eligible
        }
        if honest := [each for each, reason in reasons.items() if reason is None]:
            for each in set(self.eligible) - set(honest):
                folds = self.series[each].folds
                self.series[each] = Series(
                    mean=None, std=None, folds=folds, undefined=reasons[each]
                )
            self.eligible = honest

    @cached_property
    def units(self) -> Units:
        return units_for(self.level, self.metric)

    def influences(self, position: int) -> np.ndarray:
        """Each of `units`' influence on a candidate's mean, over the folds that it ran."""
        if position not in self._influences:
            folds = list(filter(None, self.folds(position)))
            level, units = self.level.first(len(folds), self.units)
            self._influences[position] = influences(level, folds, self.metric, units)
        return self._influences[position]

    def folds(self, position: int) -> Folds:
        return self.candidates[position].folds

    def series_of(self, entry: CandidateFolds) -> Series:
        folds, name = counted_folds(entry), self.metric.name
        series = held_out_scores(self.level, folds, [self.metric], self.left_out)[name]
        if not self.level.pooled and any(
            fold and value is None and position not in self.left_out
            for position, (fold, value) in enumerate(zip(folds, series.folds, strict=True))
        ):
            # A mean over the folds that suited it would not compare with the others' means.
            series.mean = series.std = None
        return series

    def of_model(self, model: str | None) -> list[int]:
        """The eligible candidates of one model, or of all."""
        return [each for each in self.eligible if model in (None, self._model(each))]

    def dropped(self, model: str | None) -> list[int]:
        """Likewise, those that a race dropped."""
        return [
            position
            for position, each in enumerate(self.candidates)
            if each.status == "dropped" and model in (None, self._model(position))
        ]

    def _model(self, position: int) -> str:
        return self.candidates[position].candidate.model

    def standard_error(self, position: int) -> float:
        """The standard error that `one_se` uses. Repeats add no data, so do not shrink it."""
        if not self.level.is_one_sample:
            return (self.series[position].std or 0.0) / self.level.folds_per_repeat**0.5
        return standard_error(self.influences(position))


def counted_folds(entry: CandidateFolds) -> Folds:
    """A candidate's folds, or none if it failed: which it got through is chance."""
    if entry.status in ("failed", "timeout"):
        return [None] * len(entry.folds)
    return entry.folds


def _undefined_by_data(cv_results: CVResults, name: str) -> dict[int, Undefined]:
    return {
        position: score
        for entry in reversed([cv_results.baseline, *cv_results.candidates])
        for position, fold in enumerate(counted_folds(entry))
        if fold and isinstance(score := fold.held_out[name], Undefined) and score.by_data
    }
