"""What fitting produces, fold by fold."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from valflow.results.candidate import Candidate
from valflow.runtime.predictions import Predictions

Status = Literal["ok", "failed", "timeout", "dropped", "skipped"]


@dataclass(frozen=True, eq=False)
class Split:
    """Which rows train and which are scored, as sorted positions in the dataset."""

    name: str  # "fold 0", or the held-out value under the `column` strategy
    scored: np.ndarray
    pool: np.ndarray  # the rows that were split, one array shared by all its splits
    repeat: int = 0
    # Set only where training is not simply the rest of the pool, so that leave-one-out takes
    # linear memory. A bootstrap lists a row once for each time it was drawn.
    listed_train: np.ndarray | None = None
    allowed: np.ndarray | None = None  # the pool's rows that `train_where` lets train; shared too

    @property
    def trainable(self) -> np.ndarray:
        return self.pool if self.allowed is None else self.allowed

    @property
    def train(self) -> np.ndarray:
        if self.listed_train is not None:
            return self.listed_train
        return np.delete(self.trainable, self._scored_among_trainable())

    @property
    def train_size(self) -> int:
        if self.listed_train is not None:
            return len(self.listed_train)
        taken = self.scored if self.allowed is None else self._scored_among_trainable()
        return len(self.trainable) - len(taken)

    def _scored_among_trainable(self) -> np.ndarray:
        first, last = (np.searchsorted(self.trainable, self.scored, s) for s in ("left", "right"))
        return first[last > first]


@dataclass(frozen=True)
class Undefined:
    """A score that does not exist, and why."""

    reason: str
    by_data: bool = False  # the rows are the cause, so it is undefined for every candidate


Score = float | Undefined


@dataclass(frozen=True, eq=False)
class Learned:
    """What a fit learned, as far as it can be put in numbers."""

    kind: Literal["coefficients", "importances"] | None = None
    features: dict[str, float] = field(default_factory=dict)
    intercept: float | None = None
    threshold: float | None = None
    rounds: int | None = None  # kept by early stopping


@dataclass(frozen=True, eq=False)
class FoldResult:
    """One candidate, fitted on one split's training rows and scored on both sides."""

    train: dict[str, Score]
    held_out: dict[str, Score]
    predictions: Predictions  # for `Split.scored`, in its order
    learned: Learned = Learned()
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    reused: bool = False


@dataclass(eq=False)
class CandidateFolds:
    """A candidate's results, one for each split; None where it was not fitted."""

    candidate: Candidate
    folds: list[FoldResult | None]
    status: Status = "ok"
    error: str | None = None


@dataclass(eq=False)
class CVResults:
    """All candidates on one set of validation splits, in the config's order."""

    splits: list[Split]
    candidates: list[CandidateFolds]
    baseline: CandidateFolds
    pooled: bool = False  # row-wise leave-one-out: score all held-out predictions together
    adaptive: bool = False  # TPE read scores while deciding which candidates to try
    strategy: str = ""  # that made the splits
    untried: int = 0  # TPE's trials that the budget left no time to draw


@dataclass(frozen=True, eq=False)
class SplitPlan:
    """Every split of a study."""

    test: list[Split]  # empty for `test: none`
    validation: list[Split]  # the splits that choose the final model
    inner: list[list[Split]]  # with several test splits, each one's own validation splits
    test_strategy: str
    validation_strategy: str
    pooled: bool  # validation is row-wise leave-one-out
    test_pooled: bool  # the test level is
    description: str  # "20% test holdout, then 5-fold cross-validation, stratified"
