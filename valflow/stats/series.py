"""Fold results -> one value for each fold, with their mean and spread."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.score import score_rows
from valflow.results.folds import Score, Undefined
from valflow.results.records import Scores, Series
from valflow.stats.level import Folds, Level

NOT_FITTED = Undefined("not fitted")
NO_POOLED_RANKING = Undefined(
    "under leave-one-out each row is scored by another fit, so rows cannot be ranked", by_data=True
)


def series_of(scores: Sequence[Score | None]) -> Series:
    """The values, with the mean and spread of those that exist."""
    folds = [None if isinstance(each, Undefined) else each for each in scores]
    values = [each for each in folds if each is not None]
    mean = sum(values) / len(values) if values else None
    std = None
    if mean is not None and len(values) > 1:
        std = math.hypot(*(each - mean for each in values)) / math.sqrt(len(values) - 1)
    undefined = None
    if len(values) < len(folds):
        reasons = Counter(each.reason for each in scores if isinstance(each, Undefined))
        undefined = "; ".join(
            reason if count == len(folds) else f"{reason} in {count} of {len(folds)} folds"
            for reason, count in reasons.most_common(3)
        )
    return Series(mean=mean, std=std, folds=folds, undefined=undefined or None)


def training_scores(folds: Folds, metrics: Sequence[Metric]) -> Scores:
    return {
        metric.name: series_of([each.train[metric.name] if each else NOT_FITTED for each in folds])
        for metric in metrics
    }


def fold_scores(folds: Folds, metric: Metric, left_out: Mapping[int, Undefined] = {}) -> Series:
    """`left_out` names the folds that do not count, and why."""
    values = [each.held_out[metric.name] if each else NOT_FITTED for each in folds]
    return series_of([left_out.get(*each) for each in enumerate(values)])


def held_out_scores(
    level: Level, folds: Folds, metrics: Sequence[Metric], left_out: Mapping[int, Undefined] = {}
) -> Scores:
    """Each metric's series. Under row-wise leave-one-out, its mean is that of all rows together."""
    scores = {metric.name: fold_scores(folds, metric, left_out) for metric in metrics}
    if level.pooled and any(folds):
        for name, pooled in pooled_scores(level, level.rows(folds), metrics).items():
            scores[name] = _with_pooled_mean(scores[name], pooled)
    return scores


def pooled_scores(level: Level, rows: ScoredRows, metrics: Collection[Metric]) -> dict[str, Score]:
    """Scores of held-out rows taken together, whichever folds they came from."""
    scores = score_rows([m for m in metrics if not (level.pooled and m.formula.ranks)], rows)
    return {metric.name: scores.get(metric.name, NO_POOLED_RANKING) for metric in metrics}


def _with_pooled_mean(by_row: Series, pooled: Score) -> Series:
    if isinstance(pooled, Undefined):
        return Series(mean=None, std=None, folds=by_row.folds, undefined=pooled.reason)
    if by_row.undefined is None:
        return Series(mean=pooled, std=by_row.std, folds=by_row.folds)
    note = "undefined for some rows on their own; the mean is the score of all rows together"
    return Series(mean=pooled, std=None, folds=by_row.folds, undefined=note)
