"""What passes between the process that drives a study and the one that writes it to MLflow."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

FoldKind = Literal["fold", "inner_fold", "test_fold"]
Message = tuple[Any, ...]  # a command's name, then its arguments

STOP = b"stop"  # overtakes every waiting message: mark the open runs KILLED, and exit
SECONDS_TO_STOP = 1.2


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


class CandidateInfo(NamedTuple):
    name: str
    params: dict[str, str]  # as they are logged


class FoldEvent(NamedTuple):
    candidate: CandidateInfo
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
