"""What a worker is sent, and what it sends back. All of it is plain data."""

from dataclasses import dataclass

from valflow.engine.requests import Failure, Fitted, Output
from valflow.results.candidate import PipelineSpec
from valflow.results.folds import Split


@dataclass(frozen=True, eq=False)
class FitTask:
    """One fit on one split. With several specs, that fit answers for them all."""

    number: int  # unique in the driver's process, since runs share workers
    workload: str  # its token
    split: int | Split  # its place in the workload, if it has one
    specs: tuple[PipelineSpec, ...]
    timeout: float | None = None
    outputs: tuple[Output, ...] = ()
    threads: int = 1
    uses_every_row: bool = False


@dataclass(frozen=True, eq=False)
class Reply:
    """A worker's answer to one task."""

    task: int
    outcomes: list[Fitted | Failure] | Failure  # one for each spec, or one for the fit
    seconds: float = 0.0
