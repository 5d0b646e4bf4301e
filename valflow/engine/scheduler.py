"""The tasks that wait, and which of a pool's workers gets which.

A worker keeps to one split until that is done, so it preprocesses that split once. Within a split
the slowest tasks go first, and at the end idle workers share what is left.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Protocol

from valflow.engine.requests import Workload
from valflow.engine.tasks import FitTask, Reply

_MOST_IN_A_BATCH = 64


class Scheduler:
    """The queue of tasks, by split."""

    def __init__(
        self, still_wanted: Callable[[FitTask], FitTask | None] = lambda task: task
    ) -> None:
        self._still_wanted = still_wanted
        self._waiting: dict[Hashable, list[FitTask]] = {}  # by split; the next to run is last
        self._unclaimed: deque[Hashable] = deque()
        self._claims: dict[Hashable, Hashable] = {}
        self._seconds: dict[tuple[str, str], float] = {}

    def add(self, task: FitTask) -> None:
        split = task.workload, task.split
        if split not in self._waiting:
            self._waiting[split] = []
            self._unclaimed.append(split)
        self._waiting[split].append(task)

    def record(self, task: FitTask, seconds: float) -> None:
        self._seconds[task.workload, task.specs[0].key] = seconds

    def expected_seconds(self, task: FitTask) -> float:
        return self._seconds.get((task.workload, task.specs[0].key), math.inf)

    def take(self, worker: Hashable, seconds: float, is_idle: bool) -> list[FitTask]:
        """About `seconds` of work from one split. Only an idle worker is given more than that."""
        batch: list[FitTask] = []
        while not batch and (split := self._split_for(worker, is_idle)) is not None:
            waiting = self._waiting[split]
            while waiting and len(batch) < _MOST_IN_A_BATCH:
                if (task := self._still_wanted(waiting.pop())) is None:
                    continue
                seconds -= self.expected_seconds(task)
                if seconds < 0 and (batch or not is_idle):
                    waiting.append(task)
                    return batch
                batch.append(task)
            if not waiting:
                del self._waiting[split]
        return batch

    def _split_for(self, worker: Hashable, is_idle: bool) -> Hashable | None:
        if (claimed := self._claims.get(worker)) in self._waiting:
            return claimed
        while self._unclaimed and self._unclaimed[0] not in self._waiting:
            self._unclaimed.popleft()
        # Near the end, a busy worker must not hold a split back from one that is free sooner.
        if self._unclaimed and (is_idle or len(self._unclaimed) > len(self._claims)):
            split = self._unclaimed.popleft()
        elif self._waiting and is_idle:
            split = max(self._waiting, key=lambda each: len(self._waiting[each]))
        else:
            return None
        self._claims[worker] = split
        self._order(self._waiting[split])
        return split

    def _order(self, tasks: list[FitTask]) -> None:
        """Tasks with the same input stay together. Of untimed ones, the last listed is first."""
        slowest: dict[Hashable, tuple[float, int]] = {}
        for task in tasks:
            own = self.expected_seconds(task), task.number
            for shared in _inputs(task):
                slowest[shared] = max(slowest.get(shared, own), own)
        tasks.sort(key=lambda task: (*map(slowest.get, _inputs(task)), self.expected_seconds(task)))


def _inputs(task: FitTask) -> tuple[Hashable, Hashable]:
    """Names its transformed data, and the kernel matrix of those."""
    spec = task.specs[0]
    return spec.step_keys[-1], (spec.step_keys[-1], spec.kernel)


class Pool(Protocol):
    """Workers that take tasks from a scheduler."""

    cores: int  # that one task may use, if it runs alone
    is_local: bool  # its workers and the driver see the same files

    @property
    def size(self) -> int:
        """The number of tasks that run at once."""

    def dispatch(self, workloads: Mapping[str, Workload], scheduler: Scheduler) -> None:
        """Gives work to every worker that has room for it."""

    def collect(self, scheduler: Scheduler, seconds: float) -> list[Reply]:
        """Waits up to `seconds` for replies. Tasks that were lost go back to the scheduler."""

    def cancel(self, numbers: Collection[int]) -> None:
        """Stops these tasks if they are running. A reply to them may still come."""

    def close(self) -> None: ...
