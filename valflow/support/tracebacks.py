"""Tracebacks go into files, so that a message stays short and can point to its details."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from traceback import format_exception

from valflow.errors import ValflowError
from valflow.support.digests import digest
from valflow.support.secrets import redact_message

FOLDER = ".valflow"  # in the working folder
LONGEST_MESSAGE = 600
OWN_FAULT = "This is a fault in valflow, not in your config or data. Please report it."


def project_folder(project: Path, name: str) -> Path:
    """A folder for valflow's own files, which git ignores."""
    folder = project / FOLDER / name
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder.parent / ".gitignore").write_text("*\n", encoding="utf-8")
    return folder


def with_details(message: str, traceback: str, secrets: Mapping[str, str]) -> str:
    """Stores the traceback, and returns the message with its path. Equal ones share a file."""
    if not traceback:
        return message
    content = redact_message(traceback, secrets).encode("utf-8", "backslashreplace")
    name = f"{digest(content)[:8]}.txt"
    try:
        path = project_folder(Path(), "errors") / name
        path.write_bytes(content)
    except OSError:  # the project is read-only, or its disk is full
        try:
            with tempfile.NamedTemporaryFile(
                prefix="valflow-", suffix=".txt", delete=False
            ) as file:
                file.write(content)
        except OSError:
            return message
        path = Path(file.name)
    return f"{message} (details in {path})"


def own_fault(error: Exception, secrets: Mapping[str, str]) -> ValflowError:
    """The error to show for an exception that valflow did not expect."""
    if isinstance(error, MemoryError):
        message = "There is not enough memory. Use fewer rows, columns or `--jobs`."
    else:
        message = f"{summary(describe(error), secrets).rstrip('.')}. {OWN_FAULT}"
    return ValflowError(with_details(message, "".join(format_exception(error)), secrets))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".rstrip(": ")


def summary(message: str, secrets: Mapping[str, str]) -> str:
    """One short line. Secrets go first, since they could not be found once they were cut."""
    return " ".join(redact_message(message, secrets).split())[:LONGEST_MESSAGE]
