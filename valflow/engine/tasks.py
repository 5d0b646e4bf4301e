"""What a worker is sent, and what it sends back. All of it is plain data."""

from dataclasses import dataclass
from typing import Literal

from valflow.data.dataset import Dataset
from valflow.results.candidate import PipelineSpec
from valflow.results.folds import FoldResult, Predictions, Split
from valflow.support.code import Code
from valflow.support.pickled import Pickled


@dataclass(frozen=True, eq=False)
class Workload:
    """What all tasks of a study share. It goes to each worker once."""

    token: str
    dataset: Dataset
    metrics: Pickled
    splits: list[Split]
    import_path: list[str]
    folder: str  # the working directory
    code: Code


@dataclass(frozen=True, eq=False)
class FitTask:
    """One fit on one split. With several recipes, that fit answers for them all."""

    number: int  # unique in the driver's process, since studies share workers
    split: int
    specs: tuple[PipelineSpec, ...]
    timeout: float | None = None
    keeps_model: bool = False
    threads: int = 1
    uses_every_row: bool = False  # also those that early stopping watched


@dataclass(frozen=True, eq=False)
class Fitted:
    result: FoldResult | None  # None for a refit, which scores no rows
    train_predictions: Predictions | None
    model: bytes | None = None


@dataclass(frozen=True)
class Failure:
    """Its texts are whole, for the driver to take secrets out of before it shortens them."""

    error: str
    status: Literal["failed", "timeout"] = "failed"
    traceback: str = ""
    is_own_fault: bool = False  # valflow's, and not the candidate's


@dataclass(frozen=True, eq=False)
class Reply:
    task: int
    outcomes: list[Fitted | Failure] | Failure  # one for each recipe, or one for the fit
    seconds: float = 0.0
