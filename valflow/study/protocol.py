"""The protocol, for one dataset."""

import contextlib
import pickle
from collections import defaultdict
from dataclasses import dataclass, field

from valflow.checks import after_fitting
from valflow.checks.leaks import accepted_sentence
from valflow.engine.engine import Engine, Job
from valflow.errors import ValflowError
from valflow.results.candidate import Entrant, baseline_for
from valflow.results.folds import CandidateFolds, Split
from valflow.results.study import StudyResult
from valflow.runtime.model import FinalModel
from valflow.search.search import Search, run_together
from valflow.stats.conclude import Tested, conclude
from valflow.study.logger import StudyLogger
from valflow.study.outcome import Study
from valflow.study.plan import StudyPlan

# Contests that run side by side. Each holds its predictions until it has chosen.
_CONTESTS_PER_WORKER = 4

Choices = dict[str | None, Entrant]  # the study's under None, and each model's own if asked for


def run_study(prepared: StudyPlan, engine: Engine, logger: StudyLogger) -> Study:
    protocol = _Protocol(prepared, engine, logger)

    # 1. The test rows were set aside in `prepared.plan`.
    # 2. Fit every candidate on every validation fold.
    # 3. Choose one. With several test splits, each makes its own choice from its own rows.
    choices_for_test = protocol.choose_within_each_test_split()
    validation = protocol.validate()
    choices = protocol.choose(validation)

    # 4. Score the choice, and the baseline, on the test rows.
    # 5. Refit it. Both run at once, and the report is written while the refit goes on.
    tests = protocol.test_jobs(choices_for_test or [choices])
    refit = protocol.refit_job(choices[None], tests)
    engine.submit([*filter(None, [refit]), *tests.unique_jobs(but=refit)])
    result = protocol.conclude(validation, list(choices), tests)
    study = logger.publish(result, validation.cv_results, tests.of(None), tests.unique_jobs())
    return logger.finish(study, protocol.final_model(refit))


@dataclass
class _Tests:
    """The fits that see test rows: a job for each test split, by whose choice it is."""

    jobs: dict[str | None, list[Job]] = field(default_factory=lambda: defaultdict(list))
    baseline: list[Job] = field(default_factory=list)
    looks: int = 0

    def of(self, model: str | None) -> list[Job]:
        return self.jobs.get(model, [])

    def unique_jobs(self, but: Job | None = None) -> list[Job]:
        every = dict.fromkeys(job for jobs in (*self.jobs.values(), self.baseline) for job in jobs)
        return [job for job in every if job is not but]


class _Protocol:
    def __init__(self, prepared: StudyPlan, engine: Engine, logger: StudyLogger) -> None:
        self.prepared, self.plan, self.engine, self.logger = (
            prepared,
            prepared.plan,
            engine,
            logger,
        )
        self.settings = prepared.settings

    def validate(self) -> Search:
        validation = self._validation(self.plan.validation, test_split=None)
        run_together(self.engine, [validation], self.logger.count_skipped)
        return validation

    def choose_within_each_test_split(self) -> list[Choices]:
        numbered, choices = list(enumerate(self.plan.inner)), []
        at_once = _CONTESTS_PER_WORKER * self.engine.pool.size
        for start in range(0, len(numbered), at_once):
            some = [self._validation(splits, n) for n, splits in numbered[start : start + at_once]]
            run_together(self.engine, some, self.logger.count_skipped)
            choices += [self.choose(validation) for validation in some]
        return choices

    def choose(self, validation: Search) -> Choices:
        choices: Choices = {None: validation.choice()}
        for model in (
            self.prepared.search_space.counts if self.settings.select.per == "model" else ()
        ):
            with contextlib.suppress(ValflowError):  # all its candidates failed, as is reported
                choices[model] = validation.choice(model)
        return choices

    def test_jobs(self, choices: list[Choices]) -> _Tests:
        tests, baseline = _Tests(), baseline_for(self.prepared.dataset)
        for number, (split, chosen) in enumerate(zip(self.plan.test, choices, strict=False)):
            entrants = dict.fromkeys(chosen.values())
            jobs = {entrant: self._final_job(entrant, split, number) for entrant in entrants}
            for model, entrant in chosen.items():
                tests.jobs[model].append(jobs[entrant])
            tests.baseline.append(self._final_job(baseline, split, number))
        if tests.jobs:
            tests.looks = self.logger.record_looks(list(tests.jobs.values()))
        return tests

    def refit_job(self, chosen: Entrant, tests: _Tests) -> Job | None:
        if self.settings.refit == "none":
            return None
        is_the_tested_one = self.settings.refit == "train" and tests.jobs
        job = tests.of(None)[0] if is_the_tested_one else self._final_job(chosen, None)
        job.keeps_model, job.uses_every_row = True, self.settings.refit == "all"
        return job

    def conclude(self, validation: Search, models: list[str | None], tests: _Tests) -> StudyResult:
        prepared = self.prepared
        self.engine.wait(tests.unique_jobs())
        _require_success([*tests.of(None), *tests.baseline], "on the test split")
        per_model = {model: _tested(tests.of(model)) for model in models if model is not None}
        result = conclude(
            prepared.dataset,
            self.plan,
            validation.cv_results,
            validation.best(),
            prepared.metrics,
            prepared.metric,
            self.settings.select,
            tested=_tested(tests.of(None)),
            baseline_tested=_tested(tests.baseline),
            per_model={
                model: tested
                for model, tested in per_model.items()
                if len(tested.folds if tested else []) == len(self.plan.test)
            },
            require=self.settings.require,
            seed=self.settings.seed,
        )
        result.test_looks, result.protocol.refit = tests.looks, self.settings.refit
        result.findings = [*prepared.findings, *after_fitting(prepared.dataset, result)]
        result.verdict += accepted_sentence(result.findings)
        return result

    def final_model(self, refit: Job | None) -> FinalModel | None:
        if refit is None:
            return None
        self.engine.wait([refit])
        _require_success([refit], "when it was refitted")
        pipeline = pickle.loads(refit.model or b"")
        inputs = self.prepared.inputs.narrowed(pipeline.features)
        return FinalModel(inputs, pipeline, self.prepared.dataset.target)

    def _validation(self, splits: list[Split], test_split: int | None) -> Search:
        prepared = self.prepared
        return Search(
            prepared.search_space,
            splits,
            self.plan.pooled,
            prepared.dataset,
            prepared.metric,
            self.settings.select,
            self.logger.listener("fold" if test_split is None else "inner_fold", test_split),
        )

    def _final_job(self, entrant: Entrant, split: Split | None, number: int | None = None) -> Job:
        return Job(
            entrant.spec,
            split or self.prepared.refit_split,
            CandidateFolds(entrant.candidate, [None]),
            on_result=self.logger.listener("test_fold", number),
            is_final=True,
        )


def _tested(jobs: list[Job]) -> Tested | None:
    folds = [fold for job in jobs for fold in job.evaluation.folds if fold is not None]
    return Tested([job.evaluation.candidate.name for job in jobs], folds) if jobs else None


def _require_success(jobs: list[Job], when: str) -> None:
    for evaluation in (job.evaluation for job in jobs if job.evaluation.status != "ok"):
        raise ValflowError(
            f"{evaluation.candidate.name} was chosen, but failed {when}. {evaluation.error}"
        )
