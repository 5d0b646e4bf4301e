"""Registers a model and moves its alias. Each step finds what an earlier attempt has done."""

import json
import os
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from valflow.errors import ValflowError
from valflow.results.study import Promotion
from valflow.support.secrets import redact
from valflow.tracking.messages import Holder
from valflow.tracking.store.failures import is_outage, reason_for
from valflow.tracking.store.model_uris import fetch_model
from valflow.tracking.store.store import Store, every

PROMOTION_TAG = "promotion"
OF_THE_HOLDER = ("result.json", "predictions.parquet", "rows.parquet")


def require_usable(store: Store, name: str) -> None:
    """Finds, before any fit, what the registry would refuse."""
    elsewhere = os.environ.get("MLFLOW_REGISTRY_URI", "").rstrip("/")
    if elsewhere.startswith("http") and elsewhere != store.uri.rstrip("/"):
        raise ValflowError(
            f"The registry at {redact(elsewhere)} cannot take a model from the store at {{uri}}: a "
            "server registers only its own. Set tracking.uri to it, or unset MLFLOW_REGISTRY_URI."
        )
    try:
        _registered(store.client, name)
    except Exception as error:
        if is_outage(error):
            raise
        raise ValflowError(
            f"The registry of {{uri}} cannot take a model named {name!r}: "
            f"{reason_for(error).rstrip('.')}. Change or remove tracking.register."
        ) from None


def register(
    client: Any, name: str, run_id: str, source: str, description: str, tags: dict[str, str]
) -> int:
    """The version. `source` is a logged model's URI, or the address of a run's artifacts."""
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    # By name, as Databricks searches versions by nothing else.
    quote = '"' if "'" in name else "'"
    versions = every(client.search_model_versions, f"name = {quote}{name}{quote}")
    found = next(
        (each for each in versions if (each.run_id, each.source) == (run_id, source)), None
    )
    model_id = source.removeprefix("models:/") if source.startswith("models:/") else None
    if found is None:
        found = client.create_model_version(
            name, source, run_id, tags, description=description, model_id=model_id
        )
    if model_id:  # MLflow's UI links a model to its versions through this tag
        listed = json.dumps([{"name": name, "version": found.version}])
        client.set_logged_model_tags(model_id, {"mlflow.modelVersions": listed})
    return int(found.version)


def holder_of(store: Store, name: str, alias: str, folder: Path) -> Holder | None:
    """The version that has the alias, with its files and its study's put in `folder`."""
    if (version := _version_with(store.client, name, alias)) is None:
        return None
    run_id = store.client.get_model_version(name, str(version)).run_id
    try:
        files = store.files_at(store.client.get_run(run_id).info.artifact_uri)
        for path in {each.path for each in files.list_artifacts()}.intersection(OF_THE_HOLDER):
            files.download_artifacts(path, str(folder))
        (folder / "model").mkdir(exist_ok=True)
        model = fetch_model(store, f"models:/{name}/{version}", str(folder / "model"))
    except Exception as error:
        if is_outage(error):
            raise
        return Holder(version, folder, None)
    return Holder(version, folder, model)


def settle(client: Any, name: str, promotion: Promotion) -> bool:
    """Records the decision, and moves the alias. False if it has another holder by now."""
    version = str(promotion.to_version)
    holder = _version_with(client, name, promotion.alias)
    if holder not in (promotion.from_version, promotion.to_version):
        return False
    client.set_model_version_tag(name, version, PROMOTION_TAG, promotion.sentence[:5000])
    if promotion.moved:
        client.set_registered_model_alias(name, promotion.alias, version)
    return True


def _version_with(client: Any, name: str, alias: str) -> int | None:
    model = _registered(client, name)
    return int(model.aliases[alias]) if model and alias in model.aliases else None


def _registered(client: Any, name: str) -> Any | None:
    try:
        return client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
    return None
