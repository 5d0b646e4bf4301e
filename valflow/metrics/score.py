"""Predictions -> scores."""

import math
from collections.abc import Iterable

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError
from valflow.results.folds import Score, Undefined
from valflow.runtime.predictions import Predictions


def score(
    metrics: Iterable[Metric], dataset: Dataset, rows: np.ndarray, predictions: Predictions
) -> dict[str, Score]:
    """Each metric's score of `predictions`, which are for the dataset's `rows` in that order."""
    return score_rows(metrics, ScoredRows.of(dataset, rows, predictions))


def score_rows(metrics: Iterable[Metric], rows: ScoredRows) -> dict[str, Score]:
    with np.errstate(all="ignore"):  # an overflow is reported as an undefined score
        return {metric.name: _score(metric, rows) for metric in metrics}


def _score(metric: Metric, rows: ScoredRows) -> Score:
    if not len(rows):
        return Undefined("no scored row has weight", by_data=True)
    try:
        value = float(metric.value(rows))
    except UndefinedError as error:
        return Undefined(str(error), error.by_data)
    return value if math.isfinite(value) else Undefined("the score is not a finite number")
