"""Reads studies and their models back from a store."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from valflow.errors import InputError, ValflowError
from valflow.support.phrases import notify
from valflow.support.secrets import redact
from valflow.support.tracebacks import FOLDER
from valflow.tracking.store.location import quieten_mlflow, resolve_uri
from valflow.tracking.store.model_uris import fetch_model, run_of_model
from valflow.tracking.store.project import PROJECT_TAG, project_of

if TYPE_CHECKING:
    from valflow.results.study import StudyResult
    from valflow.tracking.store.store import Store

_HEX = set("0123456789abcdef")


@dataclass(frozen=True)
class StoredStudy:
    """A finished study, read back from its store."""

    result: StudyResult
    experiment: str
    store: Store

    def artifact(self, name: str) -> bytes:
        return _artifact(self.store, str(self.result.run_id), name)

    def has_artifact(self, name: str) -> bool:
        with explained(self.store):
            files = _files(self.store, str(self.result.run_id))
            return any(each.path == name for each in files.list_artifacts())

    @cached_property
    def config(self) -> dict[str, Any]:
        return yaml.safe_load(self.artifact("config.yaml")) or {}

    @property
    def dataset_config(self) -> dict[str, Any]:
        return dict(self.config.get("datasets", {}).get(self.result.dataset, {}))

    def metric_config(self, name: str) -> dict[str, Any]:
        """A metric's entry."""
        listed = self.dataset_config.get("metrics") or self.config.get("metrics") or []
        entries = listed if isinstance(listed, list) else [listed]
        return next(
            (m for m in entries if isinstance(m, dict) and m.get("name") == name), {"name": name}
        )


def open_store(uri: str | None, may_be_new: bool = False) -> Store:
    """A store, with `.uri` and `.client`. One that has moved is mended."""
    quieten_mlflow()
    from valflow.tracking.store.store import Store

    store = Store(resolve_uri(uri))
    with explained(store):
        if not (store.exists() or may_be_new):
            raise InputError(
                f"There is no MLflow store at {redact(store.uri)}. Run this in the folder where "
                "the study was run, or set MLFLOW_TRACKING_URI."
            )
        _ = store.client
    return store


def read_study(run: str, uri: str | None) -> StoredStudy:
    """`run` is a study's run id, the start of one, its model's URI, or "latest"."""
    store = open_store(uri)
    with explained(store):
        return study_of(store, finished_study(store, run).info)


def study_of(store: Store, info: Any) -> StoredStudy:
    from valflow.results.study import StudyResult

    result = StudyResult.model_validate_json(_artifact(store, info.run_id, "result.json"))
    return StoredStudy(result, store.client.get_experiment(info.experiment_id).name, store)


def latest_study(store: Store) -> Any | None:
    """The run of this project's study that finished last.

    A store in a project's own folder is that project's, though its studies be from before the tag.
    """
    finished = "attributes.status = 'FINISHED'"
    found = _studies(store, f"{finished} AND tags.`{PROJECT_TAG}` = '{project_of(Path.cwd())}'", 1)
    home = store.file and store.file.parent
    if not found and home and (home == Path.cwd().resolve() or (home / FOLDER).is_dir()):
        found = _studies(store, finished, 1)
    return found[0] if found else None


def in_words(study: Any) -> str:
    """A study's run, in words."""
    ended = datetime.fromtimestamp(study.info.end_time / 1000).strftime("%Y-%m-%d %H:%M")
    return f"{study.info.run_name} ({study.info.run_id[:8]}), finished {ended}"


def _studies(store: Store, condition: str, most: int) -> list[Any]:
    from valflow.tracking.store.store import experiment_batches

    wanted, search = f"tags.`valflow.kind` = 'study' AND {condition}", store.client.search_runs
    found = [
        run
        for ids in experiment_batches(store.client)
        for run in search(ids, wanted, max_results=most, order_by=["end_time DESC"])
    ]
    return sorted(found, key=lambda run: -(run.info.end_time or 0))[:most]


def finished_study(store: Store, run: str) -> Any:
    from valflow.tracking.writer.layout import FORMAT, FORMAT_TAG

    study = _find_study(store, run)
    run_id, status = study.info.run_id, study.info.status
    if int(study.data.tags.get(FORMAT_TAG, FORMAT)) > FORMAT:
        raise ValflowError(
            f"The study {run_id} was written by a newer valflow. Upgrade to read it."
        )
    if status != "FINISHED":
        raise InputError(
            f"The study {run_id} has not finished: it is {status}. If it was cut short, "
            "run its config again with --resume."
        )
    return study


def _find_study(store: Store, run: str) -> Any:
    where = redact(store.uri)
    if run == "latest":
        if (latest := latest_study(store)) is None:
            raise InputError(
                f"No study from this folder has finished in {where}. Start one with `valflow run`, "
                "or name another folder's by its run id."
            )
        notify(f"latest is {in_words(latest)}.")
        return latest
    if ":/" in run:
        run = run_of_model(store, run)
    if not (run and set(run) <= _HEX):
        raise InputError(
            f"{redact(run)!r} names no study. Give its run id, the start of that, its model's URI, "
            "or `latest`."
        )
    found = _studies(store, f"tags.`valflow.study` LIKE '{run}%'", 5)
    if len(found) > 1:
        ids = ", ".join(each.info.run_id for each in found)
        raise InputError(f"Several studies start with {run!r}: {ids}. Give more of the id.")
    if not found:
        raise InputError(
            f"No study in {where} has a run id that starts with {run!r}. Give the id of the study, "
            "not of a candidate or a fold, or `latest`."
        )
    return found[0]


def _artifact(store: Store, run_id: str, name: str) -> bytes:
    with explained(store), tempfile.TemporaryDirectory() as scratch:
        return Path(_files(store, run_id).download_artifacts(name, scratch)).read_bytes()


def _files(store: Store, run_id: str) -> Any:
    return store.files_at(store.client.get_run(run_id).info.artifact_uri)


@contextmanager
def explained(store: Store) -> Iterator[None]:
    from valflow.tracking.store.failures import explain

    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise ValflowError(redact(explain(error).replace("{uri}", store.uri))) from None


@contextmanager
def model_folder(model: str, uri: str | None) -> Iterator[Path]:
    """`model` is a model URI, a study's run id or the start of one, "latest", or a folder."""
    if ":/" not in model[2:] and (Path(model) / "MLmodel").is_file():
        yield Path(model)
        return
    store = open_store(uri)
    from valflow.tracking.writer.layout import MODEL_TAG

    with tempfile.TemporaryDirectory() as scratch:
        with explained(store):
            if ":/" not in model:
                study = finished_study(store, model)
                if MODEL_TAG not in study.data.tags:
                    raise InputError(
                        f"The study {study.info.run_id} kept no model. "
                        "Run it with `refit: all` to get one."
                    )
                model = study.data.tags[MODEL_TAG]
            folder = fetch_model(store, model, scratch)
        yield folder


def study_behind(store: Store, run_id: str | None) -> StoredStudy | None:
    """The study with this very id, deleted or not; None if the store has no result of it."""
    from mlflow.exceptions import MlflowException

    from valflow.tracking.store.failures import is_outage

    with explained(store):
        try:
            info = store.client.get_run(run_id).info
        except MlflowException as error:
            if is_outage(error):
                raise
            return None
        has_result = any(
            each.path == "result.json" for each in _files(store, info.run_id).list_artifacts()
        )
        return study_of(store, info) if has_result else None
