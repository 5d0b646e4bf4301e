"""What a model's URI leads to: its files, and the run that made it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from valflow.errors import InputError, ValflowError
from valflow.support.secrets import redact

if TYPE_CHECKING:
    from valflow.tracking.store.store import Store


def fetch_model(store: Store, uri: str, scratch: str) -> Path:
    from mlflow.artifacts import download_artifacts

    from valflow.tracking.store.store import environment

    with _found(store, uri):
        if uri.startswith("runs:/") and not store.has_logged_models:  # MLflow would look for one
            run_id, _, path = uri.removeprefix("runs:/").partition("/")
            files = store.files_at(store.client.get_run(run_id).info.artifact_uri)
            folder = Path(files.download_artifacts(path, scratch))
        else:
            with environment(MLFLOW_TRACKING_URI=store.uri):  # `models:` URIs heed no argument
                folder = Path(download_artifacts(uri, dst_path=scratch))
    if not (folder / "MLmodel").is_file():
        raise ValflowError(f"The files of the model {redact(uri)!r} are missing from {folder}.")
    return folder


def run_of_model(store: Store, uri: str) -> str:
    """Empty if the URI names none."""
    client, (scheme, _, path) = store.client, uri.partition(":/")
    name, _, version = path.strip("/").partition("/")
    if scheme != "models":
        return name if scheme == "runs" else ""
    with _found(store, uri):
        if "@" in name:
            found = client.get_model_version_by_alias(*name.rsplit("@", 1))
        elif not version:
            return str(client.get_logged_model(name).source_run_id or "")
        elif version == "latest":
            versions = client.get_registered_model(name).latest_versions
            found = max(versions, key=lambda each: int(each.version), default=None)
        else:
            found = client.get_model_version(name, version)
    return str(found.run_id or "") if found else ""


@contextmanager
def _found(store: Store, uri: str) -> Iterator[None]:
    from mlflow.exceptions import MlflowException

    from valflow.tracking.store.failures import is_outage, reason_for

    try:
        yield
    except (MlflowException, OSError) as error:
        if is_outage(error):
            raise
        message = f"Cannot find the model {uri!r} in {store.uri}: {reason_for(error)}"
        raise InputError(redact(message)) from None
