"""The five steps of a study."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from valflow.engine.engine import Engine
from valflow.engine.requests import Failure, FitRequest, Fitted, Output
from valflow.errors import ValflowError
from valflow.fitting.equation import equation_of
from valflow.results.candidate import Candidate, PipelineSpec
from valflow.results.explanations import Coverage
from valflow.results.folds import FoldResult, Split
from valflow.results.study import Conclusions
from valflow.runtime.predictions import PredictionInterval
from valflow.search.budget import Allowance, Budget
from valflow.search.search import Search, run_searches
from valflow.stats.conclude import Tested, conclude
from valflow.stats.conformal import coverage_of, interval_from
from valflow.stats.level import Level
from valflow.stats.pooling import Pooled
from valflow.study.explanation import Explainer
from valflow.study.kept_model import KeptModel, ModelOutput
from valflow.study.logger import StudyLogger
from valflow.study.outcome import Study
from valflow.study.plan import StudyPlan
from valflow.support.pickled import pickled

_SEARCHES_PER_WORKER = 4  # that run side by side. Each holds its predictions until it has chosen
FINAL_FIT_TIMEOUTS = 10  # the test fit and the refit have more rows, and no rival to fall back on

Choices = dict[str | None, Candidate]  # the study's under None, and each model's own if asked for
Tests = dict[str | None, list[FitRequest]]  # likewise, with a request for each test split


def run_study(plan: StudyPlan, engine: Engine, logger: StudyLogger) -> Study:
    steps = _Steps(plan, engine, logger)

    # 1. The test rows are set aside in `plan.splits`.
    steps.start_what_is_foregone()

    # 2. Fit every candidate on every validation fold.
    search = steps.validate()

    # 3. Choose one. With several test splits, each takes steps 2 and 3 on its own training rows.
    choices = steps.choose(search)
    choices_for_test = steps.choose_within_each_test_split(search)

    # 4. Score the choice, and the baseline, on the test rows. The refit starts alongside.
    tests = steps.test_requests(choices_for_test or [choices])
    baseline_tests = steps.baseline_requests(search)
    looks = logger.record_looks(list(tests.values()))
    refit = steps.refit_request(choices[None], tests)
    tested = steps.test([*tests.values(), baseline_tests], refit)
    conclusions = steps.conclude(search, list(choices), tests, baseline_tests, looks)
    conclusions = steps.explain(steps.cover(conclusions, tests), search)
    logger.publish(conclusions, search.results, tests.get(None, []), tested)

    # 5. Refit it on all the rows.
    return logger.finish(steps.final_model(refit))


class _Steps:
    def __init__(self, plan: StudyPlan, engine: Engine, logger: StudyLogger) -> None:
        self.plan, self.engine, self.logger = plan, engine, logger
        self.settings, self.splits = plan.settings, plan.splits
        self.outcomes: dict[FitRequest, Fitted | Failure] = {}  # of the test fits and the refit
        self.requests: dict[tuple[PipelineSpec, Split, bool], FitRequest] = {}  # likewise
        self.started: set[FitRequest] = set()
        self.kept = KeptModel()
        # The study's own, then that of each test split's search.
        self.intervals: list[PredictionInterval] = []

    def start_what_is_foregone(self) -> None:
        """With one candidate there is no choice for the test fits and the refit to wait for."""
        if (
            only := self.plan.search_space.only_candidate
        ) and not self.settings.prediction_interval:
            tests = self.test_requests([{None: only}] * len(self.splits.test))
            self._start([self.refit_request(only, tests), *tests.get(None, [])])

    def choose_within_each_test_split(self, like: Search) -> list[Choices]:
        numbered = list(enumerate(self.splits.inner))
        choices: list[Choices] = []
        at_once = _SEARCHES_PER_WORKER * self.engine.pool.size
        for start in range(0, len(numbered), at_once):
            splits: dict[int | None, list[Split]] = dict(numbered[start : start + at_once])
            choices += map(
                self.choose, self._search(splits, like.budget.replay if like.budget else None)
            )
        return choices

    def validate(self) -> Search:
        budget = None
        if seconds := self.plan.budget:
            share = seconds / (1 + len(self.splits.inner))
            budget = partial(Budget, share, self.engine.pool.size, self.settings.seed)
        return self._search({None: self.splits.validation}, budget)[0]

    def choose(self, search: Search) -> Choices:
        best = search.best()
        choices: Choices = {None: best.candidate}
        if level := self.settings.prediction_interval:
            validated = Pooled(Level(self.plan.dataset, search.results.splits), best.folds)
            transform = best.candidate.spec.target_transform
            self.intervals.append(interval_from(validated, level, transform))
        for model in self.plan.search_space.counts if self.settings.select.per == "model" else ():
            with contextlib.suppress(ValflowError):  # all its candidates failed, as is reported
                choices[model] = search.best(model).candidate
        return choices

    def test_requests(self, choices: list[Choices]) -> Tests:
        tests: Tests = {}
        for split, chosen in zip(self.splits.test, choices, strict=False):
            kept = chosen[None] if self.settings.refit == "train" else None
            requests = {each: self._request(each, split, each is kept) for each in chosen.values()}
            for model, candidate in chosen.items():
                tests.setdefault(model, []).append(requests[candidate])
        return tests

    def baseline_requests(self, search: Search) -> list[FitRequest]:
        return [self._request(search.results.baseline.candidate, each) for each in self.splits.test]

    def refit_request(self, chosen: Candidate, tests: Tests) -> FitRequest | None:
        if self.settings.refit == "none":
            return None
        if self.settings.refit == "train" and tests:
            return tests[None][0]
        return self._request(chosen, self.plan.refit_split, is_kept=True)

    def test(
        self, procedures: list[list[FitRequest]], refit: FitRequest | None
    ) -> dict[FitRequest, FoldResult]:
        requests = dict.fromkeys(each for procedure in procedures for each in procedure)
        numbers = {split: number for number, split in enumerate(self.splits.test)}
        self._start([refit, *requests])
        for request, outcome in self.engine.results(requests):
            self.outcomes[request] = outcome
            if isinstance(outcome, Fitted) and outcome.result:
                number = numbers[request.split]
                self.logger.test_fold(request.candidate, number, request.split, outcome.result)
        for request, interval in zip(
            procedures[0], self.intervals[1:] or self.intervals, strict=False
        ):
            if result := self._result(request):
                bounded = replace(result, predictions=interval(result.predictions))
                self.outcomes[request] = replace(self._fitted(request, ""), result=bounded)
        return {each: result for each in requests if (result := self._result(each))}

    def conclude(
        self,
        search: Search,
        models: list[str | None],
        tests: Tests,
        baseline_tests: list[FitRequest],
        looks: int,
    ) -> Conclusions:
        for request in (*tests.get(None, []), *baseline_tests):
            self._fitted(request, "on the test split")
        per_model = {model: self._tested(tests.get(model, [])) for model in filter(None, models)}
        return conclude(
            self.plan.dataset,
            self.splits,
            search.results,
            search.best(),
            self.plan.metrics,
            self.plan.metric,
            self.settings.select,
            tested=self._tested(tests.get(None, [])),
            baseline_tested=self._tested(baseline_tests),
            per_model={
                model: tested
                for model, tested in per_model.items()
                if len(tested.folds if tested else []) == len(self.splits.test)
            },
            require=self.settings.require,
            seed=self.settings.seed,
            refit=self.settings.refit,
            test_looks=looks,
        )

    def cover(self, conclusions: Conclusions, tests: Tests) -> Conclusions:
        """Adds the prediction interval, and how it fared on the test rows."""
        if (level := self.settings.prediction_interval) is None:
            return conclusions
        own = self.intervals[0]
        coverage = Coverage(level=level, margin=own.margin, transform=own.transform)
        if tested := self._tested(tests.get(None, [])):
            scored = Pooled(Level(self.plan.dataset, self.splits.test), tested.folds)
            coverage = coverage_of(coverage, scored, self.settings.seed)
        return conclusions.model_copy(update={"prediction_interval": coverage})

    def explain(self, conclusions: Conclusions, search: Search) -> Conclusions:
        if not self.settings.explain:
            return conclusions
        self.logger.announce("explaining the choice")
        explainer = Explainer(self.plan, search.best())
        self.engine.submit(explainer.requests)
        return explainer.added_to(conclusions, dict(self.engine.results(explainer.requests)))

    def final_model(self, refit: FitRequest | None) -> KeptModel | None:
        if refit is None:
            return None
        self.outcomes.update(self.engine.results([refit]))
        self.kept.receive(*self._fitted(refit, "when it was refitted").outputs)
        return self.kept

    def _search(
        self, by_test_split: dict[int | None, list[Split]], budget: Callable[[], Allowance] | None
    ) -> list[Search]:
        plan, select = self.plan, self.settings.select
        search = partial(Search, plan.search_space, plan.workload)
        numbers = {
            search(own, self.splits, plan.metric, select, budget and budget()): number
            for number, own in by_test_split.items()
        }
        for fold, result in run_searches(self.engine, list(numbers), plan.timeout):
            split, test_split = fold.search.results.splits[fold.position], numbers[fold.search]
            self.logger.fold(fold.owner.candidate, fold.position, split, result, test_split)
        return list(numbers)

    def _request(self, candidate: Candidate, split: Split, is_kept: bool = False) -> FitRequest:
        """The same request each time that it is asked for."""
        plan = self.plan
        outputs: list[Output] = []
        if is_kept:
            path = self.kept.path if self.engine.pool.is_local else None
            interval = next(iter(self.intervals), None)
            outputs = [
                ModelOutput(pickled(plan.inputs), plan.dataset.target, path, interval),
                equation_of,
            ]
        request = FitRequest(
            plan.workload,
            candidate,
            split,
            outputs=tuple(outputs),
            timeout=plan.timeout and plan.timeout * FINAL_FIT_TIMEOUTS,
            uses_every_row=is_kept and self.settings.refit == "all",
        )
        return self.requests.setdefault((candidate.spec, split, is_kept), request)

    def _start(self, requests: list[FitRequest | None]) -> None:
        new = [each for each in dict.fromkeys(requests) if each and each not in self.started]
        self.started.update(new)
        self.engine.submit(new)

    def _fitted(self, request: FitRequest, when: str) -> Fitted:
        if isinstance(outcome := self.outcomes[request], Failure):
            name = request.candidate.name
            raise ValflowError(f"{name} was chosen, but failed {when}. {outcome.error}")
        return outcome

    def _result(self, request: FitRequest) -> FoldResult | None:
        outcome = self.outcomes[request]
        return outcome.result if isinstance(outcome, Fitted) else None

    def _tested(self, requests: list[FitRequest]) -> Tested | None:
        folds = list(filter(None, map(self._result, requests)))
        return Tested([each.candidate.name for each in requests], folds) if requests else None
