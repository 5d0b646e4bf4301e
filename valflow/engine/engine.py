"""Gets jobs done: from the cache where it may, else by the fewest fits."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from valflow.engine.cache import Cache, CacheEntry
from valflow.engine.fingerprints import Fingerprints
from valflow.engine.messages import redacted
from valflow.engine.pools.local import Pool
from valflow.engine.scheduler import Scheduler
from valflow.engine.tasks import Failure, FitTask, Fitted, Reply, Workload
from valflow.errors import ValflowError
from valflow.metrics.metric import Metric
from valflow.metrics.score import score
from valflow.results.candidate import PipelineSpec
from valflow.results.folds import CandidateFolds, FoldResult, Split
from valflow.support.tracebacks import OWN_FAULT, summary, with_details

Reuse = Literal["nothing", "released", "everything"]
FINAL_FIT_TIMEOUTS = 10  # the test fit and the refit have more rows, and no rival to fall back on

_task_numbers = itertools.count()


@dataclass(eq=False)
class Job:
    """One candidate on one split. Its result, or its failure, lands in `evaluation`."""

    spec: PipelineSpec
    split: Split
    evaluation: CandidateFolds
    position: int = 0  # in `evaluation.folds`
    on_result: Callable[["Job", FoldResult], None] | None = None
    is_final: bool = False
    keeps_model: bool = False
    uses_every_row: bool = False
    model: bytes | None = None
    is_done: bool = False

    @property
    def is_settled(self) -> bool:
        return self.is_done or self.evaluation.status != "ok"


class Engine:
    def __init__(
        self,
        workload: Workload,
        metrics: list[Metric],
        pool: Pool,
        cache: Cache,
        reuse: Reuse,
        timeout: float | None,
        on_tick: Callable[[], None],
        secrets: Mapping[str, str],
    ) -> None:
        self._secrets = secrets
        self.pool = pool
        self.fingerprints = Fingerprints(workload.dataset)
        self._workload, self._metrics, self._cache = workload, metrics, cache
        self._reuse, self._timeout, self._on_tick = reuse, timeout, on_tick
        self._metric_keys = {each.name: each.key for each in metrics if each.function is None}
        self._split_numbers = {split: number for number, split in enumerate(workload.splits)}
        self._scheduler = Scheduler(self._still_wanted)
        self._has_new_failures = False
        self._open: dict[int, tuple[FitTask, list[Job]]] = {}

    def submit(self, jobs: list[Job]) -> None:
        shared: dict[object, list[Job]] = defaultdict(list)
        for job in jobs:
            if result := self._from_cache(job):
                self._finish(job, result)
                self._on_tick()
            else:
                sweep = None if job.keeps_model else job.spec.sweep
                shared[(job.split, sweep.family) if sweep else job].append(job)
        threads = max(self.pool.cores // max(len(shared), 1), 1)
        for group in shared.values():
            self._queue(group, threads)
        self.pool.dispatch(self._workload, self._scheduler)

    def wait(self, jobs: list[Job]) -> None:
        for job in jobs:
            while not job.is_settled:
                self.pool.dispatch(self._workload, self._scheduler)
                replies = self.pool.collect(self._scheduler, seconds=0.1)
                finished = [pair for reply in replies for pair in self._sort_out(reply)]
                if self._has_new_failures:
                    self._cancel_unwanted()
                # Workers get their next tasks before the driver turns to storing and logging.
                self.pool.dispatch(self._workload, self._scheduler)
                for done, fitted in finished:
                    self._store(done, fitted)
                self._on_tick()

    def _queue(self, jobs: list[Job], threads: int = 1) -> None:
        first = jobs[0]
        task = FitTask(
            number=next(_task_numbers),
            split=self._split_numbers[first.split],
            specs=tuple(job.spec for job in jobs),
            timeout=self._timeout and self._timeout * (FINAL_FIT_TIMEOUTS if first.is_final else 1),
            keeps_model=first.keeps_model,
            threads=threads,
            uses_every_row=first.uses_every_row,
        )
        self._open[task.number] = task, jobs
        self._scheduler.add(task)

    def _still_wanted(self, task: FitTask) -> FitTask | None:
        """The task without the candidates that have failed on another split since."""
        _, jobs = self._open.get(task.number, (task, []))
        alive = [job for job in jobs if not job.is_settled]
        if not alive:
            self._open.pop(task.number, None)
            return None
        if len(alive) < len(jobs):
            task = replace(task, specs=tuple(job.spec for job in alive))
            self._open[task.number] = task, alive
        return task

    def _cancel_unwanted(self) -> None:
        unwanted = {
            number
            for number, (_, jobs) in self._open.items()
            if all(job.is_settled for job in jobs)
        }
        for number in unwanted:
            del self._open[number]
        self.pool.cancel(unwanted)
        self._has_new_failures = False

    def _sort_out(self, reply: Reply) -> list[tuple[Job, Fitted]]:
        """Records the failures, and returns the rest."""
        if reply.task not in self._open:  # it was cancelled, perhaps by an earlier study
            return []
        task, jobs = self._open.pop(reply.task)
        outcomes = reply.outcomes
        if isinstance(outcomes, Failure):
            if outcomes.is_own_fault:
                raise ValflowError(
                    self._explained(
                        outcomes, f"While fitting {jobs[0].evaluation.candidate.name}: "
                    )
                )
            if len(jobs) > 1:  # it may be the largest value's fault alone
                for job in jobs:
                    self._queue([job])
                return []
            outcomes = [outcomes]
        else:
            self._scheduler.record(task, reply.seconds)
        fitted = []
        for job, outcome in zip(jobs, outcomes, strict=True):
            if job.is_settled:
                continue
            if isinstance(outcome, Fitted):
                fitted.append((job, outcome))
            else:
                job.evaluation.status, job.evaluation.error = (
                    outcome.status,
                    self._explained(outcome),
                )
                self._has_new_failures = True
        return fitted

    def _explained(self, failure: Failure, context: str = "") -> str:
        message = context + summary(failure.error, self._secrets)
        if failure.is_own_fault:
            message = f"{message.rstrip('.')}. {OWN_FAULT}"
        return with_details(message, failure.traceback, self._secrets)

    def _store(self, job: Job, fitted: Fitted) -> None:
        job.model, job.is_done = fitted.model, True
        if fitted.result and fitted.train_predictions:
            result = redacted(fitted.result, self._secrets)
            entry = CacheEntry(result, fitted.train_predictions, self._metric_keys)
            self._cache.write(self.fingerprints.fold(job.spec, job.split), entry)
            self._finish(job, result)

    def _finish(self, job: Job, result: FoldResult) -> None:
        job.evaluation.folds[job.position], job.is_done = result, True
        if job.on_result:
            job.on_result(job, result)

    def _from_cache(self, job: Job) -> FoldResult | None:
        if self._reuse == "nothing" or job.keeps_model:
            return None
        if self._reuse == "released" and not self.fingerprints.code(job.spec).is_released:
            return None
        entry = self._cache.read(self.fingerprints.fold(job.spec, job.split))
        if entry is None:
            return None
        train, held_out = entry.result.train, entry.result.held_out
        new = [m for m in self._metrics if m.function or entry.metric_keys.get(m.name) != m.key]
        if new:
            dataset = self._workload.dataset
            train = train | score(new, dataset, job.split.train, entry.train_predictions)
            held_out = held_out | score(new, dataset, job.split.scored, entry.result.predictions)
        result = replace(
            entry.result,
            train={each.name: train[each.name] for each in self._metrics},
            held_out={each.name: held_out[each.name] for each in self._metrics},
            reused=True,
        )
        return redacted(result, self._secrets) if new else result
