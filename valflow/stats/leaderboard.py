"""What the validation folds say of every candidate."""

from collections.abc import Sequence

from valflow.config.scoring import SelectSettings
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds
from valflow.results.study import (
    BaselineResult,
    CandidateResult,
    Comparison,
    Estimate,
    Scores,
    Series,
)
from valflow.stats.choice import SelectionRule
from valflow.stats.correction import corrected
from valflow.stats.intervals import Intervals
from valflow.stats.level import Folds, Level
from valflow.stats.paired import Paired
from valflow.stats.series import held_out_scores, training_scores
from valflow.stats.standings import Standings, counted_folds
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
        self.scores = list(map(self._scores, standings.candidates, standings.series))

    def rule(self, model: str | None = None) -> SelectionRule:
        return SelectionRule(self.standings, self.standings.of_model(model), self.select)

    def estimates(self, metrics: Sequence[Metric], model: str | None = None) -> dict[str, Estimate]:
        """For new data, of the candidate chosen among all or among one model's."""
        if self.standings.is_adaptive and len(self.standings.candidates) > 1:
            return {
                each.name: Estimate(value=None, method="none", note=STEERED) for each in metrics
            }
        rule = self.rule(model)
        chosen = rule.choice()
        plain = Intervals(self.standings.level, self.seed).for_new_rows(
            self.standings.folds(chosen), metrics, self.scores[chosen]
        )
        if len(rule.positions) == 1:
            return plain
        return corrected(rule, self.scores, metrics, plain, self.seed)

    def candidates(self, chosen: int) -> list[CandidateResult]:
        standings, metric = self.standings, self.standings.metric
        results = list(map(self._candidate, standings.candidates, self.scores))
        intervals = Intervals(standings.level, self.seed, among=len(standings.eligible))
        entries = [self._entry(each) for each in standings.eligible]
        for position, (folds, series) in zip(standings.eligible, entries, strict=True):
            own = intervals.estimates(folds, [metric], {metric.name: series})
            results[position].interval = own[metric.name]
        if len(entries) > 1:
            paired = Paired.of(standings.level, metric, entries, self.seed)
            versus = paired.versus(standings.eligible.index(chosen))
            for position, comparison in zip(standings.eligible, versus, strict=True):
                results[position].versus_chosen = None if position == chosen else comparison
        for position, result in enumerate(results):
            if result.status == "dropped":
                result.versus_chosen = self._while_it_ran(position, chosen)
        return results

    def baseline(self, baseline: CandidateFolds, chosen: int) -> BaselineResult:
        standings = self.standings
        series = standings.series_of(baseline)
        return BaselineResult(
            train=training_scores(counted_folds(baseline), self.metrics),
            val=self._scores(baseline, series),
            versus_chosen=paired_with(
                standings.level,
                standings.metric,
                (baseline.folds, series),
                self._entry(chosen),
                self.seed,
            ),
        )

    def _entry(self, position: int) -> tuple[Folds, Series]:
        return self.standings.folds(position), self.standings.series[position]

    def _scores(self, entry: CandidateFolds, deciding: Series) -> Scores:
        others = [each for each in self.metrics if each.name != self.standings.metric.name]
        scores = held_out_scores(self.standings.level, counted_folds(entry), others)
        return {each.name: scores.get(each.name, deciding) for each in self.metrics}

    def _candidate(self, entry: CandidateFolds, scores: Scores) -> CandidateResult:
        candidate, folds = entry.candidate, counted_folds(entry)
        return CandidateResult(
            name=candidate.name,
            model=candidate.model,
            estimator=candidate.estimator,
            params=candidate.params,
            status=entry.status,
            error=entry.error,
            train=training_scores(folds, self.metrics),
            val=scores,
            seconds=sum(each.seconds for each in entry.folds if each),
        )

    def _while_it_ran(self, dropped: int, chosen: int) -> Comparison | None:
        """It was stopped because it was behind, so an interval or a p-value would overstate."""
        standings, (folds, series) = self.standings, self._entry(dropped)
        same = [
            rival if own else None for own, rival in zip(folds, self._entry(chosen)[0], strict=True)
        ]
        scores = held_out_scores(standings.level, same, [standings.metric], standings.left_out)
        rival = scores[standings.metric.name].mean
        if series.mean is None or rival is None:
            return None
        return Comparison(difference=series.mean - rival)


def paired_with(
    level: Level,
    metric: Metric,
    first: tuple[Folds, Series],
    second: tuple[Folds, Series],
    seed: int,
) -> Comparison | None:
    """First minus second, or None when they have no score in common."""
    shared = level.pooled or any(
        None not in pair for pair in zip(first[1].folds, second[1].folds, strict=True)
    )
    if not shared or first[1].mean is None or second[1].mean is None:
        return None
    return Paired.of(level, metric, [first, second], seed).versus(1)[0]
