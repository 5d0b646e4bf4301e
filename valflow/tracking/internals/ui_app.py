"""MLflow's web application, for `valflow ui` to serve in its own process."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from valflow.errors import ValflowError
from valflow.tracking.store.location import ARTIFACTS_FOLDER

LANDING_PATH = "/valflow"


def ui_app(uri: str, folder: Path, landing: Callable[[], str]) -> Any:
    """What `mlflow ui` serves, without its four workers and its job runner."""
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ.setdefault("MLFLOW_ENABLE_AI_GATEWAY", "false")
    os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
    try:
        # uvicorn is imported by now, which tells MLflow to turn on its host and origin checks.
        from mlflow.server import app as flask_app
        from mlflow.server import constants

        os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = uri
        os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (folder / ARTIFACTS_FOLDER).as_uri()
        # For experiments that were made through a bare `mlflow ui`.
        os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
        os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = (folder / "mlartifacts").as_uri()
        flask_app.add_url_rule(LANDING_PATH, "valflow", landing)
        with warnings.catch_warnings(action="ignore"):  # of MLflow's own dependencies
            from mlflow.server.fastapi_app import app
    except (ImportError, AttributeError) as error:
        raise ValflowError(
            f"valflow cannot start this MLflow's UI ({error}). Upgrade valflow, or use: mlflow ui"
        ) from None
    return app
