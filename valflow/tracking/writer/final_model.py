"""Logs a study's one model. Each step finds what an earlier attempt has done."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, LoggedModel, LoggedModelOutput, LoggedModelStatus, Metric

from valflow.serving.folder import ModelPackage
from valflow.serving.save import save_model
from valflow.support.digests import short_digest
from valflow.tracking.keys import safe_key
from valflow.tracking.store.store import Store, every
from valflow.tracking.writer.layout import DESCRIPTION_TAG, Metrics
from valflow.tracking.writer.run_record import LONGEST_NAME, LONGEST_PARAM

CANDIDATE_TAG = "valflow.candidate"
FOLDERS_TAG = "valflow.model_folders"  # the candidates whose models are whole, as artifacts


def reserve(
    client: Any,
    experiment_id: str,
    run_id: str,
    name: str,
    params: dict[str, str],
    tags: dict[str, str],
) -> LoggedModel:
    """An earlier attempt's model is taken over, unless that attempt chose another candidate."""
    wanted = f"source_run_id = '{run_id}'"
    for model in list(every(client.search_logged_models, [experiment_id], wanted)):
        if (candidate := model.tags.get(CANDIDATE_TAG)) == tags[CANDIDATE_TAG]:
            return model
        if candidate and model.status != LoggedModelStatus.READY:
            client.delete_logged_model(model.model_id)
    name = re.sub(r"""[/\\:.%"']""", "_", name)[:LONGEST_NAME]  # MLflow refuses these
    params = {safe_key(key): text[:LONGEST_PARAM] for key, text in params.items()}
    return client.create_logged_model(experiment_id, name, run_id, tags=tags, params=params)


def describe(
    client: Any, model: LoggedModel, description: str, scores: Metrics, dataset: Dataset, time: int
) -> None:
    """At the `time` of the study's own scores, these add no second point to its run."""
    client.set_logged_model_tags(model.model_id, {DESCRIPTION_TAG: description})
    whose = {
        "model_id": model.model_id,
        "dataset_name": dataset.name,
        "dataset_digest": dataset.digest,
    }
    metrics = [
        Metric(safe_key(key), value, time, 0, **whose)
        for key, value in scores.items()
        if value is not None
    ]
    client.log_batch(model.source_run_id, metrics)


def save(store: Store, model: LoggedModel, package: ModelPackage) -> None:
    """A model that is complete may be registered and in use, so it is never overwritten."""
    if model.status == LoggedModelStatus.READY:
        return
    client, run_id, model_id = store.client, model.source_run_id, model.model_id
    with tempfile.TemporaryDirectory() as folder:
        save_model(
            package, Path(folder), run_id=run_id, model_id=model_id, artifact_path=model.name
        )
        store.files_at(model.artifact_location).log_artifacts(folder)
    outputs = client.get_run(run_id).outputs
    if not (outputs and any(each.model_id == model_id for each in outputs.model_outputs)):
        client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
    client.finalize_logged_model(model_id, LoggedModelStatus.READY)


def artifact_folder(client: Any, run_id: str, candidate: str) -> tuple[str, bool]:
    """Where a store without logged models keeps it, and whether an earlier attempt has done so."""
    stored = json.loads(client.get_run(run_id).data.tags.get(FOLDERS_TAG, "[]"))
    key = short_digest(candidate)
    place = stored.index(key) if key in stored else len(stored)
    return f"model-{place + 1}" if place else "model", key in stored


def save_as_artifact(store: Store, run_id: str, candidate: str, package: ModelPackage) -> None:
    name, is_stored = artifact_folder(store.client, run_id, candidate)
    if is_stored:
        return
    run = store.client.get_run(run_id)
    with tempfile.TemporaryDirectory() as folder:
        save_model(package, Path(folder), run_id=run_id, artifact_path=name)
        store.files_at(run.info.artifact_uri).log_artifacts(folder, name)
    stored = json.loads(run.data.tags.get(FOLDERS_TAG, "[]"))
    store.client.set_tag(run_id, FOLDERS_TAG, json.dumps([*stored, short_digest(candidate)]))
