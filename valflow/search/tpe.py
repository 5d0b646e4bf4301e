"""Optuna's tree-structured Parzen estimator, asked in batches of a fixed size.

The size does not follow the number of workers, so the trials depend on the seed alone.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from valflow.candidates.model_space import ModelSpace
from valflow.config.imports import import_module
from valflow.config.models import Range
from valflow.results.candidate import Candidate
from valflow.search.samplers import sampled_space, setting_of

RANDOM_TRIALS = 8  # the first batch
BATCH = 4
_ASKS_PER_TRIAL = 10  # before a small space is taken to be used up


class TpeSampler:
    """Candidates that Optuna's TPE picks by the scores so far."""

    def __init__(self, space: ModelSpace, trials: int, seed: int) -> None:
        self._optuna = optuna = import_module("optuna", *space.key, "search", "method")
        self._model_space, self._trials = space, trials
        self._space = sampled_space(space)
        self._distributions = {path: self._distribution(each) for path, each in self._space.items()}
        self._scores: dict[str, float | None] = {}  # by spec
        self._asked: list[tuple[Any, str]] = []
        self._new: list[str] = []
        with self._quiet():
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
            self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self) -> list[Candidate]:
        wanted = min(BATCH if self._scores else RANDOM_TRIALS, self._trials - len(self._scores))
        candidates: dict[str, Candidate] = {}
        for _ in range(wanted * _ASKS_PER_TRIAL):
            with self._quiet():
                trial = self._study.ask(self._distributions)
            candidate = self._model_space.at(setting_of(self._space, trial.params))
            self._asked.append((trial, candidate.spec.key))
            if candidate.spec.key not in self._scores:
                candidates[candidate.spec.key] = candidate
            if len(candidates) == wanted:
                break
        self._new = list(candidates)
        return list(candidates.values())

    def tell(self, scores: list[float | None]) -> None:
        self._scores.update(zip(self._new, scores, strict=True))
        with self._quiet():
            for trial, key in self._asked:
                score = self._scores[key]
                self._study.tell(trial, float("-inf") if score is None else score)
        self._asked, self._new = [], []

    def _distribution(self, dimension: Range | list[Any]) -> Any:
        kinds = self._optuna.distributions
        if isinstance(dimension, list):
            return kinds.CategoricalDistribution(range(len(dimension)))
        kind = kinds.IntDistribution if dimension.is_whole else kinds.FloatDistribution
        return kind(dimension.start, dimension.stop, log=dimension.log)

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        logging = self._optuna.logging
        before = logging.get_verbosity()
        logging.set_verbosity(logging.ERROR)
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        finally:
            logging.set_verbosity(before)
