"""Runs the fits of one run: from the cache where it may, else by the fewest tasks."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from valflow.engine.cache import Cache, Reuse
from valflow.engine.cached_folds import CachedFolds
from valflow.engine.requests import Failure, FitRequest, Fitted, Workload
from valflow.engine.scheduler import Pool, Scheduler
from valflow.engine.tasks import FitTask, Reply
from valflow.errors import ValflowError
from valflow.results.folds import Split
from valflow.support.tracebacks import OWN_FAULT, summary, with_details

_TICK_SECONDS = 0.1
_task_numbers = itertools.count()


class Engine:
    """Takes fit requests, and gives their outcomes as they come. It knows nothing of a search."""

    def __init__(
        self,
        pool: Pool,
        cache: Cache,
        reuse: Reuse = "released",
        secrets: Mapping[str, str] = {},
        on_tick: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_tick` is called several times a second while it works, and may raise to end that."""
        self.pool = pool
        self._cache, self._reuse, self._secrets, self._on_tick = cache, reuse, secrets, on_tick
        self._scheduler = Scheduler(self._still_wanted)
        self._workloads: dict[str, Workload] = {}
        self._cached: dict[Workload, CachedFolds] = {}
        self._split_numbers: dict[Workload, dict[Split, int]] = {}
        self._tasks: dict[int, tuple[FitTask, list[FitRequest]]] = {}  # waiting or running
        self._unfinished: dict[FitRequest, int] = {}  # with the number of its task
        self._finished: dict[FitRequest, Fitted | Failure] = {}  # and not yet asked for

    def submit(self, requests: Iterable[FitRequest]) -> None:
        """Queues them. Those that are submitted together share a fit where that is exact."""
        shared: dict[object, list[FitRequest]] = defaultdict(list)
        for each in requests:
            if each.workload not in self._cached:
                self._admit(each.workload)
            if fitted := self._cached[each.workload].read(each):
                self._finished[each] = fitted
                self._on_tick()
            else:
                sweep = None if each.outputs else each.candidate.spec.sweep
                terms = each.workload, each.split, each.timeout, each.uses_every_row
                shared[(sweep.key, *terms) if sweep else each].append(each)
        for group in shared.values():
            self._queue(group)

    def results(
        self, requests: Iterable[FitRequest], until: float = math.inf
    ) -> Iterator[tuple[FitRequest, Fitted | Failure]]:
        """Each outcome once, until none is left or `time.monotonic()` passes `until`.

        Requests that are unfinished by then go on, and can be asked for again or cancelled.
        """
        self.pool.dispatch(self._workloads, self._scheduler)
        listed = list(requests)
        wanted = set(listed)
        while True:
            for each in [each for each in self._finished if each in wanted]:
                if each in self._finished:  # the caller may have cancelled it since
                    yield each, self._finished.pop(each)
            while listed and listed[-1] not in self._unfinished:
                listed.pop()
            left = until - time.monotonic()
            if not listed or left <= 0:
                return
            self._step(min(left, _TICK_SECONDS))

    def cancel(self, requests: Iterable[FitRequest]) -> None:
        """They give no outcome. A running task is stopped unless another request needs it."""
        unwanted = set()
        for each in requests:
            self._finished.pop(each, None)
            number = self._unfinished.pop(each, None)
            if number is not None and not self._waiting_for(number):
                del self._tasks[number]
                unwanted.add(number)
        self.pool.cancel(unwanted)

    def _admit(self, workload: Workload) -> None:
        self._workloads[workload.token] = workload
        self._cached[workload] = CachedFolds(self._cache, workload, self._reuse, self._secrets)
        self._split_numbers[workload] = {split: at for at, split in enumerate(workload.splits)}

    def _queue(self, requests: list[FitRequest]) -> None:
        first = requests[0]
        task = FitTask(
            number=next(_task_numbers),
            workload=first.workload.token,
            split=self._split_numbers[first.workload].get(first.split, first.split),
            specs=tuple(each.candidate.spec for each in requests),
            timeout=first.timeout,
            outputs=first.outputs,
            uses_every_row=first.uses_every_row,
        )
        self._tasks[task.number] = task, requests
        self._unfinished.update(dict.fromkeys(requests, task.number))
        self._scheduler.add(task)

    def _still_wanted(self, task: FitTask) -> FitTask | None:
        """The task as it is sent: without requests cancelled since, and with its threads."""
        if task.number not in self._tasks:
            return None
        task, requests = self._tasks[task.number]
        alive = self._waiting_for(task.number)
        if len(alive) < len(requests):
            task = replace(task, specs=tuple(each.candidate.spec for each in alive))
            self._tasks[task.number] = task, alive
        return replace(task, threads=threads) if (threads := self._cores_each()) > 1 else task

    def _cores_each(self) -> int:
        """The cores that each open task can have. The baseline's are over at once."""
        if len(self._tasks) > 2 * self.pool.cores:
            return 1
        busy = sum(not own[0].candidate.is_baseline for _, own in self._tasks.values())
        return self.pool.cores // max(busy, 1)

    def _waiting_for(self, number: int) -> list[FitRequest]:
        return [each for each in self._tasks[number][1] if self._unfinished.get(each) == number]

    def _step(self, seconds: float) -> None:
        self.pool.dispatch(self._workloads, self._scheduler)
        replies = self.pool.collect(self._scheduler, seconds)
        outcomes = [pair for reply in replies for pair in self._outcomes_in(reply)]
        # Workers get their next tasks before the driver turns to storing and logging. After a
        # failure, the caller first gets the chance to cancel that candidate's other folds.
        if all(isinstance(outcome, Fitted) for _, outcome in outcomes):
            self.pool.dispatch(self._workloads, self._scheduler)
        for request, outcome in outcomes:
            del self._unfinished[request]
            if isinstance(outcome, Fitted):
                self._finished[request] = self._cached[request.workload].write(request, outcome)
            else:
                self._finished[request] = Failure(self._explained(outcome), outcome.status)
        self._on_tick()

    def _outcomes_in(self, reply: Reply) -> list[tuple[FitRequest, Fitted | Failure]]:
        if reply.task not in self._tasks:  # it was cancelled, perhaps by an earlier run
            return []
        waiting = dict.fromkeys(self._waiting_for(reply.task))
        task, requests = self._tasks.pop(reply.task)
        outcomes = reply.outcomes
        if not isinstance(outcomes, Failure):
            self._scheduler.record(task, reply.seconds)
        elif outcomes.is_own_fault:
            context = f"While fitting {requests[0].candidate.name}: "
            raise ValflowError(self._explained(outcomes, context))
        elif len(requests) > 1:  # it may be the largest value's fault alone
            for each in waiting:
                self._queue([each])
            return []
        else:
            outcomes = [outcomes]
        pairs = zip(requests, outcomes, strict=True)
        return [(each, outcome) for each, outcome in pairs if each in waiting]

    def _explained(self, failure: Failure, context: str = "") -> str:
        message = context + summary(failure.error, self._secrets)
        if failure.is_own_fault:
            message = f"{message.rstrip('.')}. {OWN_FAULT}"
        return with_details(message, failure.traceback, self._secrets)
