"""Formulas that read the predicted class, each a function of the confusion matrix."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from valflow.metrics.metric import Formula, Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import NUDGE, Confusion, UndefinedError, quotient, ratio

Fraction = tuple[np.ndarray, np.ndarray]
ONE_CLASS = "the scored rows are all of one class"
ONE_CALL = "every row was called the same class"


class FromConfusion(Formula):
    """A formula that reads only the confusion matrix."""

    uses_labels = True

    def of(self, confusion: Confusion) -> np.ndarray:
        raise NotImplementedError

    def value(self, rows: ScoredRows) -> np.ndarray:
        return self.of(rows.confusion)

    def influence(self, rows: ScoredRows) -> np.ndarray:
        confusion = rows.confusion
        moved = self.of(confusion.nudged)
        slopes = quotient(moved[:-1] - moved[-1], NUDGE * confusion.entries, otherwise=0.0)
        hit, miss, false_call = slopes.reshape(3, -1)
        y, called = rows.y, rows.predictions.values
        by_row = np.where(rows.wrong, miss[y] + false_call[called], hit[y])
        return (by_row - rows.mean(by_row)) * rows.weights


class Proportion(FromConfusion):
    """Successes among trials, where each row is at most one trial."""

    def fraction(self, confusion: Confusion) -> Fraction:
        raise NotImplementedError

    def of(self, confusion: Confusion) -> np.ndarray:
        return quotient(*self.fraction(confusion))


class Accuracy(Proportion):
    """The share of rows that are called right."""

    def fraction(self, confusion: Confusion) -> Fraction:
        return confusion.hits.sum(axis=-1), confusion.total


def precision(confusion: Confusion) -> Fraction:
    return confusion.hits, confusion.called


def recall(confusion: Confusion) -> Fraction:
    return confusion.hits, confusion.actual


def specificity(confusion: Confusion) -> Fraction:
    others = confusion.total[..., None] - confusion.actual
    return np.maximum(others - confusion.false_calls, 0), others


def npv(confusion: Confusion) -> Fraction:
    uncalled = confusion.total[..., None] - confusion.called
    return np.maximum(uncalled - confusion.misses, 0), uncalled


def f1(confusion: Confusion) -> Fraction:
    return 2 * confusion.hits, confusion.actual + confusion.called


@dataclass(frozen=True)
class OfPositive(FromConfusion):
    """A rate of the positive class."""

    rate: Callable[[Confusion], Fraction]

    def fraction(self, confusion: Confusion) -> Fraction:
        top, bottom = self.rate(confusion)
        return top[..., confusion.positive], bottom[..., confusion.positive]

    def of(self, confusion: Confusion) -> np.ndarray:
        top, bottom = self.fraction(confusion)
        if bottom.ndim:
            return quotient(top, bottom)
        if bottom:
            return top / bottom
        if self.rate is npv:
            raise UndefinedError("no row was called negative")
        if not confusion.actual[confusion.positive]:
            raise UndefinedError("no scored row is positive", by_data=True)
        if self.rate is specificity:
            raise UndefinedError("no scored row is negative", by_data=True)
        raise UndefinedError("no row was called positive")


class ProportionOfPositive(OfPositive, Proportion):
    """Precision, recall, specificity or negative predictive value."""


@dataclass(frozen=True)
class Macro(FromConfusion):
    """The mean of a rate over the classes present."""

    rate: Callable[[Confusion], Fraction]

    def of(self, confusion: Confusion) -> np.ndarray:
        present = confusion.actual > 0
        rates = np.where(present, quotient(*self.rate(confusion)), 0)
        if rates.ndim == 1 and np.isnan(rates).any():
            if self.rate is specificity:
                raise UndefinedError(ONE_CLASS, by_data=True)
            if self.rate is npv:
                raise UndefinedError(ONE_CALL)
            raise UndefinedError(f"no row was called {confusion.classes[np.isnan(rates)][0]}")
        return quotient(rates.sum(axis=-1), present.sum(axis=-1))

    def by_class(self, rows: ScoredRows) -> np.ndarray:
        return np.where(rows.confusion.actual > 0, quotient(*self.rate(rows.confusion)), np.nan)


@dataclass(frozen=True)
class BalancedAccuracy(Macro):
    """The mean of the classes' recalls."""

    rate: Callable[[Confusion], Fraction] = recall

    def of(self, confusion: Confusion) -> np.ndarray:
        several = np.count_nonzero(confusion.actual, axis=-1) > 1
        return ratio(super().of(confusion), np.asarray(several), ONE_CLASS, by_data=True)


class Matthews(FromConfusion):
    """Matthews' correlation coefficient."""

    def of(self, confusion: Confusion) -> np.ndarray:
        actual, called = confusion.actual, confusion.called
        agreement = confusion.hits.sum(axis=-1) * confusion.total - np.vecdot(actual, called)
        of_truth, of_calls = (
            np.maximum(each.sum(axis=-1) ** 2 - (each * each).sum(axis=-1), 0)
            for each in (actual, called)
        )
        if of_truth.ndim == 0 and of_truth == 0:
            raise UndefinedError(ONE_CLASS, by_data=True)
        return ratio(agreement, np.sqrt(of_truth * of_calls), ONE_CALL)


@dataclass(frozen=True)
class Count(FromConfusion):
    """The weight in one cell of a two-class confusion matrix."""

    outcome: str

    def of(self, confusion: Confusion) -> np.ndarray:
        return confusion.count(self.outcome)

    def is_total(self, rows: ScoredRows) -> bool:
        return True


@dataclass(frozen=True)
class Cost(FromConfusion):
    """The mean cost of a row."""

    costs: Mapping[str, float]

    def of(self, confusion: Confusion) -> np.ndarray:
        spent = sum(cost * confusion.count(outcome) for outcome, cost in self.costs.items())
        return quotient(np.asarray(spent), confusion.total)

    def loss(self, rows: ScoredRows) -> np.ndarray:
        by_outcome = np.array([self.costs.get(each, 0.0) for each in ("tn", "fp", "tp", "fn")])
        return by_outcome[2 * (rows.y == rows.dataset.positive) + rows.wrong]


def break_even(metric: Metric) -> float | None:
    """Under costs, the probability from which calling a row positive is the cheaper."""
    if not isinstance(metric.formula, Cost):
        return None
    cost = defaultdict(float, metric.formula.costs)
    needless, missed = cost["fp"] - cost["tn"], cost["fn"] - cost["tp"]
    return needless / (needless + missed) if needless + missed > 0 else None
