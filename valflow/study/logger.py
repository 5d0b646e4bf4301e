"""Tells the progress bar and MLflow what a study does, as it does it."""

import platform
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from valflow import __version__
from valflow.config.config import Config
from valflow.data.sketch import overlaps, sketch_of
from valflow.engine.engine import Job
from valflow.engine.fingerprints import Fingerprints
from valflow.report.html.page import render_report
from valflow.report.tables import (
    HeldOut,
    artifacts_of,
    folds_table,
    predictions_table,
    splits_table,
)
from valflow.report.terminal.progress import Progress
from valflow.results.folds import CVResults, FoldResult
from valflow.results.looks import Look
from valflow.results.study import Fits, Ranking, StudyResult
from valflow.runtime.model import FinalModel
from valflow.serving.pack import pack
from valflow.study.outcome import Study
from valflow.study.plan import StudyPlan
from valflow.support.code import valflow_source_key
from valflow.support.pickled import digest, pickled
from valflow.tracking.events import FoldKind
from valflow.tracking.redaction import Redactor
from valflow.tracking.tracker import StudyStart, Tracker


class StudyLogger:
    def __init__(
        self,
        config: Config,
        prepared: StudyPlan,
        fingerprints: Fingerprints,
        tracker: Tracker,
        progress: Progress,
    ) -> None:
        self._config, self._prepared = config, prepared
        self._fingerprints, self._progress = fingerprints, progress
        self._fits = Fits()
        self._warnings: Counter[str] = Counter()
        self._config_text = config.text()
        packages = {
            "scikit-learn" if k == "sklearn" else k: v for k, v in prepared.code.versions.items()
        }
        self._versions = {"valflow": __version__, "python": platform.python_version(), **packages}
        self._log = tracker.start_study(self._start())
        progress.start(prepared.dataset.name, prepared.fits)

    def listener(self, kind: FoldKind, test_split: int | None) -> Callable[[Job, FoldResult], None]:
        def on_result(job: Job, result: FoldResult) -> None:
            candidate = job.evaluation.candidate
            number = job.position if kind != "test_fold" else test_split or 0
            self._log.fold(candidate, number, job.split, result, kind, test_split)
            if candidate.key != "baseline":
                self._warnings.update(f"{candidate.model}: {each}" for each in result.warnings)
                if kind != "test_fold":
                    self._fits.reused += result.reused
                    self._fits.done += not result.reused
                    self._progress.advance(is_reused=result.reused)

        return on_result

    def count_skipped(self, jobs: list[Job]) -> None:
        self._progress.skip(sum(not job.is_done for job in jobs))

    def record_looks(self, procedures: list[list[Job]]) -> int:
        """Each procedure is a job for every test split. Returns the looks at those rows so far."""
        self._progress.announce("testing the choice")
        dataset, keys = self._prepared.dataset, self._fingerprints
        scored = [job.split.scored.astype("int64") for job in procedures[0]]
        rows = np.unique(np.concatenate(scored))
        pipelines = sorted(
            {digest(*(keys.pipeline(job.spec) for job in jobs)) for jobs in procedures}
        )
        look = Look(
            target=digest(dataset.target),
            data=keys.target,
            test_rows=digest(*(each.data.cast("B") for each in scored)),
            procedure=" ".join(pipelines),
            sketch=sketch_of(dataset, rows, keys.target),
        )
        shared = (
            each.ids
            for each in self._log.looks(look)
            if each.sketch is None or overlaps(each.sketch, dataset, rows, keys.target)
        )
        return len(frozenset().union(*shared))

    def publish(
        self, result: StudyResult, cv_results: CVResults, tested: list[Job], all_tested: list[Job]
    ) -> Study:
        """Logs the summary, the tables and the report. `tested` are the choice's own test fits."""
        self._progress.announce("refitting and logging")
        dataset = self._prepared.dataset
        result.fits, result.versions = self._fits, self._versions
        result.warnings = dict(self._warnings.most_common())
        self._log.summarise(result, [each.candidate for each in cv_results.evaluations])

        chosen = next(
            each for each in cv_results.evaluations if each.candidate.name == result.chosen
        )
        held_out: list[HeldOut] = [
            ("val", number, split, fold.predictions)
            for number, (split, fold) in enumerate(
                zip(cv_results.splits, chosen.folds, strict=True)
            )
            if fold
        ]
        held_out += [
            ("test", number, job.split, fold.predictions)
            for number, job in enumerate(tested)
            if (fold := job.evaluation.folds[0])
        ]
        test_rows = [
            (job.evaluation.candidate.name, job.split, fold)
            for job in all_tested
            if (fold := job.evaluation.folds[0])
        ]
        # Before the report and the terminal cut or escape anything.
        result = Redactor(self._config.secrets).result(result)
        predictions = predictions_table(replace(dataset, target=result.target), held_out)
        study = Study(result, folds_table(cv_results, test_rows), predictions)
        splits = splits_table(dataset, self._prepared.plan)
        files = artifacts_of(study.folds, study.predictions, splits)
        self._log.artifacts(files | self._report(study))
        return study

    def add_ranking(self, study: Study, ranking: Ranking) -> None:
        """The ranks over datasets are known only once every study has finished."""
        files = {"ranking.json": ranking.model_dump_json().encode()}
        self._log.artifacts(files | self._report(study, ranking))

    def finish(self, study: Study, model: FinalModel | None) -> Study:
        """Logs the final model, registers it if it meets `require`, and closes the run."""
        result, tracking = study.result, self._config.settings.tracking
        if model is not None:
            study.model = model
            example = self._prepared.dataset.frame.head()
            result.model_uri = self._log.model(pack(model, example, self._prepared.code.files))
            if tracking.register_as and not result.unmet:
                name = tracking.register_as.replace("{dataset}", self._prepared.dataset.name)
                result.registered = self._log.register(name, tracking.alias)
        self._log.finish(result)
        self._progress.close()
        return study

    def _report(self, study: Study, ranking: Ranking | None = None) -> dict[str, bytes]:
        name = self._config.shown("name") or self._config.settings.name
        page = render_report(name, study.result, study.predictions, self._config_text, ranking)
        return {"report.html": page.encode()}

    def _start(self) -> StudyStart:
        prepared, config = self._prepared, self._config
        dataset, settings = prepared.dataset, prepared.settings
        # What decides the results. How and where they are computed may change between attempts.
        fingerprint = digest(
            config.text(without=("execution",)),
            config.from_environment(),
            dataset.name,
            dataset.digest,
            pickled(prepared.inputs).key,
            prepared.workload.metrics.key,
            [each.spec.key for each in prepared.search_space.known],
            prepared.code.key,
            self._versions,
            valflow_source_key(),
        )
        return StudyStart(
            dataset=dataset.name,
            task=dataset.task,
            rows=len(dataset),
            digest=dataset.digest,
            source=config.shown("datasets", dataset.name, "path") or "DataFrame",
            config_yaml=self._config_text,
            fingerprint=fingerprint,
            metric=prepared.metric.name,
            direction=prepared.metric.direction,
            protocol=prepared.plan.description,
            params={
                "target": ", ".join(dataset.target),
                "seed": settings.seed,
                "rule": settings.select.rule,
                "refit": settings.refit,
                **dataset.roles,
            },
            versions=self._versions,
            folder=config.folder,
        )
