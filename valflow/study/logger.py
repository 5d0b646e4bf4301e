"""Tells the progress bar and MLflow what a study does, as it does it."""

import platform
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from valflow import __version__
from valflow.candidates.step_names import steps_in_words
from valflow.checks import after_fitting
from valflow.checks.leaks import accepted_sentence
from valflow.config.config import Config
from valflow.data.drift import SUMMARIES, summarise
from valflow.data.periods import Timeline
from valflow.data.row_keys import RowKeys
from valflow.data.sketch import overlaps, sketch_of
from valflow.engine.requests import FitRequest
from valflow.report import tables
from valflow.report.held_out_table import HeldOut, predictions_table
from valflow.report.html.page import render_report
from valflow.report.methods import methods, texts_of
from valflow.report.terminal.progress import Progress
from valflow.results.candidate import Candidate
from valflow.results.folds import CVResults, FoldResult, Split
from valflow.results.study import Conclusions, FinalFit, Fits, Ranking, StudyResult
from valflow.serving.folder import SUMMARY
from valflow.serving.pack import pack
from valflow.splits.hashed import hashed_column
from valflow.stats.lead import guess_of
from valflow.study.kept_model import KeptModel
from valflow.study.outcome import Study
from valflow.study.plan import StudyPlan
from valflow.study.promotion import Challenge
from valflow.support.code import valflow_source_key
from valflow.support.digests import digest
from valflow.support.pickled import pickled
from valflow.tracking.messages import FoldKind, Look, StudyStart
from valflow.tracking.redaction import Redactor
from valflow.tracking.tracker import Tracker


class StudyLogger:
    """Logs one study to MLflow and the progress bar, and puts its result together."""

    def __init__(
        self, config: Config, plan: StudyPlan, tracker: Tracker, progress: Progress
    ) -> None:
        self._config, self._plan, self._progress = config, plan, progress
        self._fits: Counter[str] = Counter()
        self._warnings: Counter[str] = Counter()
        self._config_text = config.text()
        packages = {
            "scikit-learn" if k == "sklearn" else k: v for k, v in plan.code.versions.items()
        }
        self._versions = {"valflow": __version__, "python": platform.python_version(), **packages}
        self._store_uri = tracker.resolved_uri
        self._tracked = tracker.start_study(self._start())
        progress.start(plan.dataset.name, plan.fits)

    def fold(
        self,
        candidate: Candidate,
        number: int,
        split: Split,
        result: FoldResult | None,
        test_split: int | None,
    ) -> None:
        """A validation fold, inside `test_split` if that is given. None if it was not fitted."""
        if candidate.is_baseline:
            return
        if result is None:
            self._progress.skip(1)
            return
        kind: FoldKind = "fold" if test_split is None else "inner_fold"
        self._tracked.fold(candidate, number, split, result, kind, test_split)
        self._warnings.update(f"{candidate.model}: {each}" for each in result.warnings)
        self._fits["reused" if result.reused else "done"] += 1
        self._progress.advance(is_reused=result.reused)

    def test_fold(
        self, candidate: Candidate, number: int, split: Split, result: FoldResult
    ) -> None:
        if not candidate.is_baseline:
            self._tracked.fold(candidate, number, split, result, "test_fold", number)
            self._warnings.update(f"{candidate.model}: {each}" for each in result.warnings)

    def announce(self, stage: str) -> None:
        self._progress.announce(stage)

    def record_looks(self, procedures: list[list[FitRequest]]) -> int:
        """Records this use of the test rows, and returns how many distinct uses they have had."""
        if not procedures:
            return 0
        self._progress.announce("testing the choice")
        dataset, keys = self._plan.dataset, self._plan.workload.fingerprints
        scored = [each.split.scored.astype("int64") for each in procedures[0]]
        rows = np.unique(np.concatenate(scored))
        pipelines = {
            digest(*(keys.pipeline(each.candidate.spec) for each in own)) for own in procedures
        }
        look = Look(
            target=digest(dataset.target),
            data=keys.target,
            test_rows=digest(*(each.data.cast("B") for each in scored)),
            procedure=" ".join(sorted(pipelines)),
            sketch=sketch_of(dataset, rows, keys.target),
        )
        shared = (
            each.ids
            for each in self._tracked.looks(look)
            if each.sketch is None or overlaps(each.sketch, dataset, rows, keys.target)
        )
        return len(frozenset().union(*shared))

    def publish(
        self,
        conclusions: Conclusions,
        cv_results: CVResults,
        chosen_tests: list[FitRequest],
        tested: dict[FitRequest, FoldResult],
    ) -> None:
        """Logs the summary and the tables, which need not wait for the refit."""
        self._progress.announce("refitting and logging")
        self._conclusions = conclusions
        self._findings = [*self._plan.findings, *after_fitting(conclusions)]
        candidates = [each.candidate for each in cv_results.candidates]
        self._run_ids = self._tracked.run_ids(candidates)
        chosen = [each.name for each in candidates].index(conclusions.chosen)
        self._chosen = candidates[chosen]
        result = self._result()
        self._tracked.summarise(result)

        folds = zip(cv_results.splits, cv_results.candidates[chosen].folds, strict=True)
        held_out: list[HeldOut] = [
            ("val", number, split, fold.predictions)
            for number, (split, fold) in enumerate(folds)
            if fold
        ]
        held_out += [
            ("test", number, each.split, tested[each].predictions)
            for number, each in enumerate(chosen_tests)
        ]
        test_rows = [(each.candidate.name, each.split, fold) for each, fold in tested.items()]
        dataset = self._plan.dataset
        self._predictions = predictions_table(replace(dataset, target=result.target), held_out)
        self._folds = tables.folds_table(cv_results, test_rows)
        files = tables.artifacts_of(
            self._folds, self._predictions, tables.splits_table(dataset, self._plan.splits)
        )
        self._tracked.artifacts(files)

        self._held_out = [tested[each] for each in chosen_tests] or cv_results.candidates[
            chosen
        ].folds

    def finish(self, model: KeptModel | None) -> Study:
        """Logs the final model, registers it if it meets `require`, and closes the run."""
        result = self._result() if model is None else self._with_model(model)
        self._tracked.artifacts(self._report(result) | texts_of(result))
        self._tracked.finish(result)
        self._progress.close()
        return Study(result, self._folds, self._predictions, model)

    def _with_model(self, model: KeptModel) -> StudyResult:
        plan, tracking = self._plan, self._config.settings.tracking
        dataset, features, rows = plan.dataset, model.pickled.features, plan.refit_split.pool
        package = pack(model.pickled, plan.code.files)
        package.files[SUMMARY] = SUMMARIES.dump_json(summarise(dataset, features, rows))
        known: dict[str, Any] = {"final": self._final_fit(model)}
        result = self._result(**known)
        known["model_uri"] = self._tracked.model(package, result)
        model.stored_as = known["model_uri"], self._store_uri
        keys = RowKeys.of(
            dataset, features, rows, plan.raw, hashed_column(dataset, plan.settings.split)
        )
        self._tracked.artifacts({"rows.parquet": keys.to_parquet()})
        if (name := tracking.model_name(dataset.name)) and not result.unmet:
            version = self._tracked.register(name)
            known["registered"] = f"models:/{name}/{version}"
            if tracking.alias:
                challenge = Challenge(plan, result, self._held_out)
                known["promotion"] = challenge.settle(self._tracked, name, version, tracking)
        return self._result(**known)

    def add_ranking(self, study: Study, ranking: Ranking) -> None:
        """The ranks over datasets are known only once every study has finished."""
        files = {"ranking.json": ranking.model_dump_json().encode()}
        self._tracked.artifacts(files | self._report(study.result, ranking))

    def _result(self, **of_model: Any) -> StudyResult:
        """Free of secrets, before the report and the terminal cut or escape anything."""
        settings = self._plan.settings
        result = StudyResult.of(
            self._conclusions,
            self._run_ids,
            verdict=self._conclusions.verdict + accepted_sentence(self._findings),
            findings=self._findings,
            fits=Fits(**self._fits),
            warnings=dict(self._warnings.most_common()),
            versions=self._versions,
            steps=steps_in_words(self._chosen.spec),
            settings=self._chosen.fixed,
            named_metrics=None if settings.metrics else [self._plan.metric.name, *settings.require],
            **of_model,
        )
        result = result.model_copy(update={"methods": methods(result)})
        return Redactor(self._config.secrets).result(result)

    def _final_fit(self, model: KeptModel) -> FinalFit:
        rows, times = self._plan.refit_split.pool, self._plan.dataset.times
        return FinalFit(
            rows=len(rows),
            guess=guess_of(self._plan.dataset, rows),
            period=None if times is None else Timeline(times).period(rows),
            threshold=model.pickled.threshold,
            equation=model.equation,
        )

    def _report(self, result: StudyResult, ranking: Ranking | None = None) -> dict[str, bytes]:
        name = self._config.shown("name") or self._config.settings.name
        page = render_report(name, result, self._predictions, self._config_text, ranking)
        return {"report.html": page.encode()}

    def _start(self) -> StudyStart:
        plan, config = self._plan, self._config
        dataset, settings = plan.dataset, plan.settings
        # What decides the results. How and where they are computed may change between attempts.
        fingerprint = digest(
            config.text(without=("execution",)),
            config.from_environment(),
            dataset.name,
            dataset.digest,
            pickled(plan.inputs).key,
            plan.workload.metrics.key,
            [each.spec.key for each in plan.search_space.known],
            plan.code.key,
            self._versions,
            valflow_source_key(),
        )
        return StudyStart(
            dataset=dataset.name,
            task=dataset.task,
            rows=len(dataset),
            digest=dataset.digest,
            source=config.shown("datasets", dataset.name, "path")
            or ("SQL query" if settings.dataset.sql else "DataFrame"),
            config_yaml=self._config_text,
            fingerprint=fingerprint,
            metric=plan.metric.name,
            direction=plan.metric.direction,
            protocol=plan.splits.description,
            params={
                "target": ", ".join(dataset.target),
                "seed": settings.seed,
                "rule": settings.select.rule,
                "refit": settings.refit,
                **dataset.roles,
            },
            versions=self._versions,
            folder=config.folder,
            has_budget=plan.budget is not None,
            model_name=config.settings.tracking.model_name(dataset.name),
        )
