"""A new model against the holder of an alias, on rows that both had held out."""

import math
from dataclasses import replace

import numpy as np

from valflow.metrics.metric import Metric
from valflow.results.folds import Undefined
from valflow.results.records import Comparison
from valflow.results.study import StudyResult
from valflow.runtime.predictions import Predictions
from valflow.stats.bounds import NO_VARIANCE
from valflow.stats.paired import compared
from valflow.stats.pooling import Pooled

LEAST_PAIRED = 0.25  # of the challenger's held-out rows


def on_paired_rows(
    challenger: Pooled,
    theirs: Predictions,
    is_paired: np.ndarray,
    metric: Metric,
    correction: float,
) -> tuple[Comparison, int]:
    """The challenger minus the holder, and the number of rows that this rests on.

    `theirs` and `is_paired` are for every row of the dataset. `correction` is for the luck of
    choosing: the challenger's, less the holder's.
    """
    level, splits, ours = challenger.level, [], []
    for split, fold in zip(level.splits, challenger.folds, strict=True):
        if fold and len(kept := np.flatnonzero(is_paired[split.scored])):
            splits.append(replace(split, scored=split.scored[kept]))
            ours.append(fold.predictions.take(kept))
    paired = replace(level, splits=splits)
    if not splits or paired.distinct_rows < LEAST_PAIRED * level.distinct_rows:
        return Comparison(difference=None, note="it trained on the rows that are held out here"), 0
    first = Pooled.of(paired, ours, [metric])
    second = Pooled.of(paired, [theirs.take(each.scored) for each in splits], [metric])
    scores = []
    for score in (first.score(metric), second.score(metric)):
        if isinstance(score, Undefined):
            return Comparison(
                difference=None, note=f"{metric.name} is undefined: {score.reason}"
            ), 0
        scores.append(score)
    # One model that was chosen twice is no worse for having been chosen from among more.
    difference = 0.0 if math.isclose(*scores) else scores[0] + correction - scores[1]
    return compared(first, second, metric, difference), paired.distinct_rows


def shown_to_be(comparison: Comparison, sign: int) -> str | None:
    """`better` or `worse`, if the first is shown to be so."""
    if (bounds := _bounds(comparison)) is None or bounds[0] <= 0 <= bounds[1]:
        return None
    return "better" if sign * bounds[0] > 0 else "worse"


def doubt_about(new: StudyResult, holder: StudyResult, versus: Comparison) -> str | None:
    """Why the holder stays, though the new model is not shown to be worse."""
    bounds = [new.sign * each for each in _bounds(versus) or ()]
    if not bounds and new.sign * (versus.difference or 0) < 0:
        return "It scores worse, and the rows are too few to show that this is chance."
    if _lead(new) or not (lead := _lead(holder)):
        return None
    # Near the bar, either model may beat the baseline by luck. They are then close to each other.
    if bounds and new.metric == holder.metric and -lead < min(bounds) <= 0:
        return None
    return "It is not shown to beat the baseline, as the holder was. Check the data."


def _lead(result: StudyResult) -> float:
    """Over the baseline; 0 unless it is shown."""
    versus = result.baseline.versus_chosen
    is_shown = versus is not None and shown_to_be(versus, result.sign) == "worse"
    return abs(versus.difference or 0) if versus and is_shown else 0


def _bounds(comparison: Comparison) -> tuple[float, float] | None:
    low, high = comparison.low, comparison.high
    if comparison.note == NO_VARIANCE:  # it is so by the same amount on every row
        low = high = comparison.difference
    return None if low is None or high is None else (low, high)
