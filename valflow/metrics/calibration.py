"""Logistic recalibration (Cox 1958): the outcome regressed on the logit of its probability."""

import contextlib
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from valflow.metrics.labels import ONE_CLASS
from valflow.metrics.metric import Formula
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError

SUREST = 1e-9  # probabilities are kept this far from 0 and 1
MOST_STEPS = 50


class Recalibration:
    """The fit for one class. Without `has_slope`, the slope is held at 1."""

    def __init__(self, rows: ScoredRows, label: int, has_slope: bool = True) -> None:
        self.outcome, self.weights = rows.y == label, rows.row_weights
        logits = logit(rows.proba[:, label].astype(float).clip(SUREST, 1 - SUREST))
        inside, outside = logits[self.outcome], logits[~self.outcome]
        if not (len(inside) and len(outside)):
            raise UndefinedError(ONE_CLASS, by_data=True)
        if has_slope and np.ptp(logits) < 1e-9:
            raise UndefinedError("every row has the same probability")
        if has_slope and (inside.min() >= outside.max() or inside.max() <= outside.min()):
            raise UndefinedError("the probabilities separate the classes")
        self.terms = np.column_stack([np.ones(len(logits)), logits][: 1 + has_slope])
        self.offset = np.zeros(len(logits)) if has_slope else logits
        self.coefficients = np.zeros(1 + has_slope)
        self._fit()

    def _fit(self) -> None:
        """Newton's method. It runs on both sides of every fold, too often for a general solver."""
        for _ in range(MOST_STEPS):
            self.proba = expit(self.offset + self.terms @ self.coefficients)
            step = self.influences().sum(axis=1)
            if abs(step).max() < 1e-9:
                return
            before = self._deviance(self.coefficients)
            while self._deviance(self.coefficients + step) > before * (1 + 1e-12):
                step /= 2
            self.coefficients += step
        raise UndefinedError("the recalibration does not converge")

    def _deviance(self, coefficients: np.ndarray) -> float:
        logits = self.offset + self.terms @ coefficients
        return float(self.weights @ np.logaddexp(0, np.where(self.outcome, -logits, logits)))

    def influences(self) -> np.ndarray:
        """(coefficients, rows): how far each moves when a row counts once more."""
        information = (self.terms.T * (self.weights * self.proba * (1 - self.proba))) @ self.terms
        gradients = self.terms.T * (self.weights * (self.outcome - self.proba))
        return np.linalg.pinv(information) @ gradients


@dataclass(frozen=True)
class CalibrationLine(Formula):
    """The calibration slope; or calibration in the large, the intercept at a slope of 1."""

    is_slope: bool
    needs_proba = True

    def value(self, rows: ScoredRows) -> np.ndarray:
        if rows.draws is None:
            return np.asarray(self._fitted(rows).coefficients[-1])
        values = np.full(len(rows.draws), np.nan)
        for place, sample in enumerate(rows.samples()):
            with contextlib.suppress(UndefinedError):
                values[place] = self.value(sample)
        return values

    def influence(self, rows: ScoredRows) -> np.ndarray:
        return self._fitted(rows).influences()[-1]

    def _fitted(self, rows: ScoredRows) -> Recalibration:
        assert rows.dataset.positive is not None
        return Recalibration(rows, rows.dataset.positive, self.is_slope)
