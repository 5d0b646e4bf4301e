"""Logs and registers a study's one model. Each step finds what an earlier attempt has done."""

import json
import tempfile
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus
from mlflow.exceptions import MlflowException

from valflow.results.package import ModelPackage
from valflow.serving.save import save_model
from valflow.tracking.store import every

MODEL_NAME = "model"


def find_model(client: Any, experiment_id: str, run_id: str) -> LoggedModel | None:
    wanted = f"source_run_id = '{run_id}' AND name = '{MODEL_NAME}'"
    return next(every(client.search_logged_models, [experiment_id], wanted), None)


def store_model(client: Any, model: LoggedModel, package: ModelPackage) -> None:
    """A model that is complete may be registered and in use, so it is never overwritten."""
    if model.status == LoggedModelStatus.READY:
        return
    run_id, model_id = model.source_run_id, model.model_id
    with tempfile.TemporaryDirectory() as folder:
        save_model(
            package,
            Path(folder),
            run_id=run_id,
            model_id=model_id,
            artifact_path=MODEL_NAME,
        )
        client.log_model_artifacts(model_id, folder)
    outputs = client.get_run(run_id).outputs
    if not (outputs and any(each.model_id == model_id for each in outputs.model_outputs)):
        client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
    client.finalize_logged_model(model_id, LoggedModelStatus.READY)


def register_model(client: Any, model: LoggedModel, name: str, alias: str | None) -> str:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    run_id, model_id = model.source_run_id, model.model_id
    versions = list(every(client.search_model_versions, f"run_id = '{run_id}'"))
    if not any(each.name == name for each in versions):
        source = f"models:/{model_id}"
        versions.append(client.create_model_version(name, source, run_id, model_id=model_id))
    version = next(each.version for each in versions if each.name == name)
    # MLflow's UI links a model to its versions through this tag.
    listed = [{"name": each.name, "version": each.version} for each in versions]
    client.set_logged_model_tags(model_id, {"mlflow.modelVersions": json.dumps(listed)})
    if alias:
        client.set_registered_model_alias(name, alias, version)
    return f"models:/{name}/{version}"
