"""What passes between the process that drives a study and the one that writes it to MLflow."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from valflow.results.study import Promotion, RunIds, StudyResult
    from valflow.serving.folder import ModelPackage
FoldKind = Literal["fold", "inner_fold", "test_fold"]
STOP = b"stop"  # overtakes every waiting message: mark the open runs KILLED, and exit
SECONDS_TO_STOP = 1.2


class Look(NamedTuple):
    """One study's use of its test rows. All but the sketch are digests."""

    target: str  # its name
    data: str  # the target's values
    test_rows: str  # their positions
    procedure: str  # every pipeline that is tested
    sketch: str  # a sample of the test rows' hashes, by which other studies know them


class Looks(NamedTuple):
    """What the ledger holds of one study."""

    ids: frozenset[tuple[str, str]]  # its test rows and its procedures
    sketch: str | None  # None where it is known to share test rows


class Holder(NamedTuple):
    """The version that has an alias."""

    version: int
    study_folder: Path  # with those of its study's artifacts that the store has
    model_folder: Path | None  # None if its files cannot be had


@dataclass(frozen=True)
class WriterSettings:
    """All that the writing process needs of its driver, since it may outlast one use."""

    number: int
    uri: str
    experiment: str
    fold_runs: bool
    resume: bool
    folder: Path
    environment: dict[str, str]
    driver: int  # its process id


@dataclass(frozen=True)
class StudyStart:
    """What is known of a study when it starts."""

    dataset: str
    task: str
    rows: int
    digest: str
    source: str
    config_yaml: str
    fingerprint: str  # the same for every attempt at one study
    metric: str
    direction: str
    protocol: str
    params: dict[str, Any]
    versions: dict[str, str]
    folder: Path  # the config's
    has_budget: bool = False
    model_name: str | None = None  # in the registry


class FoldEvent(NamedTuple):
    """One finished fold, ready to log."""

    candidate: str
    params: dict[str, str]  # the candidate's, as they are logged
    kind: FoldKind
    fold: int
    test_split: int | None
    split_name: str
    repeat: int
    metrics: dict[str, float]
    undefined: str
    start: int
    end: int


def now() -> int:
    """MLflow's clock: milliseconds since the epoch."""
    return int(time.time() * 1000)


class StoreCommands(Protocol):
    """What is asked of the writing process as a whole."""

    def ping(self) -> None: ...
    def start(self, number: int, start: StudyStart, time: int) -> None: ...
    def close(self, error: str | None) -> None: ...
    def release(self) -> None: ...


class StudyCommands(Protocol):
    """What is asked of one study's writer."""

    def fold(self, event: FoldEvent) -> None: ...
    def looks(self, look: Look) -> list[Looks]: ...
    def run_ids(self, candidates: list[dict[str, str]]) -> RunIds: ...
    def summarise(self, result: StudyResult) -> None: ...
    def artifacts(self, files: dict[str, bytes]) -> None: ...
    def reserve_model(self, result: StudyResult) -> str: ...
    def store_model(self, package: ModelPackage) -> None: ...
    def register(self, name: str) -> int: ...
    def holder(self, name: str, alias: str, folder: Path) -> Holder | None: ...
    def settle(self, name: str, promotion: Promotion) -> bool: ...
    def finish(self, result: StudyResult) -> None: ...


class Message(NamedTuple):
    """One command on its way. Only a call is answered."""

    study: int | None  # None for one of StoreCommands
    command: str
    arguments: tuple[Any, ...]
    is_call: bool = False
