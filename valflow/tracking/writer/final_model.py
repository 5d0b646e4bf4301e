"""Logs and registers a study's one model. Each step finds what an earlier attempt has done."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, LoggedModel, LoggedModelOutput, LoggedModelStatus, Metric
from mlflow.exceptions import MlflowException

from valflow.serving.folder import ModelPackage
from valflow.serving.save import save_model
from valflow.tracking.keys import safe_key
from valflow.tracking.store.store import Store, every
from valflow.tracking.writer.layout import DESCRIPTION_TAG, Metrics
from valflow.tracking.writer.run_record import LONGEST_NAME, LONGEST_PARAM

CANDIDATE_TAG = "valflow.candidate"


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


def register(
    client: Any,
    model: LoggedModel,
    name: str,
    alias: str | None,
    description: str,
    tags: dict[str, str],
) -> str:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    run_id, model_id = model.source_run_id, model.model_id
    source = f"models:/{model_id}"
    of_study = every(client.search_model_versions, f"run_id = '{run_id}'")
    versions = [each for each in of_study if each.source == source]
    if not any(each.name == name for each in versions):
        versions.append(
            client.create_model_version(
                name, source, run_id, tags, description=description, model_id=model_id
            )
        )
    version = next(each.version for each in versions if each.name == name)
    # MLflow's UI links a model to its versions through this tag.
    listed = [{"name": each.name, "version": each.version} for each in versions]
    client.set_logged_model_tags(model_id, {"mlflow.modelVersions": json.dumps(listed)})
    if alias:
        client.set_registered_model_alias(name, alias, version)
    return f"models:/{name}/{version}"
