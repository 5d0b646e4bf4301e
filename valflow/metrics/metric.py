"""A metric: a formula with a name and a direction."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from valflow.metrics.rows import ScoredRows
from valflow.results.study import SIGNS, Direction


class Formula:
    """A metric's arithmetic, on weighted rows."""

    uses_labels = False
    needs_proba = False
    ranks = False
    pools = True  # the rows of different fits can be scored together
    is_extreme = False  # it is the score of the worst row
    is_custom = False  # code that can only be called, so it has no `influence`

    def value(self, rows: ScoredRows) -> np.ndarray:
        """The score, or UndefinedError. For resamples one score each, NaN where undefined."""
        raise NotImplementedError

    def influence(self, rows: ScoredRows) -> np.ndarray:
        """How far the score moves when each row counts once more, to first order. Sums to 0."""
        raise NotImplementedError

    def by_class(self, rows: ScoredRows) -> np.ndarray | None:
        """Of a macro average, each class's own score: NaN where the rows lack that class."""
        return None

    def is_total(self, rows: ScoredRows) -> bool:
        """Whether twice the rows give twice the score."""
        return False


@dataclass(frozen=True)
class MeanLoss(Formula):
    """The weighted mean of a loss for each row, or that mean's square root."""

    loss: Callable[[ScoredRows], np.ndarray]
    root: bool = False
    needs_proba: bool = False

    def value(self, rows: ScoredRows) -> np.ndarray:
        mean = rows.mean(self.loss(rows))
        return np.sqrt(mean) if self.root else mean

    def influence(self, rows: ScoredRows) -> np.ndarray:
        losses = self.loss(rows)
        mean = rows.mean(losses)
        slope = 0.5 / np.sqrt(mean) if self.root and mean > 0 else 1.0
        return (losses - mean) * rows.weights * (slope / rows.total)


@dataclass(frozen=True)
class Metric:
    """A formula, with its name and direction."""

    name: str
    direction: Direction
    formula: Formula
    limits: tuple[float, float] = (-math.inf, math.inf)  # the values that it can take
    output: int | None = None  # the one column of a vector target that it scores
    definition: str = ""  # what the name leaves unsaid
    function: Callable[..., Any] | None = None  # an imported metric's

    @property
    def key(self) -> str:
        """Its identity for caching."""
        return f"{self.name}({self.definition})" if self.definition else self.name

    @property
    def needs_proba(self) -> bool:
        return self.formula.needs_proba

    @property
    def uses_labels(self) -> bool:
        """It reads the predicted class, so a threshold changes it."""
        return self.formula.uses_labels

    @property
    def sign(self) -> int:
        """1 if higher is better, -1 if lower is, and 0 if neither."""
        return SIGNS[self.direction]

    def view(self, rows: ScoredRows) -> ScoredRows:
        """The rows as the formula takes them."""
        return rows if self.output is None else rows.outputs[self.output]

    def value(self, rows: ScoredRows) -> np.ndarray:
        return self.formula.value(self.view(rows))

    def influence(self, rows: ScoredRows) -> np.ndarray:
        return self.formula.influence(self.view(rows))
