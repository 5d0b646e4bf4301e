"""Predictions, and the post-processors that change them after the estimator has spoken."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

import numpy as np

# name -> the function, and its inverse
TARGET_TRANSFORMS: dict[str, tuple[Any, Any]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    "sqrt": (np.sqrt, lambda root: np.square(np.maximum(root, 0))),
}


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's predictions for some rows. A class is its position among all the classes."""

    values: np.ndarray  # class positions, or numbers: (rows,) or (rows, outputs)
    proba: np.ndarray | None = None  # (rows, classes), zero for a class that training lacked
    # Only without `proba`: (rows, classes), higher is likelier. With two classes, one column
    # is the negative of the other.
    decision: np.ndarray | None = None
    bounds: np.ndarray | None = None  # (rows, 2): a prediction interval

    @property
    def scores(self) -> np.ndarray | None:
        """The probabilities, or else the decision scores."""
        return self.decision if self.proba is None else self.proba

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.values, self.proba, self.decision, self.bounds

    def take(self, positions: np.ndarray) -> "Predictions":
        taken: Any = (None if each is None else each[positions] for each in self.parts)
        return Predictions(*taken)

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        """End to end. A kind of score that any part lacks is left out."""
        columns = zip(*(each.parts for each in parts), strict=True)
        whole: Any = (None if any(a is None for a in c) else np.concatenate(c) for c in columns)
        return cls(*whole)


class PostProcessor(Protocol):
    """A step after the estimator, learned from out-of-fold predictions."""

    reads_margins: ClassVar[bool]  # as `decision`, in place of the estimator's own predictions

    def __call__(self, predictions: Predictions) -> Predictions: ...


@dataclass(frozen=True)
class Calibration:
    """Turns margins into calibrated probabilities."""

    calibrator: Any
    reads_margins: ClassVar[bool] = True

    def __call__(self, predictions: Predictions) -> Predictions:
        assert predictions.decision is not None
        proba = np.zeros(predictions.decision.shape)
        proba[:, self.calibrator.classes_] = self.calibrator.predict_proba(predictions.decision)
        return Predictions(proba.argmax(axis=1), proba)


@dataclass(frozen=True)
class Threshold:
    """Calls a row positive from this score up."""

    value: float
    positive: int
    reads_margins: ClassVar[bool] = False

    def __call__(self, predictions: Predictions) -> Predictions:
        assert predictions.scores is not None
        called = predictions.scores[:, self.positive] >= self.value
        return replace(predictions, values=np.where(called, self.positive, 1 - self.positive))


@dataclass(frozen=True)
class PredictionInterval:
    """Adds a prediction interval: a margin to each side, on the scale that was fitted."""

    margin: float
    transform: str | None = None
    reads_margins: ClassVar[bool] = False

    def __call__(self, predictions: Predictions) -> Predictions:
        forth, back = TARGET_TRANSFORMS.get(self.transform or "", (np.asarray, np.asarray))
        bounds = back(forth(predictions.values)[:, None] + [-self.margin, self.margin])
        return replace(predictions, bounds=bounds)
