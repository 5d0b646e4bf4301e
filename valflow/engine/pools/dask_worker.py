"""What runs on a Dask worker.

Each Dask thread drives one worker process of valflow's own, so a crash or a hang costs what it
does on one machine, and leaves the Dask worker standing.
"""

import contextlib
import importlib
import multiprocessing
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

from valflow.engine.pools.local import LocalPool
from valflow.engine.requests import Workload
from valflow.engine.scheduler import Scheduler
from valflow.engine.tasks import FitTask, Reply
from valflow.support.code import environment_of

IDLE_SECONDS = 300  # after which a process is ended, in case its driver has died


class Batch:
    """Keeps Dask from searching the tasks for futures."""

    def __init__(self, tasks: list[FitTask]) -> None:
        self.tasks = tasks


class _Seat:
    """One Dask thread's process, and the folder that holds the user's modules for it."""

    def __init__(self) -> None:
        multiprocessing.current_process().daemon = False  # or it could not start a process
        self.pool = LocalPool(1, [])
        self.folder = tempfile.TemporaryDirectory(prefix="valflow-", ignore_cleanup_errors=True)
        self.is_wanted = True
        self.cancelled: set[int] = set()
        self.in_use = threading.Lock()
        self.used_at = time.monotonic()

    def run(self, workload: Workload, tasks: list[FitTask]) -> list[Reply]:
        here = self.folder.name
        for name, source in workload.code.files.items():
            if not (path := Path(here, name)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source)
        packages = {
            name: replace(each, folder=here) for name, each in workload.code.packages.items()
        }
        code = replace(workload.code, packages=packages, is_released=False)
        workload = replace(workload, import_path=[here], folder=here, code=code)
        scheduler = Scheduler()
        for task in tasks:
            scheduler.add(task)
        replies: list[Reply] = []
        with self.in_use:
            while len(replies) < len(tasks) and self.is_wanted:
                self.pool.dispatch({workload.token: workload}, scheduler)
                self.pool.cancel(self.cancelled)
                replies += self.pool.collect(scheduler, 0.1)
            self.used_at = time.monotonic()
        return replies

    def close(self) -> None:
        self.is_wanted = False
        with self.in_use:
            self.pool.close()
            self.folder.cleanup()


_seats: dict[tuple[str, int], _Seat] = {}  # by run and thread


def run_batch(run: str, workload: Workload, batch: Batch) -> list[Reply]:
    key = run, threading.get_ident()
    if key not in _seats:
        for other, seat in list(_seats.items()):
            if other[1] == key[1] and time.monotonic() - seat.used_at > IDLE_SECONDS:
                _seats.pop(other).close()
        _seats[key] = _Seat()
    return _seats[key].run(workload, batch.tasks)


def cancel(run: str, numbers: set[int]) -> None:
    for key, seat in list(_seats.items()):
        if key[0] == run:
            seat.cancelled = seat.cancelled | numbers


def end_run(run: str) -> None:
    for key in list(_seats):
        if key[0] == run:
            _seats.pop(key).close()


def environment(packages: list[str]) -> dict[str, str | None]:
    for name in packages:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    return environment_of(packages)


def stand_by(packages: list[str]) -> None:
    """Keeps a new worker from being retired as idle before the driver has noticed it."""
    environment(packages)
    time.sleep(1)
