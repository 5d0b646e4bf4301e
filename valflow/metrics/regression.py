"""Formulas for a numeric target."""

from dataclasses import dataclass

import numpy as np

from valflow.metrics.metric import Formula
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError, ratio


def squared_error(rows: ScoredRows) -> np.ndarray:
    return rows.squared_errors


def absolute_error(rows: ScoredRows) -> np.ndarray:
    return rows.errors


def relative_error(rows: ScoredRows) -> np.ndarray:
    if not rows.y.all():
        raise UndefinedError("a target is zero", by_data=True)
    return rows.errors / np.abs(rows.y)


def percentage_error(rows: ScoredRows) -> np.ndarray:
    return 100 * relative_error(rows)


def scaled_error(rows: ScoredRows) -> np.ndarray:
    assert rows.dataset.scales is not None
    if not (scales := rows.dataset.scales[rows.positions]).all():
        raise UndefinedError("the target never changes in the training rows", by_data=True)
    return rows.errors / scales


def fractional_error(rows: ScoredRows) -> np.ndarray:
    _require_above(rows, 0, "is not positive")
    return rows.errors / np.minimum(rows.y, rows.predictions.values)


def squared_log_error(rows: ScoredRows) -> np.ndarray:
    _require_above(rows, -1, "is -1 or less")
    return (np.log1p(rows.predictions.values, dtype=float) - np.log1p(rows.y)) ** 2


def _require_above(rows: ScoredRows, floor: float, fault: str) -> None:
    if rows.y.min() <= floor:
        raise UndefinedError(f"a target {fault}", by_data=True)
    if rows.predictions.values.min() <= floor:
        raise UndefinedError(f"a prediction {fault}")


class R2(Formula):
    """The coefficient of determination."""

    def value(self, rows: ScoredRows) -> np.ndarray:
        # Measured from one of its own values, a constant target has a variance of exactly zero.
        shifted = rows.y - rows.y[0]
        centred = shifted - shifted.sum() / len(shifted)
        square = rows.mean(centred * centred)
        variance = square - rows.mean(centred) ** 2
        variance = variance * (variance > 1e-13 * square)
        reason = "only one row is scored" if len(rows) == 1 else "the target is constant"
        return 1 - ratio(rows.mean(rows.squared_errors), variance, reason, by_data=True)

    def influence(self, rows: ScoredRows) -> np.ndarray:
        squares = (rows.y - rows.mean(rows.y)) ** 2
        spread = rows.weights @ squares
        unexplained = rows.weights @ rows.squared_errors / spread
        return (unexplained * squares - rows.squared_errors) * rows.weights / spread


class WeightedPercentageError(Formula):
    """The absolute errors as a percentage of the absolute targets, each summed."""

    def value(self, rows: ScoredRows) -> np.ndarray:
        errors, size = rows.mean(rows.errors), rows.mean(np.abs(rows.y))
        return 100 * ratio(errors, size, "every target is zero", by_data=True)

    def influence(self, rows: ScoredRows) -> np.ndarray:
        excess = 100 * rows.errors - self.value(rows) * np.abs(rows.y)
        return excess * rows.weights / (rows.weights @ np.abs(rows.y))


class MedianAbsoluteError(Formula):
    """The median of the absolute errors."""

    def value(self, rows: ScoredRows) -> np.ndarray:
        return _error_quantiles(rows, 0.5)[0]

    def influence(self, rows: ScoredRows) -> np.ndarray:
        reach = min(0.4, len(rows) ** (-1 / 3))
        low, median, high = _error_quantiles(rows, 0.5 - reach, 0.5, 0.5 + reach)
        sides = np.sign(rows.errors - median)
        sparsity = (high - low) / (2 * reach)  # one over the density of errors at their median
        return (sides - rows.mean(sides)) * rows.weights * (sparsity / 2 / rows.total)


def _error_quantiles(rows: ScoredRows, *shares: float) -> list[np.ndarray]:
    """Where a share falls exactly between two errors, their mean."""
    order = np.argsort(rows.errors)
    ordered, so_far = rows.errors[order], np.cumsum(rows.weights[..., order], axis=-1)
    quantiles = []
    for share in shares:
        goal = share * so_far[..., -1:]
        reached = (so_far >= goal * (1 - 1e-14)).argmax(axis=-1)
        passed = (so_far > goal * (1 + 1e-14)).argmax(axis=-1)
        quantiles.append((ordered[reached] + ordered[passed]) / 2)
    return quantiles


@dataclass(frozen=True)
class MeanOverOutputs(Formula):
    """A formula's mean over several targets."""

    formula: Formula

    def value(self, rows: ScoredRows) -> np.ndarray:
        return np.mean([self.formula.value(each) for each in rows.outputs], axis=0)

    def influence(self, rows: ScoredRows) -> np.ndarray:
        return np.mean([self.formula.influence(each) for each in rows.outputs], axis=0)
