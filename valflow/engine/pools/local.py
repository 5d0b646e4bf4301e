"""Workers on this machine. One that dies or hangs is replaced, and costs only its own task."""

import time
from collections.abc import Collection, Mapping
from multiprocessing.connection import wait

from valflow.engine.pools.worker import Worker
from valflow.engine.requests import Failure, Workload
from valflow.engine.scheduler import Scheduler
from valflow.engine.tasks import Reply

_SECONDS_AHEAD = 0.2  # of short tasks, sent at once so that a worker never waits for the driver

_SECONDS_OF_GRACE = 1.0  # for a cancelled task to end by itself, which is cheaper than a new worker
# Kept between the runs of one Python session, which spares each the seconds of starting them.
_idle_workers: list[Worker] = []


class LocalPool:
    """Worker processes on this machine."""

    is_local = True

    def __init__(self, size: int, workloads: list[Workload], cores: int | None = None) -> None:
        self.size, self.cores = size, cores or size
        self._workloads = workloads
        self._workers = [self._worker() for _ in range(size)]
        self._cancelled: dict[int, float] = {}  # task -> when its worker is killed

    def dispatch(self, workloads: Mapping[str, Workload], scheduler: Scheduler) -> None:
        slots = sorted(range(self.size), key=lambda slot: len(self._workers[slot].tasks))
        for slot in slots:
            worker = self._workers[slot]
            queued = sum(scheduler.expected_seconds(task) for task in worker.tasks)
            if queued < _SECONDS_AHEAD / 2:
                tasks = scheduler.take(slot, _SECONDS_AHEAD - queued, is_idle=not worker.tasks)
                if tasks:
                    worker.send(workloads[tasks[0].workload], tasks)

    def collect(self, scheduler: Scheduler, seconds: float) -> list[Reply]:
        ready = wait([worker.connection for worker in self._workers], seconds)
        replies: list[Reply] = []
        for slot, worker in enumerate(self._workers):
            failure = self._read(worker, replies) if worker.connection in ready else None
            if failure := failure or self._overdue(worker):
                worker.child.kill()
                if worker.tasks:
                    replies.append(Reply(worker.tasks.popleft().number, failure))
                for task in worker.tasks:
                    scheduler.add(task)
                self._workers[slot] = self._worker()
        return replies

    def cancel(self, numbers: Collection[int]) -> None:
        held = [task.number for worker in self._workers for task in worker.tasks]
        end = time.monotonic() + _SECONDS_OF_GRACE
        self._cancelled = {
            number: self._cancelled.get(number, end)
            for number in held
            if number in numbers or number in self._cancelled
        }

    def close(self) -> None:
        for worker in self._workers:
            if worker.tasks or worker.has_run_own_code or worker.child.is_forked:
                worker.child.kill()
            else:
                worker.release()
                _idle_workers.append(worker)
        self._workers = []

    def _read(self, worker: Worker, replies: list[Reply]) -> Failure | None:
        """Adds its replies to `replies`. Returns why it has ended, if it has."""
        try:
            while not isinstance(message := worker.receive(), Failure):
                replies += filter(None, [message])
                if not (worker.tasks and worker.connection.poll()):
                    return None
        except (EOFError, OSError):
            return worker.cause_of_death()
        return message

    def _overdue(self, worker: Worker) -> Failure | None:
        if not worker.tasks:
            return None
        task, now, failure = worker.tasks[0], time.monotonic(), None
        if now > self._cancelled.get(task.number, now):
            failure = Failure("It was cancelled.")
        elif worker.deadline and now > worker.deadline:
            failure = Failure(f"It did not finish in {task.timeout:g} s.", "timeout")
        return None if failure and worker.connection.poll() else failure

    def _worker(self) -> Worker:
        while _idle_workers:
            if (worker := _idle_workers.pop()).child.process.is_alive():
                return worker
        return Worker(self._workloads)
