"""Earlier attempts at the same study, and the lock that lets one process at a time write to it."""

import contextlib
import itertools
import os
import socket
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from mlflow.entities import Run

from valflow.support.digests import short_digest
from valflow.tracking.store.failures import Stopped
from valflow.tracking.writer.layout import FINGERPRINT_TAG, FORMAT, FORMAT_TAG

PROCESS_TAG = "valflow.process"


def process_tag(process_id: int) -> dict[str, str]:
    return {PROCESS_TAG: f"{_machine()}:{process_id}"}


def attempts(client: Any, experiment_id: str, fingerprint: str, running: bool) -> list[Run]:
    """The latest one, or the latest of those that are marked as running."""
    wanted = f"tags.`{FINGERPRINT_TAG}` = '{short_digest(fingerprint)}'"
    wanted += f" AND tags.`{FORMAT_TAG}` = '{FORMAT}'"
    if running:
        return list(
            client.search_runs([experiment_id], f"{wanted} AND attributes.status = 'RUNNING'")
        )
    return list(client.search_runs([experiment_id], wanted, max_results=1))


def is_dead(attempt: Run) -> bool:
    """True only if its process ran on this machine and is certainly gone."""
    machine, _, process_id = attempt.data.tags.get(PROCESS_TAG, "").partition(":")
    if machine != _machine() or os.name != "posix":
        return False
    try:
        os.kill(int(process_id), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def lock_study(token: str, stop: threading.Event, say: Callable[[str], None]) -> BaseFileLock:
    """Waits until no other process on this machine writes the study. A death frees the lock."""
    lock = FileLock(Path(tempfile.gettempdir(), f"valflow-{token}.lock"), mode=0o666)
    for tries in itertools.count():
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=0.2)
            break
        if stop.is_set():
            raise Stopped
        if tries == 10:
            say("Another process is running this study. Waiting for it to end.")
    return lock


def unlock(lock: BaseFileLock) -> None:
    if lock.is_locked:
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _machine() -> str:
    # Containers may share a host name, yet each numbers its own processes.
    return short_digest(
        socket.gethostname(), os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    )
