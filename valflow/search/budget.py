"""Which candidates a search has time for."""

import itertools
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from valflow.results.folds import CandidateFolds

WAVES = 10  # in a budget, about. The one that the deadline cuts short is lost
_GROWTH = 3  # a wave is at most this many times all before it, as its time is only an estimate

Wave = list[CandidateFolds]


class Allowance(Protocol):
    """Hands out candidates in waves. Each is fitted on all folds before the next is asked for."""

    until: float  # the `time.monotonic()` at which the present wave is cut short

    @property
    def is_spent(self) -> bool: ...

    def waves(self, entered: list[CandidateFolds]) -> Iterator[Wave]:
        """Those that it leaves out are skipped."""

    def replay(self) -> "Allowance":
        """For a search on other splits: the same candidates, however long they take."""


class Budget:
    """An allowance of time. Every model's first candidate runs, then models share it evenly."""

    def __init__(self, seconds: float, workers: int, seed: int) -> None:
        self._seconds, self._workers = seconds, workers
        self._deadline, self.until = time.monotonic() + seconds, math.inf
        self._random = np.random.default_rng(seed)
        self._entered: dict[str, list[CandidateFolds]] = defaultdict(list)
        self._run: dict[str, list[Wave]] = defaultdict(list)  # the groups that shared a fit

    @property
    def is_spent(self) -> bool:
        return bool(self._run) and time.monotonic() >= self._deadline

    def waves(self, entered: list[CandidateFolds]) -> Iterator[Wave]:
        for each in entered:
            self._entered[each.candidate.model].append(each)
        if not self._run:
            yield from self._firsts()
            begun = {each for groups in self._run.values() for (each,) in groups}
            self.until, entered = self._deadline, [each for each in entered if each not in begun]
        waiting = self._queues(entered)
        while waiting and not self.is_spent:
            yield self._wave(waiting)

    def replay(self) -> "Replay":
        reached = {
            model: [each.status != "skipped" for each in own]
            for model, own in self._entered.items()
        }
        return Replay(reached)

    def _firsts(self) -> Iterator[Wave]:
        """Each model's first candidate, and the next for as long as they raise."""
        for place in itertools.count():
            wave = [
                own[place]
                for own in self._entered.values()
                if place < len(own) and all(each.status == "failed" for each in own[:place])
            ]
            if not wave:
                return
            for each in wave:
                self._run[each.candidate.model].append([each])
            yield wave

    def _queues(self, entered: list[CandidateFolds]) -> dict[str, deque[Wave]]:
        """Shuffled, so that a grid which is cut short is thinned and not cropped."""
        groups: dict[object, Wave] = defaultdict(list)
        for each in entered:
            sweep = each.candidate.spec.sweep
            groups[(each.candidate.model, sweep.key) if sweep else each].append(each)
        listed = list(groups.values())
        queues: dict[str, deque[Wave]] = defaultdict(deque)
        for place in self._random.permutation(len(listed)):
            queues[listed[place][0].candidate.model].append(listed[place])
        return queues

    def _wave(self, waiting: dict[str, deque[Wave]]) -> Wave:
        spent = {model: sum(map(_seconds_of, self._run[model])) for model in waiting}
        usual = {model: spent[model] / len(self._run[model]) for model in waiting}
        left = self._deadline - time.monotonic()
        work = self._workers * min(self._seconds / WAVES, left / 2)
        wave: Wave = []
        for _ in range(_GROWTH * sum(map(len, self._run.values()))):
            model = min(waiting, key=lambda each: spent[each] + usual[each])
            if (work := work - usual[model]) < 0 and wave:
                break
            self._run[model].append(group := waiting[model].popleft())
            wave += group
            spent[model] += usual[model]
            if not waiting[model]:
                del waiting[model]
            if not waiting:
                break
        return wave


class Replay:
    """An allowance of the candidates that another search reached, by their places in each model."""

    until = math.inf

    def __init__(self, reached: dict[str, list[bool]]) -> None:
        self._reached = reached
        self._counts: Counter[str] = Counter()

    @property
    def is_spent(self) -> bool:
        return not any(any(own[self._counts[model] :]) for model, own in self._reached.items())

    def waves(self, entered: list[CandidateFolds]) -> Iterator[Wave]:
        wave = []
        for each in entered:
            model = each.candidate.model
            place = self._counts[model]
            self._counts[model] += 1
            if any(self._reached[model][place : place + 1]):
                wave.append(each)
        yield wave

    def replay(self) -> "Replay":
        return Replay(self._reached)


def _seconds_of(group: Wave) -> float:
    return max(sum(fold.seconds for fold in each.folds if fold) for each in group)
