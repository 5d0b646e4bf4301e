"""A process that runs tasks, and the driver's handle on it. It never imports MLflow."""

import contextlib
import importlib
import multiprocessing
import os
import queue
import sys
import threading
import time
from collections import deque
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from valflow.engine.requests import Failure, Workload
from valflow.engine.runner import Runner, failure_of
from valflow.engine.tasks import FitTask, Reply
from valflow.support.processes import Child, kill_group, will_fork
from valflow.support.snapshot import Snapshot

_STARTED = "started"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Worker:
    """The driver's handle on one worker process."""

    def __init__(self, workloads: list[Workload]) -> None:
        """A forked worker inherits `workloads`; any other is sent each when it needs it."""
        inherited = {each.token: each for each in workloads} if will_fork() else {}
        self.child = Child(_serve, inherited)
        self.connection = self.child.connection
        self.tasks: deque[FitTask] = deque()  # the first is running
        self.deadline: float | None = None
        self.has_run_own_code = False
        self._inherited = set(inherited)
        self._token: str | None = None

    def send(self, workload: Workload, tasks: list[FitTask]) -> None:
        self.tasks.extend(tasks)
        with contextlib.suppress(OSError):  # it has died, which `receive` reports
            if self._token != workload.token:
                self._token = workload.token
                self.has_run_own_code |= not workload.code.is_released
                self.connection.send(self._token if self._token in self._inherited else workload)
            self.connection.send(tasks)

    def release(self) -> None:
        """Lets go of the data."""
        self._token = None
        with contextlib.suppress(OSError):
            self.connection.send(None)

    def receive(self) -> Reply | Failure | None:
        """A Failure is the process's last word. Raises EOFError or OSError if it has died."""
        message = self.connection.recv()
        if isinstance(message, Reply):
            self.tasks.popleft()
            self.deadline = None
        elif message == _STARTED:
            self.deadline = time.monotonic() + (self.tasks[0].timeout or 0)
            return None
        return message

    def cause_of_death(self) -> Failure:
        self.child.process.join(1)
        code = self.child.process.exitcode
        if code == -9:
            return Failure("Its process was killed (signal 9), most likely for lack of memory.")
        how = f"signal {-code}" if code and code < 0 else f"exit code {code}"
        return Failure(f"Its process crashed ({how}).")


def _serve(connection: Connection, inherited: dict[str, Workload]) -> None:
    # One thread: the folds fill the cores, and sums do not then depend on how many there are.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)
    # So that an estimator can start processes of its own, as it would anywhere else.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, inbox), daemon=True).start()
    runner = None
    try:
        while True:
            message = inbox.get()
            if isinstance(message, Exception):
                raise message
            if isinstance(message, list):
                assert runner is not None
                for task in message:
                    _run(task, runner, connection)
            elif message is None:
                runner = None
            else:
                runner = _runner_for(inherited[message] if isinstance(message, str) else message)
    except Exception as error:
        with contextlib.suppress(OSError):
            connection.send(failure_of(error))


def _listen(connection: Connection, inbox: "queue.SimpleQueue[Any]") -> None:
    """Reads beside the fitting, so the driver never blocks, and its death is noticed at once."""
    while True:
        try:
            inbox.put(connection.recv())
        except (EOFError, OSError):
            kill_group(os.getpid())
            os._exit(0)
        except Exception as error:  # it could not be unpickled
            inbox.put(error)


def _runner_for(workload: Workload) -> Runner:
    os.chdir(workload.folder)
    sys.path.extend(entry for entry in workload.import_path if entry not in sys.path)
    importlib.invalidate_caches()
    Snapshot(workload.code.packages).install()
    return Runner(workload)


def _run(task: FitTask, runner: Runner, connection: Connection) -> None:
    if task.timeout:
        for module in task.specs[0].modules:  # importing is start-up, not fitting
            with contextlib.suppress(Exception):
                importlib.import_module(module)
        connection.send(_STARTED)
    connection.send(runner.run(task))
