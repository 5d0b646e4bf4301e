"""A candidate, and its pipeline as plain data that any worker can be sent."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from valflow.results.study import Finding
from valflow.support.digests import digest
from valflow.support.pickled import Pickled


class InputFile(NamedTuple):
    """A file that a parameter names."""

    path: str
    digest: str
    is_only_read: bool  # which is not known of a file that the user's own code is given


@dataclass(frozen=True)
class Sweep:
    """A place in a shared fit. Candidates with one `key` differ only in the swept `value`."""

    key: str
    value: int
    cost: int = 1  # of a separate fit, relative to the others with that key


@dataclass(frozen=True, eq=False)
class PipelineSpec:
    """An unfitted pipeline: features, steps, an estimator and its options."""

    features: tuple[str, ...]
    steps: tuple[Pickled, ...]  # preprocessing, then the model's own steps
    estimator: Pickled
    seed: int = 0
    takes_label_codes: bool = False
    reverses_labels: bool = False  # so that the positive class has the code 1
    target_transform: str | None = None
    early_stopping: tuple[int, float] | None = None  # the patience, and the share watched
    calibrate: str | None = None
    threshold: float | Pickled | None = None  # fixed; or the metric and bounds to tune it for
    sweep: Sweep | None = None
    kernel: str = ""  # equal for specs that can be fitted on one kernel matrix
    files: tuple[InputFile, ...] = ()
    is_rule: bool = False  # its estimator is a baseline's `Rule`, which reads the dataset itself

    @cached_property
    def step_keys(self) -> tuple[str, ...]:
        """Names the data before the first step, and after each."""
        keys = [digest(self.features, self.target_transform, self.seed)]
        for step in self.steps:
            keys.append(digest(keys[-1], step.key))
        return tuple(keys)

    @cached_property
    def key(self) -> str:
        threshold = getattr(self.threshold, "key", self.threshold)
        after = (
            self.early_stopping,
            self.calibrate,
            threshold,
            *(each.digest for each in self.files),
        )
        return digest(self.step_keys[-1], self.estimator.key, after)

    @cached_property
    def modules(self) -> frozenset[str]:
        parts: list[Any] = [*self.steps, self.estimator, self.threshold]
        return frozenset().union(*(part.modules for part in parts if isinstance(part, Pickled)))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model at one setting of its varied parameters."""

    name: str  # unique in its study
    model: str
    spec: PipelineSpec
    estimator: str = ""  # the class's name
    params: dict[str, Any] = field(default_factory=dict)  # the grid's keys as written; JSON values
    fixed: dict[str, Any] = field(default_factory=dict)  # the model's other settings; JSON values
    simpler: dict[str, Literal["low", "high"]] = field(default_factory=dict)  # weightiest first
    findings: tuple[Finding, ...] = ()
    is_baseline: bool = False
