"""Reads studies and their models back from a store."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from valflow.errors import InputError, ValflowError
from valflow.support.secrets import redact
from valflow.tracking.store.location import quieten_mlflow, resolve_uri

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
        with _explained(self.store):
            files = _files(self.store, str(self.result.run_id))
            return any(each.path == name for each in files.list_artifacts())


def open_store(uri: str | None) -> Store:
    """An existing store, with `.uri` and `.client`. One that has moved is mended."""
    quieten_mlflow()
    from valflow.tracking.store.store import Store

    store = Store(resolve_uri(uri))
    with _explained(store):
        if not store.exists():
            raise InputError(
                f"There is no MLflow store at {redact(store.uri)}. Run this in the folder where "
                "the study was run, or set MLFLOW_TRACKING_URI."
            )
        _ = store.client
    return store


def read_study(run: str, uri: str | None) -> StoredStudy:
    """`run` is a study's run id, the start of one, or "latest"."""
    from valflow.results.study import StudyResult

    store = open_store(uri)
    with _explained(store):
        info = _finished_study(store, run).info
        result = StudyResult.model_validate_json(_artifact(store, info.run_id, "result.json"))
        return StoredStudy(result, store.client.get_experiment(info.experiment_id).name, store)


def find_studies(client: Any, start: str | None = None) -> list[Any]:
    """The run of the study that finished last, or up to five whose ids start so."""
    from valflow.tracking.store.store import every

    experiment_ids = [each.experiment_id for each in every(client.search_experiments)]
    which = f"tags.`valflow.study` LIKE '{start}%'" if start else "attributes.status = 'FINISHED'"
    wanted, most = f"tags.`valflow.kind` = 'study' AND {which}", 5 if start else 1
    return client.search_runs(experiment_ids, wanted, max_results=most, order_by=["end_time DESC"])


@contextmanager
def model_folder(model: str, uri: str | None) -> Iterator[Path]:
    """`model` is a model URI, a study's run id or the start of one, "latest", or a folder."""
    if ":/" not in model[2:] and (Path(model) / "MLmodel").is_file():
        yield Path(model)
        return
    store = open_store(uri)
    with tempfile.TemporaryDirectory() as scratch:
        with _explained(store):
            folder = _fetch_model(store, model, scratch)
        if not (folder / "MLmodel").is_file():
            raise ValflowError(
                f"The files of the model {redact(model)!r} are missing from {folder}."
            )
        yield folder


def _fetch_model(store: Store, model: str, scratch: str) -> Path:
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException

    from valflow.tracking.store.failures import is_outage, reason_for
    from valflow.tracking.store.store import environment
    from valflow.tracking.writer.layout import MODEL_TAG

    if ":/" not in model:
        study = _finished_study(store, model)
        if MODEL_TAG not in study.data.tags:
            raise InputError(
                f"The study {study.info.run_id} kept no model. Run it with `refit: all` to get one."
            )
        model = study.data.tags[MODEL_TAG]
    try:
        with environment(MLFLOW_TRACKING_URI=store.uri):  # `models:` URIs heed no argument
            return Path(download_artifacts(model, dst_path=scratch))
    except (MlflowException, OSError) as error:
        if is_outage(error):
            raise
        raise InputError(
            redact(f"Cannot find the model {model!r} in {store.uri}: {reason_for(error)}")
        ) from None


def _finished_study(store: Store, run: str) -> Any:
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
    if run != "latest" and not (run and set(run) <= _HEX):
        raise InputError(
            f"{redact(run)!r} names no study. Give its run id, the start of that, or `latest`."
        )
    found = find_studies(store.client, None if run == "latest" else run)
    if len(found) > 1:
        ids = ", ".join(each.info.run_id for each in found)
        raise InputError(f"Several studies start with {run!r}: {ids}. Give more of the id.")
    if not found and run == "latest":
        raise InputError(f"No study has finished in {where}. Start one with `valflow run`.")
    if not found:
        raise InputError(
            f"No study in {where} has a run id that starts with {run!r}. Give the id of the study, "
            "not of a candidate or a fold, or `latest`."
        )
    return found[0]


def _artifact(store: Store, run_id: str, name: str) -> bytes:
    with _explained(store), tempfile.TemporaryDirectory() as scratch:
        return Path(_files(store, run_id).download_artifacts(name, scratch)).read_bytes()


def _files(store: Store, run_id: str) -> Any:
    return store.files_at(store.client.get_run(run_id).info.artifact_uri)


@contextmanager
def _explained(store: Store) -> Iterator[None]:
    from valflow.tracking.store.failures import explain

    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise ValflowError(redact(explain(error).replace("{uri}", store.uri))) from None
