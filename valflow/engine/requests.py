"""What the engine is asked for, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from valflow.data.dataset import Dataset
from valflow.engine.fingerprints import Fingerprints
from valflow.fitting.fit import Fit
from valflow.results.candidate import Candidate
from valflow.results.folds import FoldResult, Split
from valflow.runtime.predictions import Predictions
from valflow.support.code import Code
from valflow.support.pickled import Pickled

# What the worker calls after the fit. It and what it returns must pickle.
# One that has a `key` is cached with the fold.
Output = Callable[[Fit, Split], Any]


@dataclass(frozen=True, eq=False)
class Workload:
    """What all fits of a study share. It goes to each worker once."""

    token: str
    dataset: Dataset
    metrics: Pickled
    splits: list[Split]  # those known at the start; any other travels with its tasks
    import_path: list[str]
    folder: str  # the working directory
    code: Code

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self.dataset)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "fingerprints"}


@dataclass(frozen=True, eq=False)
class FitRequest:
    """One candidate on one split of a workload's data."""

    workload: Workload
    candidate: Candidate
    split: Split
    outputs: tuple[Output, ...] = ()  # with any, its fit is not shared
    timeout: float | None = None
    uses_every_row: bool = False  # after early stopping, fit all rows at the rounds found


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit that succeeded."""

    result: FoldResult | None  # None for a split that scores no rows
    train_predictions: Predictions | None = None
    outputs: tuple[Any, ...] = ()  # as the request lists them


@dataclass(frozen=True)
class Failure:
    """A fit that failed. From a worker its texts are whole; from the engine, free of secrets."""

    error: str
    status: Literal["failed", "timeout"] = "failed"
    traceback: str = ""
    is_own_fault: bool = False  # valflow's, and not the candidate's
