"""A level's pooled scores as estimates, each with its interval."""

from collections.abc import Sequence
from functools import partial
from operator import mul

from valflow.metrics.metric import Metric
from valflow.results.folds import Undefined
from valflow.results.records import Estimate
from valflow.stats.bounds import WITHHELD, mapped
from valflow.stats.giveaway import giveaway
from valflow.stats.influence import per_split, standard_error, units_for
from valflow.stats.pooling import Pooled
from valflow.stats.sample_intervals import SampleIntervals


def estimates_of(
    pooled: Pooled, metrics: Sequence[Metric], seed: int, validated: Pooled | None = None
) -> dict[str, Estimate]:
    """`validated` is the same candidate in validation, where `pooled` is on the test rows."""
    peers = [validated.rows] if validated else []
    intervals = SampleIntervals(pooled.level.units, pooled.level.stretch, seed, peers=peers)
    found = {metric.name: _estimate(pooled, metric, intervals) for metric in metrics}
    reasons = (giveaway(pooled.level, pooled.folds, m, found[m.name].value) for m in metrics)
    if reason := next(filter(None, reasons), None):
        spoilt = [each.name for each in metrics if each.uses_labels]
        found |= {name: Estimate(value=None, method=WITHHELD, note=reason) for name in spoilt}
    return found


def _estimate(pooled: Pooled, metric: Metric, intervals: SampleIntervals) -> Estimate:
    level, rows = pooled.level, pooled.rows
    if (together := pooled.together(metric)) is not None:
        estimate = intervals.estimate(metric, rows, together)
        if estimate.value is None:
            return estimate
        return mapped(estimate, partial(mul, per_split(level, metric, rows)))
    if isinstance(mean := pooled.score(metric), Undefined):
        return intervals.estimate(metric, rows, mean)
    error = standard_error(pooled.influences(metric, units_for(level, metric)))
    estimate = intervals.estimate(metric, rows, mean, error)
    estimate.note = estimate.note or pooled.by_fold(metric).undefined
    return estimate
