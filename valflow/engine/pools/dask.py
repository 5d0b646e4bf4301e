"""Runs tasks on a Dask cluster. A worker may join or leave at any time."""

import contextlib
import queue
import time
import uuid
from collections.abc import Collection, Mapping
from concurrent.futures import CancelledError
from typing import Any

from valflow.config.imports import import_module
from valflow.engine.pools import dask_worker
from valflow.engine.requests import Failure, Workload
from valflow.engine.scheduler import Scheduler
from valflow.engine.tasks import FitTask, Reply
from valflow.errors import ValflowError
from valflow.support.code import environment_of

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 600  # a batch queue may take this long to start the first
_BATCH_SECONDS = 0.5
_RECOUNT_SECONDS = 2.0
_ATTEMPTS = 3
_RESUME = "Finished folds are kept: run again with --resume."


class DaskPool:
    """Workers behind a Dask scheduler."""

    cores, is_local = 1, False

    def __init__(self, address: str, workloads: list[Workload]) -> None:
        distributed = import_module("distributed", "execution", "cluster")
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ValflowError(
                f"The Dask scheduler at {address} did not answer ({error}). "
                "Start it, or leave out `execution.cluster` to run on this machine."
            ) from None
        self._address, self._name = address, uuid.uuid4().hex
        self._packages = sorted({name for each in workloads for name in each.code.versions})
        self._checked: set[str] = set()
        self._slots: list[tuple[str, int]] = []
        self._counted_at, self._staffed_at = -_RECOUNT_SECONDS, time.monotonic()
        self._running: dict[Any, tuple[tuple[str, int], list[FitTask]]] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._attempts: dict[int, int] = {}
        self._shared: tuple[str, Any] = ("", None)
        self._call: Any = None
        try:
            self._count_workers()
        except BaseException:
            self._client.close()
            raise

    @property
    def size(self) -> int:
        return max(len(self._slots), 1)

    def dispatch(self, workloads: Mapping[str, Workload], scheduler: Scheduler) -> None:
        self._count_workers()
        if not self._slots and (self._call is None or self._call.done()):
            # An adaptive cluster starts a worker only once a task waits for one.
            self._call = self._client.submit(dask_worker.stand_by, self._packages, pure=False)
        busy = {slot for slot, _ in self._running.values()}
        for slot in self._slots:
            if slot not in busy and (tasks := scheduler.take(slot, _BATCH_SECONDS, is_idle=True)):
                future = self._client.submit(
                    dask_worker.run_batch,
                    self._name,
                    self._share(workloads[tasks[0].workload]),
                    dask_worker.Batch(tasks),
                    workers=[slot[0]],
                    pure=False,
                )
                self._running[future] = slot, tasks
                future.add_done_callback(self._finished.put)

    def collect(self, scheduler: Scheduler, seconds: float) -> list[Reply]:
        try:
            finished = [self._finished.get(timeout=seconds)]
        except queue.Empty:
            finished = []
        while not self._finished.empty():
            finished.append(self._finished.get())
        finished += [
            future for future, (slot, _) in self._running.items() if slot not in self._slots
        ]
        replies: list[Reply] = []
        for future in dict.fromkeys(finished):
            if future in self._running:
                replies += self._replies_of(future, self._running.pop(future)[1], scheduler)
        return replies

    def cancel(self, numbers: Collection[int]) -> None:
        holders = {
            address
            for (address, _), tasks in self._running.values()
            if any(task.number in numbers for task in tasks)
        }
        if holders:
            with contextlib.suppress(OSError, KeyError):  # such a worker has left
                self._client.run(
                    dask_worker.cancel,
                    self._name,
                    set(numbers),
                    workers=[*holders],
                    on_error="ignore",
                )

    def close(self) -> None:
        with contextlib.suppress(OSError, RuntimeError, CancelledError):  # the scheduler has gone
            if self._client.status == "running":
                self._client.run(dask_worker.end_run, self._name, on_error="ignore")
            self._client.close(timeout=1)

    def _replies_of(self, future: Any, tasks: list[FitTask], scheduler: Scheduler) -> list[Reply]:
        try:
            if future.status == "finished":
                return list(future.result(timeout=60))
            cause = future.exception() if future.status == "error" else None
        except (OSError, CancelledError):
            cause = None  # the result went with its worker
        future.cancel()
        lost = []
        for task in tasks:
            self._attempts[task.number] = self._attempts.get(task.number, 0) + (cause is not None)
            if self._attempts[task.number] < _ATTEMPTS:
                scheduler.add(task)
            else:
                lost.append(Reply(task.number, Failure(f"It failed on the cluster: {cause!r}")))
        return lost

    def _share(self, workload: Workload) -> Any:
        token, future = self._shared
        if token != workload.token or future.status != "finished":
            (future,) = self._client.scatter([workload], broadcast=True, hash=False)
            self._shared = workload.token, future
        return future

    def _count_workers(self) -> None:
        now = time.monotonic()
        if now - self._counted_at < (_RECOUNT_SECONDS if self._slots else _RECOUNT_SECONDS / 10):
            return
        self._counted_at = now
        if self._client.status != "running":
            raise ValflowError(f"The Dask scheduler at {self._address} has gone away. {_RESUME}")
        try:
            threads = self._client.nthreads()
        except OSError:
            return
        self._check_versions(sorted(threads.keys() - self._checked))
        self._slots = [(at, i) for at in threads if at in self._checked for i in range(threads[at])]
        if self._slots:
            self._staffed_at = now
        elif now - self._staffed_at > WAIT_FOR_WORKERS_SECONDS:
            raise ValflowError(f"The Dask scheduler at {self._address} has no workers. {_RESUME}")

    def _check_versions(self, addresses: list[str]) -> None:
        if not addresses:
            return
        ours = environment_of(self._packages)
        found = self._client.run(
            dask_worker.environment, self._packages, workers=addresses, on_error="return"
        )
        for address, theirs in found.items():
            if isinstance(theirs, OSError):
                continue  # it left as soon as it came
            if isinstance(theirs, BaseException):
                raise ValflowError(f"The worker {address} cannot run valflow: {theirs!r}")
            differing = [
                f"{name} is {theirs.get(name) or 'missing'} there and {version} here"
                for name, version in ours.items()
                if theirs.get(name) != version
            ]
            if differing:
                raise ValflowError(
                    f"The worker {address} would give other numbers: {'; '.join(differing)}. "
                    "Install the same versions on every machine."
                )
            self._checked.add(address)
