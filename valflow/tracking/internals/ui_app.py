"""MLflow's web application, for `valflow ui` to serve in its own process."""

import logging
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from valflow.errors import ValflowError
from valflow.tracking.store.location import ARTIFACTS_FOLDER


def ui_app(store: Any, folder: Path) -> Any:
    """What `mlflow ui` serves, without its four workers and its job runner."""
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ.setdefault("MLFLOW_ENABLE_AI_GATEWAY", "false")
    os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
    # Requests import this to ask whether logins are on. Without its extra it fails half way, and
    # a request in another thread then meets the half. There are no logins here.
    sys.modules["mlflow.server.auth"] = None  # type: ignore[assignment]
    # The UI asks every store for a presigned download, and falls back when it has none.
    logging.getLogger("mlflow.server.handlers").addFilter(
        lambda each: "Presigned" not in each.getMessage()
    )
    try:
        # uvicorn is imported by now, which tells MLflow to turn on its host and origin checks.
        from mlflow.server import app as flask_app
        from mlflow.server import constants

        os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.uri
        os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (folder / ARTIFACTS_FOLDER).as_uri()
        # For experiments that were made through a bare `mlflow ui`.
        os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
        os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = (folder / "mlartifacts").as_uri()
        _add_pages(flask_app, store)
        with warnings.catch_warnings(action="ignore"):  # of MLflow's own dependencies
            from mlflow.server.fastapi_app import app
    except (ImportError, AttributeError) as error:
        raise ValflowError(
            f"valflow cannot start this MLflow's UI ({error}). Upgrade valflow, or use: mlflow ui"
        ) from None
    return app


def _add_pages(app: Any, store: Any) -> None:
    from flask import redirect, request

    from valflow.tracking.internals import landing_page

    def answer() -> Any:
        if request.path == landing_page.LANDING_PATH:
            return redirect(landing_page.landing_address(store))
        if request.path == landing_page.STATE_PATH:
            tags = store.client.get_experiment(request.args["experiment"]).tags
            return landing_page.page_state(tags, request.args["key"])
        if request.path == "/" and (index := Path(app.static_folder, "index.html")).is_file():
            page = landing_page.with_script(index.read_text(encoding="utf-8"), store)
            return page, {"Cache-Control": "no-store"}
        return None

    app.before_request(answer)
