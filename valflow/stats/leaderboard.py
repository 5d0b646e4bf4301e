"""What the validation folds say of every candidate."""

from collections.abc import Sequence

import numpy as np

from valflow.config.scoring import SelectSettings
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds
from valflow.results.records import Comparison, Estimate, Scores, Series
from valflow.results.study import BaselineResult, CandidateResult
from valflow.stats.bounds import ALPHA, WITHHELD, bounded, t_quantile
from valflow.stats.choice import SelectionRule
from valflow.stats.correction import corrected
from valflow.stats.influence import of_tiny_classes
from valflow.stats.intervals import estimates_of
from valflow.stats.paired import Paired
from valflow.stats.pooling import Pooled
from valflow.stats.sample_intervals import SampleIntervals
from valflow.stats.series import held_out_scores, training_scores
from valflow.stats.standings import Standings, counted_folds
from valflow.stats.ties import p_worse
from valflow.stats.verdict import STEERED


class Leaderboard:
    """The candidates' validation scores, intervals and comparisons."""

    def __init__(
        self, standings: Standings, metrics: Sequence[Metric], select: SelectSettings, seed: int
    ) -> None:
        self.standings = standings
        self.metrics = metrics
        self.select = select
        self.seed = seed

    def rule(self, model: str | None = None) -> SelectionRule:
        return SelectionRule(self.standings, self.standings.of_model(model), self.select)

    def estimates(self, metrics: Sequence[Metric], model: str | None = None) -> dict[str, Estimate]:
        """For new data, of the candidate chosen among all or among one model's."""
        standings, rule = self.standings, self.rule(model)
        if standings.is_adaptive and len(standings.candidates) > 1:
            return {
                each.name: Estimate(value=None, method=WITHHELD, note=STEERED) for each in metrics
            }
        pooled = Pooled(standings.level, standings.folds(rule.choice()))
        plain, dropped = estimates_of(pooled, metrics, self.seed), standings.dropped(model)
        if len(rule.positions) + len(dropped) == 1:
            return plain
        return corrected(rule, dropped, metrics, plain, self.seed)

    def candidates(self, chosen: int) -> list[CandidateResult]:
        standings, level, eligible = self.standings, self.standings.level, self.standings.eligible
        results = list(map(self._candidate, standings.candidates, standings.series))
        influences = np.array(
            [
                np.append(
                    standings.influences(each),
                    of_tiny_classes(level, standings.folds(each), standings.metric),
                )
                for each in eligible
            ]
        )
        paired = by_unit = Paired.over_units(
            standings.means[eligible], influences, standings.units, level.paired_stretch
        )
        if level.repeats_rows:
            by_fold = np.array([standings.series[each].folds for each in eligible], dtype=float)
            paired = Paired.over_repeats(level, by_fold)
        comparisons = self._comparisons(paired, by_unit, eligible.index(chosen))
        for position, interval, comparison in zip(
            eligible, self._intervals(paired), comparisons, strict=True
        ):
            results[position].interval = interval
            results[position].versus_chosen = None if position == chosen else comparison
        for position in standings.dropped(None):
            results[position].versus_chosen = self._while_it_ran(position, chosen)
        return results

    def baseline(self, baseline: CandidateFolds) -> BaselineResult:
        return BaselineResult(
            rule=baseline.candidate.fixed.get("rule"),
            train=training_scores(counted_folds(baseline), self.metrics),
            val=self._scores(baseline, self.standings.series_of(baseline)),
        )

    def _comparisons(self, paired: Paired, by_unit: Paired, chosen: int) -> list[Comparison]:
        comparisons, standings = paired.versus(chosen), self.standings
        if not by_unit.degrees or len(comparisons) == 1:
            return [each.model_copy(update={"tied": True}) for each in comparisons]
        adjusted = p_worse(by_unit, standings.metric, standings.level.dataset.task, self.seed)
        return [
            each.model_copy(update={"p_adjusted": p, "tied": p >= ALPHA})
            for each, p in zip(comparisons, adjusted.tolist(), strict=True)
        ]

    def _intervals(self, paired: Paired) -> list[Estimate]:
        """Of each eligible candidate's mean."""
        standings, level, metric = self.standings, self.standings.level, self.standings.metric
        means = standings.means[standings.eligible].tolist()
        if level.is_one_sample:
            intervals = SampleIntervals(level.units, level.stretch, self.seed, among=len(means))
            return [
                intervals.estimate(metric, level.rows(standings.folds(position)), mean)
                for position, mean in zip(standings.eligible, means, strict=True)
            ]
        if not paired.degrees:
            return [Estimate(value=each, method="none", note=paired.too_few) for each in means]
        reaches = t_quantile(paired.degrees) * np.linalg.norm(paired.spreads, axis=1)
        return [
            bounded(metric, mean, mean - reach, mean + reach, paired.method)
            for mean, reach in zip(means, reaches.tolist(), strict=True)
        ]

    def _scores(self, entry: CandidateFolds, deciding: Series) -> Scores:
        others = [each for each in self.metrics if each.name != self.standings.metric.name]
        scores = held_out_scores(self.standings.level, counted_folds(entry), others)
        return {each.name: scores.get(each.name, deciding) for each in self.metrics}

    def _candidate(self, entry: CandidateFolds, deciding: Series) -> CandidateResult:
        candidate, folds = entry.candidate, counted_folds(entry)
        return CandidateResult(
            name=candidate.name,
            model=candidate.model,
            estimator=candidate.estimator,
            params=candidate.params,
            status=entry.status,
            error=entry.error,
            train=training_scores(folds, self.metrics),
            val=self._scores(entry, deciding),
            seconds=sum(each.seconds for each in entry.folds if each),
        )

    def _while_it_ran(self, dropped: int, chosen: int) -> Comparison | None:
        """It was stopped because it was behind, so an interval or a p-value would overstate."""
        standings, mean = self.standings, self.standings.series[dropped].mean
        pairs = zip(standings.folds(dropped), standings.folds(chosen), strict=True)
        same = [rival if own else None for own, rival in pairs]
        scores = held_out_scores(standings.level, same, [standings.metric], standings.left_out)
        rival = scores[standings.metric.name].mean
        return None if mean is None or rival is None else Comparison(difference=mean - rival)
