"""Step 2 of the protocol: every candidate on every validation fold."""

import math
from collections.abc import Callable, Iterator

from valflow.candidates.model_space import renamed
from valflow.config.scoring import SelectSettings
from valflow.data.dataset import Dataset
from valflow.engine.engine import Engine, Job
from valflow.metrics.metric import Metric
from valflow.results.candidate import Entrant, baseline_for
from valflow.results.folds import CandidateFolds, CVResults, FoldResult, Split
from valflow.search.search_space import SearchSpace
from valflow.stats.choice import choose, selection_scores
from valflow.stats.racing import hopeless

FOLDS_BEFORE_RACING = 3


class Search:
    """One contest, from its first fit to its choice."""

    def __init__(
        self,
        search_space: SearchSpace,
        splits: list[Split],
        is_pooled: bool,
        dataset: Dataset,
        metric: Metric,
        select: SelectSettings,
        on_result: Callable[[Job, FoldResult], None],
    ) -> None:
        self._space, self._dataset, self._metric = search_space, dataset, metric
        self._select, self._on_result = select, on_result
        self._entrants: dict[CandidateFolds, Entrant] = {}
        self._names = {"baseline"}
        baseline = self._enter(baseline_for(dataset), len(splits))
        self.cv_results = CVResults(
            splits, [], baseline, is_pooled, search_space.is_adaptive or select.race
        )

    def choice(self, model: str | None = None) -> Entrant:
        return self._entrants[self.best(model)]

    def best(self, model: str | None = None) -> CandidateFolds:
        return choose(self.cv_results, self._dataset, self._metric, self._select, model)

    def rounds(self) -> Iterator[list[Job]]:
        """Each round's jobs must be settled before the next is asked for."""
        cv_results, samplers = self.cv_results, self._space.samplers()
        order = list(self._space.counts)
        extra = [cv_results.baseline]
        while any(asked := [sampler.ask() for sampler in samplers]):
            entered = [
                [
                    self._enter(renamed(each, self._names), len(cv_results.splits))
                    for each in entrants
                ]
                for entrants in asked
            ]
            new = [evaluation for evaluations in entered for evaluation in evaluations]
            cv_results.evaluations += new
            cv_results.evaluations.sort(key=lambda each: order.index(each.candidate.model))
            yield from self._folds([*extra, *new])
            extra = []
            if self._space.is_adaptive:
                scores = self._signed_scores()
                for sampler, evaluations in zip(samplers, entered, strict=True):
                    sampler.tell([scores[evaluation] for evaluation in evaluations])

    def _enter(self, entrant: Entrant, folds: int) -> CandidateFolds:
        evaluation = CandidateFolds(entrant.candidate, [None] * folds)
        self._entrants[evaluation] = entrant
        return evaluation

    def _folds(self, evaluations: list[CandidateFolds]) -> Iterator[list[Job]]:
        splits, done = self.cv_results.splits, 0
        while done < len(splits):
            stop = (
                max(FOLDS_BEFORE_RACING, math.ceil(done * 1.1)) if self._select.race else math.inf
            )
            stop = int(min(stop, len(splits)))
            yield [
                Job(self._entrants[each].spec, splits[position], each, position, self._on_result)
                for position in range(done, stop)
                for each in evaluations
                if each.status == "ok"
            ]
            done = stop
            if done < len(splits):
                for loser in hopeless(
                    self.cv_results, self._dataset, self._metric, self._select, done
                ):
                    if loser.folds[-1] is None:  # one from an earlier round has run its course
                        loser.status = "dropped"

    def _signed_scores(self) -> dict[CandidateFolds, float | None]:
        scores = selection_scores(self.cv_results, self._dataset, self._metric)
        return {
            evaluation: None if value is None else self._metric.sign * value
            for evaluation, value in zip(self.cv_results.evaluations, scores, strict=True)
        }


def run_together(
    engine: Engine, validations: list[Search], on_round: Callable[[list[Job]], None]
) -> None:
    """Runs the contests round by round, side by side, so that small ones fill the workers too."""
    running = [validation.rounds() for validation in validations]
    while rounds := [(each, jobs) for each in running if (jobs := next(each, None)) is not None]:
        running = [each for each, _ in rounds]
        together = [job for _, own in rounds for job in own]
        engine.submit(together)
        engine.wait(together)
        on_round(together)
