"""Prediction intervals from held-out errors, and how often they hold."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.labels import Accuracy
from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.results.explanations import Coverage, SegmentCoverage
from valflow.results.folds import Split
from valflow.results.records import Estimate
from valflow.runtime.predictions import TARGET_TRANSFORMS, PredictionInterval, Predictions
from valflow.stats.breakdown import each_row_once, segments_of
from valflow.stats.level import Level
from valflow.stats.pooling import Pooled
from valflow.stats.sample_intervals import SampleIntervals
from valflow.stats.units import Units

_COVERED = Metric("coverage", "max", Accuracy(), (0.0, 1.0))


def exchangeable_count(dataset: Dataset, splits: list[Split]) -> int:
    """The scored rows, or their groups: what a new case is taken to be one more of."""
    rows = np.concatenate([each.scored for each in splits])
    rows = rows if dataset.weights is None else rows[dataset.weights[rows] > 0]
    return len(np.unique(rows if dataset.groups is None else dataset.groups[rows]))


def fewest_for(level: float) -> int:
    return math.ceil(level / (1 - level) - 1e-9)


def interval_from(validated: Pooled, level: float, transform: str | None) -> PredictionInterval:
    """The conformal quantile of the absolute errors (Vovk 2015; Barber et al. 2021)."""
    rows, forth = (
        each_row_once(validated.rows),
        TARGET_TRANSFORMS[transform][0] if transform else np.asarray,
    )
    count = exchangeable_count(rows.dataset, validated.level.splits)
    share = min(level * (count + 1) / count, 1.0) - 1e-12
    errors = np.abs(forth(rows.y) - forth(rows.predictions.values))
    margin = np.quantile(errors, share, weights=rows.weights, method="inverted_cdf")
    return PredictionInterval(float(margin), transform)


def coverage_of(promise: Coverage, scored: Pooled, seed: int) -> Coverage:
    """The promise, with how the bounds of these predictions fared."""
    level, rows = scored.level, each_row_once(scored.rows)
    segments = [
        SegmentCoverage(column=column, value=value, **_fared(level, rows.take(members), seed))
        for column in level.dataset.segments
        for value, members in segments_of(level.dataset.frame[column].iloc[rows.positions])
    ]
    overall = _fared(level, rows, seed)
    share: Estimate = overall.pop("coverage")
    shares = {"coverage": share.value, "low": share.low, "high": share.high}
    return promise.model_copy(update=overall | shares | {"segments": segments})


def _fared(level: Level, rows: ScoredRows, seed: int) -> dict[str, Any]:
    assert rows.predictions.bounds is not None
    low, high = rows.predictions.bounds.T
    slack = 1e-12 * np.abs(rows.y)
    missed = (rows.y < low - slack) | (rows.y > high + slack)
    # As a classifier's accuracy, which has an interval that allows for groups and time.
    as_classes = replace(rows.dataset, classes=np.array(["held", "missed"]))
    hits = replace(rows, dataset=as_classes, y=0 * missed, predictions=Predictions(1 * missed))
    intervals = SampleIntervals(Units.of(rows.dataset, rows.positions), level.stretch, seed)
    return {
        "rows": len(np.unique(rows.positions)),
        "coverage": intervals.estimate(_COVERED, hits, float(rows.mean(~missed))),
        "width": float(rows.mean(high - low)),
    }
