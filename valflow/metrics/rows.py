"""Rows with their truth and a model's predictions, and the work that metrics share on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.tallies import Confusion, Ranked, UndefinedError, ratio, sums_by
from valflow.runtime.predictions import Predictions


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Rows with their truth and predictions. `draws` adds a leading axis of resamples."""

    dataset: Dataset
    positions: np.ndarray  # in the dataset
    y: np.ndarray
    predictions: Predictions
    row_weights: np.ndarray  # all above zero
    draws: np.ndarray | None = None  # (resamples, rows): how often each row was drawn

    @classmethod
    def of(cls, dataset: Dataset, positions: np.ndarray, predictions: Predictions) -> "ScoredRows":
        """A dataset's rows, less those of no weight, which must not make a score undefined."""
        y = dataset.y[positions]
        if dataset.weights is None:
            return cls(dataset, positions, y, predictions, np.ones(len(y)))
        rows = cls(dataset, positions, y, predictions, dataset.weights[positions])
        return rows if rows.row_weights.all() else rows.take(np.flatnonzero(rows.row_weights))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, kept: np.ndarray) -> "ScoredRows":
        return ScoredRows(
            self.dataset,
            self.positions[kept],
            self.y[kept],
            self.predictions.take(kept),
            self.row_weights[kept],
        )

    def resampled(self, draws: np.ndarray) -> "ScoredRows":
        return replace(self, draws=draws)

    def samples(self) -> Iterator["ScoredRows"]:
        """Each resample as rows of its own."""
        assert self.draws is not None
        everyone = np.arange(len(self))
        return (self.take(everyone.repeat(counts.astype(int))) for counts in self.draws)

    @cached_property
    def outputs(self) -> list["ScoredRows"]:
        """Each column of a vector target on its own."""
        return [
            replace(self, y=y, predictions=Predictions(values))
            for y, values in zip(self.y.T, self.predictions.values.T, strict=True)
        ]

    @cached_property
    def weights(self) -> np.ndarray:
        return self.row_weights if self.draws is None else self.draws * self.row_weights

    @cached_property
    def total(self) -> np.ndarray:
        return self.weights.sum(axis=-1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return ratio(self.weights @ values, self.total, "no scored row has weight", by_data=True)

    @cached_property
    def errors(self) -> np.ndarray:
        return np.abs(self.predictions.values - self.y)

    @cached_property
    def squared_errors(self) -> np.ndarray:
        squares = self.errors * self.errors
        return squares if squares.ndim == 1 else squares.sum(axis=1)

    @property
    def classes(self) -> np.ndarray:
        assert self.dataset.classes is not None
        return self.dataset.classes

    @property
    def proba(self) -> np.ndarray:
        if self.predictions.proba is None:
            raise UndefinedError("the model gives no probabilities")
        return self.predictions.proba

    @cached_property
    def wrong(self) -> np.ndarray:
        return self.predictions.values != self.y

    @cached_property
    def confusion(self) -> Confusion:
        count = len(self.classes)
        by_truth = sums_by(self.y + count * self.wrong, self.weights, 2 * count)
        by_call = sums_by(self.predictions.values + count * self.wrong, self.weights, 2 * count)
        hits, misses = by_truth[..., :count], by_truth[..., count:]
        return Confusion(hits, misses, by_call[..., count:], self.classes, self.dataset.positive)

    @cached_property
    def rankings(self) -> list[Ranked]:
        """The positive class against the other, or each class present against the rest."""
        present = np.flatnonzero(np.bincount(self.y))
        if len(present) < 2:
            raise UndefinedError("the scored rows are all of one class", by_data=True)
        if (scores := self.predictions.scores) is None:
            raise UndefinedError("the model gives neither probabilities nor decision scores")
        ranked = present if self.dataset.positive is None else [self.dataset.positive]
        return [Ranked(scores[:, each], self.y == each, self.weights) for each in ranked]
