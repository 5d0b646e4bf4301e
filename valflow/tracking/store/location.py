"""Where the store is, worked out without importing MLflow."""

import contextlib
import math
import os
from pathlib import Path
from urllib.parse import unquote

from valflow.errors import InputError

ARTIFACTS_FOLDER = "mlruns"
BUSY_SECONDS = 20  # as long as MLflow waits for a locked SQLite file

_SQLITE = "sqlite:///"
_DATABASES = {"sqlite", "postgresql", "mysql", "mssql"}


def resolve_uri(uri: str | None) -> str:
    """The given URI, else the environment's, else ./mlflow.db. A SQLite path becomes absolute."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    file = sqlite_file(uri)
    if uri.startswith("sqlite") and (file is None or file.name in ("", ":memory:")):
        message = f"{uri!r} names no SQLite file. Write it as in sqlite:///mlflow.db."
        raise InputError(message, "tracking", "uri")
    if file is None:
        return uri
    path = file.resolve().as_posix().replace("%", "%25").replace("?", "%3F")
    return _SQLITE + path + "".join(uri.partition("?")[1:])


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith(_SQLITE):
        return None
    return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))


def is_database(uri: str) -> bool:
    return uri.partition("://")[0].partition("+")[0] in _DATABASES


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://", "databricks"))


def quieten_mlflow() -> None:
    """Turns off telemetry and chatter, unless the user has set them. Call it before the import."""
    if "DO_NOT_TRACK" not in os.environ:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")


def seconds_in(variable: str, default: float) -> float:
    text = os.environ.get(variable, str(default))
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise InputError(f"{variable} must be a number of seconds, such as 600; got {text!r}.")
