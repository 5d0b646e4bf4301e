"""The baseline, on the rows of a study's estimates, and the study's lead over it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.labels import break_even
from valflow.metrics.metric import Metric
from valflow.metrics.score import score
from valflow.results.folds import Undefined
from valflow.results.records import Comparison, Estimate
from valflow.results.study import BaselineResult
from valflow.runtime.predictions import Predictions, Threshold
from valflow.stats.absent_classes import over_every_class
from valflow.stats.level import Folds
from valflow.stats.paired import compared
from valflow.stats.pooling import Pooled


def with_lead(
    baseline: BaselineResult,
    folds: Folds,
    chosen: Pooled,
    estimates: Mapping[str, Estimate],
    metrics: Sequence[Metric],
    metric: Metric,
) -> BaselineResult:
    """The baseline's result with its estimates, and their difference from the study's."""
    if not all(folds):
        return baseline
    own, versus = lead(
        _one_guess(Pooled(chosen.level, folds), metric), chosen, estimates, metrics, metric
    )
    return baseline.model_copy(update={"estimates": own, "versus_chosen": versus})


def lead(
    pooled: Pooled,
    chosen: Pooled,
    estimates: Mapping[str, Estimate],
    metrics: Sequence[Metric],
    metric: Metric,
) -> tuple[dict[str, float | None], Comparison]:
    """The scores of a baseline's predictions, and the baseline's less the chosen one's."""
    own = {each.name: _value(pooled, each) for each in metrics}
    estimate, value = estimates[metric.name], own[metric.name]
    if estimate.value is None or value is None:
        versus = Comparison(difference=None, note=estimate.note)
    else:
        # The estimate may be corrected for the choice, and so then is the lead.
        versus = compared(pooled, chosen, metric, value - estimate.value)
        is_certain = not metric.formula.pools and pooled.level.dataset.baseline is None  # its AUC
        if is_certain and versus.low is not None:
            versus.low = max(versus.low, value - metric.limits[1])
    return own, versus


def _value(pooled: Pooled, metric: Metric) -> float | None:
    if isinstance(value := pooled.score(metric), Undefined):
        return None
    if not metric.sign and pooled.by_fold(metric).mean is None:
        return None  # pooled, it would measure how the guess moved from fold to fold
    return over_every_class(Estimate(value=value, method=""), metric, pooled, None).value


def _one_guess(baseline: Pooled, metric: Metric) -> Pooled:
    """The same class shares for every fold.

    Each fold's own lean away from the rows that it leaves out. With even classes and one row left
    out, the baseline is then always wrong, and any model beats it.
    """
    level = baseline.level
    dataset = level.dataset
    if dataset.classes is None or dataset.baseline is not None or not level.trains_on_scored_rows:
        return baseline
    shares = baseline.rows.proba.mean(axis=0)
    folds = []
    for split, fold in zip(level.splits, baseline.folds, strict=True):
        assert fold is not None
        guess = guessing(dataset, shares, len(split.scored), metric)
        held_out = fold.held_out
        if level.repeats_rows:  # only there are the folds' own scores compared
            held_out = held_out | score([metric], level.dataset, split.scored, guess)
        folds.append(replace(fold, predictions=guess, held_out=held_out))
    return Pooled(level, folds)


def guess_of(dataset: Dataset, rows: np.ndarray) -> list[float]:
    """What the baseline predicts once it is fitted on these rows."""
    y, weights = dataset.y[rows], None if dataset.weights is None else dataset.weights[rows]
    if dataset.classes is None:
        return np.atleast_1d(np.average(y, axis=0, weights=weights)).tolist()
    counts = np.bincount(y, weights, len(dataset.classes))
    return (counts / counts.sum()).tolist()


def guessing(dataset: Dataset, guess: Sequence[float], count: int, metric: Metric) -> Predictions:
    table = np.tile(guess, (count, 1))
    if dataset.classes is None:
        return Predictions(table.reshape(count, *dataset.y.shape[1:]))
    likeliest = Predictions(table.argmax(axis=1), table)
    if dataset.positive is None or (threshold := break_even(metric)) is None:
        return likeliest
    return Threshold(threshold, dataset.positive)(likeliest)
