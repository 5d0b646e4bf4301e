"""Everything needed to fit one candidate, as plain data that any worker can be sent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from valflow.data.dataset import Dataset
from valflow.fitting.input_files import InputFile
from valflow.results.folds import Candidate
from valflow.results.study import Finding
from valflow.support.pickled import Pickled, digest, pickled


@dataclass(frozen=True)
class Sweep:
    """Candidates of one family differ only in a value that a single fit can answer."""

    family: str
    value: int
    cost: int = 1  # of a separate fit, relative to others of the family


@dataclass(frozen=True, eq=False)
class PipelineSpec:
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
    files: tuple[InputFile, ...] = ()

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
class Entrant:
    """A candidate as results show it, and as it is fitted."""

    candidate: Candidate
    spec: PipelineSpec
    findings: tuple[Finding, ...] = ()


def baseline_for(dataset: Dataset) -> Entrant:
    """The training mean, or the class prior."""
    classifies = dataset.task == "classification"
    guesser = DummyClassifier(strategy="prior") if classifies else DummyRegressor()
    return Entrant(
        Candidate("baseline", "baseline", type(guesser).__name__, key="baseline"),
        PipelineSpec((), (), pickled(guesser), takes_label_codes=classifies),
    )
