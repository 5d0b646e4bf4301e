"""Turns one study's events into runs. Any method can be run again after a failure."""

import json
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModel, ViewType

from valflow.errors import ValflowError
from valflow.results.study import Promotion, RunIds, StudyResult
from valflow.serving.folder import ModelPackage
from valflow.support.digests import short_digest
from valflow.tracking.internals.views import folds_view, leaderboard_view, studies_view
from valflow.tracking.messages import (
    FoldEvent,
    Holder,
    Look,
    Looks,
    StudyCommands,
    StudyStart,
    WriterSettings,
)
from valflow.tracking.store.project import PROJECT_TAG, mark_project
from valflow.tracking.store.store import Store
from valflow.tracking.writer import attempts, final_model, front_page, layout, ledger, registry
from valflow.tracking.writer.descriptions import (
    candidate_description,
    model_description,
    study_description,
)
from valflow.tracking.writer.places import places
from valflow.tracking.writer.run_record import RunRecord
from valflow.tracking.writer.runs import KEY_TAG, Runs
from valflow.tracking.writer.study_names import MISSED, NUMBER_TAG, SERIES_TAG, name_after

STUDY, BASELINE = "study", "baseline"


class StudyWriter(StudyCommands):
    """Writes one study's runs, artifacts and model."""

    def __init__(
        self,
        store: Store,
        settings: WriterSettings,
        start: StudyStart,
        time: int,
        stop: threading.Event,
        say: Callable[[str], None],
    ) -> None:
        self._store, self._settings, self._start, self._time = store, settings, start, time
        self._client, self._stop = store.client, stop
        if start.model_name:
            registry.require_usable(store, start.model_name)
        self._main = store.experiment(settings.experiment)
        self._folds = (
            store.experiment(f"{settings.experiment}-folds") if settings.fold_runs else None
        )
        self._tags = {"valflow.dataset": start.dataset, **layout.user_tag()}
        self._fold_keys: dict[str, dict[int, str]] = defaultdict(dict)
        self._model: LoggedModel | None = None
        self._opened: dict[str, dict[str, str]] = {}  # each candidate's params
        self.backlog: list[FoldEvent] = []
        earlier = self._attempts(running=False) if settings.resume else []
        # Not one whose files stayed behind when its database was copied.
        earlier = [
            run for run in earlier if run.info.artifact_uri.startswith(self._main.artifact_location)
        ]
        if earlier and _is_settled(earlier[0], start):
            earlier = []
        token = _token_of(earlier[0]) if earlier else uuid.uuid4().hex[:16]
        self._runs = self._runs_of(token, say)
        self._name, self._number = self._name_among(earlier)
        self._is_taken_over = False
        self._lock = attempts.lock_study(token, stop, say)
        if earlier:
            try:
                self._runs.recall()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        attempts.unlock(self._lock)

    def begin(self) -> None:
        start = self._start
        tags = self._tags | layout.study_tags(start) | attempts.process_tag(self._settings.driver)
        tags |= {"valflow.kind": STUDY, NUMBER_TAG: str(self._number)}
        tags[PROJECT_TAG] = mark_project(self._settings.folder)
        tags[SERIES_TAG] = short_digest(start.dataset)
        params = layout.study_params(start)
        self._add(
            STUDY, name=self._name, status="RUNNING", params=params, tags=tags, start=self._time
        )
        self._run_id = self._tags["valflow.study"] = self._runs.ids[STUDY]
        self._add(STUDY, tags=self._tags)
        self._artifact_uri = self._client.get_run(self._run_id).info.artifact_uri
        self._client.log_inputs(self._run_id, [_dataset_input(start)])
        self.artifacts({"config.yaml": start.config_yaml.encode("utf-8")})
        for attempt in self._attempts(running=True):
            if attempt.info.run_id != self._run_id and attempts.is_dead(attempt):
                self._runs_of(_token_of(attempt)).close_running("KILLED")

    def fold(self, event: FoldEvent) -> None:
        self.backlog.append(event)

    def write_folds(self) -> None:
        """Writes one batch from the backlog."""
        self._require_ownership()
        events = self.backlog[: self._runs.batch_size]
        self._open_candidates([each.params for each in events if each.kind == "fold"])
        self._runs.write({each.key: each for each in map(self._fold_record, events)}.values())
        del self.backlog[: len(events)]

    def looks(self, look: Look) -> list[Looks]:
        self._add(STUDY, tags=ledger.tags_for(look, self._runs.tags_of(STUDY)))
        return ledger.looks_like(self._client, look, self._start.digest)

    def run_ids(self, candidates: list[dict[str, str]]) -> RunIds:
        self._open_candidates(candidates)
        self._runs.write([self._child(BASELINE, BASELINE, BASELINE, {"model": BASELINE})])
        ids = self._runs.ids
        own = [ids[_key_of(each["candidate"])] for each in candidates]
        return RunIds(self._run_id, ids[BASELINE], own)

    def summarise(self, result: StudyResult) -> None:
        records, by_name = (
            [
                self._record(
                    STUDY,
                    metrics=layout.study_metrics(result) | layout.explanation_metrics(result),
                    series=layout.explanation_series(result),
                )
            ],
            places(result),
        )
        scored: list[tuple[str, Any, str, dict[str, str]]] = [(BASELINE, result.baseline, "ok", {})]
        for each in result.candidates:
            scored.append(
                (_key_of(each.name), each, each.status, layout.candidate_tags(result, each))
            )
        for key, each, status, tags in scored:
            place, marks = by_name[each.name]
            record = self._record(
                key,
                status=layout.RUN_STATUS[status],
                tags=tags | marks,
                metrics=layout.summary_metrics(result, each) | place,
                series=layout.summary_series(each),
            )
            records.append(record)
        self._runs.write(records)
        for record in records[1:]:
            self._runs.drop_tags(record, layout.PASSING_TAGS)
        self._summary_time = records[0].time

    def artifacts(self, files: dict[str, bytes]) -> None:
        self._store.log_files(self._artifact_uri, files)

    def reserve_model(self, result: StudyResult) -> str:
        self._require_ownership()
        self._result, chosen = result, result.chosen_candidate
        if not self._store.has_logged_models:
            folder, _ = final_model.artifact_folder(self._client, self._run_id, chosen.name)
            self._source = f"{self._artifact_uri}/{folder}"
            return f"runs:/{self._run_id}/{folder}"
        name = f"{self._start.dataset}-{self._number}-{chosen.model}"
        params = self._opened[_key_of(chosen.name)] | {"dataset": result.dataset}
        if result.final:
            params["training_rows"] = str(result.final.rows)
        tags = self._tags | {final_model.CANDIDATE_TAG: chosen.name}
        self._model = final_model.reserve(
            self._client, self._main.experiment_id, self._run_id, name, params, tags
        )
        self._source = f"models:/{self._model.model_id}"
        return self._source

    def store_model(self, package: ModelPackage) -> None:
        self._model_description = model_description(self._result, package.inputs)
        if self._model is None:
            final_model.save_as_artifact(self._store, self._run_id, self._result.chosen, package)
            return
        final_model.save(self._store, self._model, package)
        final_model.describe(
            *(self._client, self._model, self._model_description),
            scores=layout.estimate_metrics(self._result),
            dataset=_dataset_input(self._start).dataset,
            time=self._summary_time,
        )

    def register(self, name: str) -> int:
        description, tags = self._model_description, layout.version_tags(self._result)
        return registry.register(self._client, name, self._run_id, self._source, description, tags)

    def holder(self, name: str, alias: str, folder: Path) -> Holder | None:
        return registry.holder_of(self._store, name, alias, folder)

    def settle(self, name: str, promotion: Promotion) -> bool:
        return registry.settle(self._client, name, promotion)

    def finish(self, result: StudyResult) -> None:
        while self.backlog:
            self.write_folds()
        self.artifacts({"result.json": result.model_dump_json().encode()})
        experiment_ids = self._main.experiment_id, self._folds and self._folds.experiment_id
        self._write_views(result)
        front_page.tidy(self._client, *experiment_ids)
        fold_ids = {each.name: self._fold_ids(each.name) for each in result.candidates}
        notes = {
            _key_of(each.name): candidate_description(
                result, each, *experiment_ids, fold_ids[each.name]
            )
            for each in result.candidates
        }
        self._runs.write(
            self._record(key, tags={layout.DESCRIPTION_TAG: note}) for key, note in notes.items()
        )
        tags = layout.conclusion_tags(result)
        tags[layout.DESCRIPTION_TAG] = study_description(result, *experiment_ids, fold_ids)
        params, metrics = {"chosen": result.chosen}, layout.study_metrics(result)
        record = self._record(STUDY, status="FINISHED", params=params, tags=tags, metrics=metrics)
        self._runs.drop_tags(record, layout.PASSING_TAGS)
        self._runs.write([record])
        if self._runs.was_disturbed or self._runs.has_running:
            self._runs.close_running("KILLED")

    def abandon(self, status: str, error: str | None) -> None:
        """The study goes first: time may run out before its candidates are closed."""
        if self._is_taken_over:
            return
        if STUDY in self._runs.ids:
            self._add(STUDY, status=status, tags={layout.ERROR_TAG: error} if error else {})
        self._runs.close_running(status)

    def _attempts(self, running: bool) -> list[Any]:
        main = self._main.experiment_id
        return attempts.attempts(self._client, main, self._start.fingerprint, running)

    def _name_among(self, earlier: list[Any]) -> tuple[str, int]:
        if earlier:
            name = earlier[0].info.run_name.removesuffix(MISSED)
            return name, int(earlier[0].data.tags.get(NUMBER_TAG, 1))
        wanted = f"tags.`{SERIES_TAG}` = '{short_digest(self._start.dataset)}'"
        last = self._client.search_runs([self._main.experiment_id], wanted, ViewType.ALL, 10)
        return name_after(last, self._start, layout.study_params(self._start))

    def _write_views(self, result: StudyResult) -> None:
        name = self._name + (MISSED if result.unmet else "")
        if result.unmet:
            self._client.update_run(self._run_id, name=name)
        tags = self._client.get_experiment(self._main.experiment_id).tags
        self._store.set_tags(
            self._main, studies_view(result, tags) | leaderboard_view(result, name)
        )
        if self._folds:
            self._store.set_tags(self._folds, folds_view(result, name))

    def _require_ownership(self) -> None:
        """The lock holds on one machine. Between machines, the latest to resume wins."""
        owner = self._client.get_run(self._run_id).data.tags.get(attempts.PROCESS_TAG)
        if owner != self._runs.tags_of(STUDY)[attempts.PROCESS_TAG]:
            self._is_taken_over = True
            self.backlog.clear()
            raise ValflowError("Another machine has resumed this study, and goes on with it.")

    def _runs_of(self, token: str, say: Callable[[str], None] = lambda text: None) -> Runs:
        experiment_ids = [each.experiment_id for each in (self._main, self._folds) if each]
        return Runs(self._store, token, experiment_ids, self._stop, say)

    def _record(self, key: str, **fields: Any) -> RunRecord:
        return RunRecord(key, self._main.experiment_id, **fields)

    def _add(self, key: str, **fields: Any) -> None:
        self._runs.write([self._record(key, **fields)])

    def _child(self, key: str, kind: str, name: str, params: dict[str, str]) -> RunRecord:
        tags = self._tags | {"valflow.kind": kind, "mlflow.parentRunId": self._run_id}
        return self._record(key, name=name, status="RUNNING", params=params, tags=tags)

    def _open_candidates(self, candidates: list[dict[str, str]]) -> None:
        by_key = {
            _key_of(name): each for name, each in {c["candidate"]: c for c in candidates}.items()
        }
        self._runs.write(
            self._child(key, "candidate", each["candidate"], each)
            for key, each in by_key.items()
            if key not in self._opened
        )
        self._opened.update(by_key)

    def _fold_record(self, fold: FoldEvent) -> RunRecord:
        candidate = _key_of(fold.candidate)
        key = f"{candidate}/{fold.kind}/{fold.test_split}/{fold.fold}"
        # Inside a test split a search may try candidates that the study itself never has.
        parent = self._run_id
        if fold.kind == "fold":
            parent = self._runs.ids[candidate]
            self._fold_keys[fold.candidate][fold.fold] = key
        tags = {"valflow.kind": fold.kind, "mlflow.parentRunId": parent, **layout.fold_tags(fold)}
        assert self._folds
        return RunRecord(
            key,
            self._folds.experiment_id,
            layout.fold_name(fold),
            "FINISHED",
            layout.fold_params(fold),
            self._tags | tags,
            fold.metrics,
            start=fold.start,
            time=fold.end,
        )

    def _fold_ids(self, name: str) -> list[str]:
        return [self._runs.ids[key] for _, key in sorted(self._fold_keys[name].items())]


def _token_of(attempt: Any) -> str:
    return str(attempt.data.tags[KEY_TAG]).partition("/")[0]


def _is_settled(attempt: Any, start: StudyStart) -> bool:
    """Under a budget another attempt may choose otherwise, so one that has chosen is left alone."""
    has_chosen = "fits_done" in attempt.data.metrics
    return has_chosen and (start.has_budget or layout.BUDGET_TAG in attempt.data.tags)


def _key_of(candidate_name: str) -> str:
    return short_digest(candidate_name)[:12]


def _dataset_input(start: StudyStart) -> DatasetInput:
    dataset = Dataset(
        name=start.dataset[:500],
        digest=start.digest[:32],
        source_type="http" if start.source.startswith(("http://", "https://")) else "local",
        source=json.dumps({"url" if "://" in start.source else "uri": start.source}),
        profile=json.dumps({"num_rows": start.rows}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "study")])
