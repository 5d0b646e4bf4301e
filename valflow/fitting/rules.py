"""Baselines that read the dataset by row: naive forecasts, and a column of predictions."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.data.history import latest_before, series_of_rows, ticks_of
from valflow.runtime.predictions import Predictions


class Rule(Protocol):
    """Predicts some rows, knowing the targets of the training rows alone."""

    def __call__(self, dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> Predictions: ...


@dataclass(frozen=True)
class GivenColumn:
    """The predictions that the table came with."""

    def __call__(self, dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> Predictions:
        assert dataset.baseline is not None
        return dataset.baseline.take(rows)


@dataclass(frozen=True)
class SeriesMean:
    """Each series' mean; for a new series, the mean of all."""

    def __call__(self, dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> Predictions:
        series, y = series_of_rows(dataset), pd.DataFrame(dataset.y[train])
        weights = pd.Series(1.0 if dataset.weights is None else dataset.weights[train], y.index)
        sums, totals = (
            each.groupby(series[train]).sum() for each in (y.mul(weights, axis=0), weights)
        )
        means = sums.div(totals, axis=0).reindex(series[rows]).fillna(sums.sum() / totals.sum())
        return Predictions(means.to_numpy().reshape(len(rows), *dataset.y.shape[1:]))


@dataclass(frozen=True)
class Repeat:
    """Each series' last known value at the same point of a season of so many steps."""

    steps: int = 1

    def __call__(self, dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> Predictions:
        assert dataset.times is not None
        keys, otherwise = series_of_rows(dataset), SeriesMean() if self.steps == 1 else Repeat()
        if self.steps > 1:
            keys = keys * self.steps + ticks_of(dataset.times, dataset.series)[0] % self.steps
        values = latest_before(dataset, keys, train, rows)
        if len(unknown := np.flatnonzero(np.isnan(values.reshape(len(rows), -1)[:, 0]))):
            values[unknown] = otherwise(dataset, train, rows[unknown]).values
        return Predictions(values)
