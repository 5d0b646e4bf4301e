"""Step 2 of the protocol: every candidate on every validation fold."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from valflow.candidates.baselines import baselines_for
from valflow.config.scoring import SelectSettings
from valflow.engine.engine import Engine
from valflow.engine.requests import Failure, FitRequest, Workload
from valflow.errors import ValflowError
from valflow.metrics.metric import Metric
from valflow.results.candidate import Candidate
from valflow.results.folds import CandidateFolds, CVResults, FoldResult, Split, SplitPlan
from valflow.search.budget import Allowance
from valflow.search.search_space import SearchSpace
from valflow.stats.choice import choose, selection_scores
from valflow.stats.racing import hopeless

Round = list[tuple[CandidateFolds, int]]  # whose folds to fit, each by its place among the splits


class Search:
    """One search over one set of validation splits, from its first fit to its choice."""

    def __init__(
        self,
        space: SearchSpace,
        workload: Workload,
        splits: list[Split],
        plan: SplitPlan,
        metric: Metric,
        select: SelectSettings,
        budget: Allowance | None = None,
    ) -> None:
        self.budget = budget
        self.workload, self._dataset = workload, workload.dataset
        self._space, self._metric, self._select = space, metric, select
        self._names = {"baseline"}
        self._baselines = [
            CandidateFolds(each, [None] * len(splits))
            for each in baselines_for(self._dataset, metric)
        ]
        baseline = self._baselines[0]
        self.results = CVResults(
            splits, [], baseline, plan.pooled, space.is_adaptive, plan.validation_strategy
        )

    def best(self, model: str | None = None) -> CandidateFolds:
        return choose(self.results, self._dataset, self._metric, self._select, model)

    def rounds(self) -> Iterator[Round]:
        """Each round's folds must be in `results` before the next is asked for."""
        results, samplers = self.results, self._space.samplers()
        order = list(self._space.counts)
        extra = self._baselines
        budget = self.budget
        while not (budget and budget.is_spent) and any(
            asked := [sampler.ask() for sampler in samplers]
        ):
            entered = [[self._enter(each) for each in candidates] for candidates in asked]
            new = [each for of_model in entered for each in of_model]
            results.candidates += new
            results.candidates.sort(key=lambda each: order.index(each.candidate.model))
            for wave in budget.waves(new) if budget else [new]:
                yield from self._folds([*extra, *wave])
                extra = []
            for each in new:
                if each.status == "ok" and not all(each.folds):
                    each.status, each.folds = "skipped", [None] * len(each.folds)
            if self._space.is_adaptive:
                means = selection_scores(results, self._dataset, self._metric)
                signed = (None if mean is None else self._metric.sign * mean for mean in means)
                scores = dict(zip(results.candidates, signed, strict=True))
                for sampler, of_model in zip(samplers, entered, strict=True):
                    sampler.tell([scores[each] for each in of_model])
        if budget and budget.is_spent:
            results.untried = sum(self._space.counts.values()) - len(results.candidates)
        if len(self._baselines) > 1:
            rivals = replace(results, candidates=self._baselines)
            with contextlib.suppress(ValflowError):  # none has a score
                results.baseline = choose(rivals, self._dataset, self._metric, SelectSettings())

    def _enter(self, candidate: Candidate) -> CandidateFolds:
        """Under a name that is not yet taken."""
        name, copies = candidate.name, 1
        while name in self._names:
            copies += 1
            name = f"{candidate.name} ({copies})"
        self._names.add(name)
        return CandidateFolds(replace(candidate, name=name), [None] * len(self.results.splits))

    def _folds(self, entered: list[CandidateFolds]) -> Iterator[Round]:
        count, done = len(self.results.splits), 0
        while done < count:
            stop = count
            if self._select.race:
                stop = min(max(1, math.ceil(done * 1.1)), count)
            running = [each for each in entered if each.status == "ok"]
            yield [(each, position) for position in range(done, stop) for each in running]
            if not all(all(each.folds[done:stop]) for each in running if each.status == "ok"):
                return  # the budget has cut it short
            done = stop
            if done < count:
                losers = hopeless(self.results, self._dataset, self._metric, self._select, done)
                for loser in losers:
                    if loser.folds[-1] is None:  # one from an earlier round has run its course
                        loser.status = "dropped"


class SearchFold(NamedTuple):
    """One fold that a search has asked for."""

    search: Search
    owner: CandidateFolds
    position: int


def run_searches(
    engine: Engine, searches: list[Search], timeout: float | None
) -> Iterator[tuple[SearchFold, FoldResult | None]]:
    """Runs them round by round, side by side, so that small ones fill the workers too.

    Gives each fold as it is settled: with None if it failed, or its candidate did on another.
    """
    running = {search: search.rounds() for search in searches}
    while rounds := {s: r for s in running if (r := next(running[s], None)) is not None}:
        folds: dict[FitRequest, SearchFold] = {}
        by_owner: dict[CandidateFolds, list[FitRequest]] = defaultdict(list)
        for search, own in rounds.items():
            for owner, position in own:
                split = search.results.splits[position]
                request = FitRequest(search.workload, owner.candidate, split, timeout=timeout)
                folds[request] = SearchFold(search, owner, position)
                by_owner[owner].append(request)
        engine.submit(folds)
        until = min(each.budget.until if each.budget else math.inf for each in rounds)
        for request, outcome in engine.results(folds, until):
            _, owner, position = folds[request]
            if isinstance(outcome, Failure):
                owner.status, owner.error = outcome.status, outcome.error
                engine.cancel(by_owner[owner])
                yield from ((folds.pop(each), None) for each in by_owner[owner] if each in folds)
            else:
                owner.folds[position] = outcome.result
                yield folds.pop(request), outcome.result
        engine.cancel(folds)
