"""The cut in a two-class model's scores that serves a metric best."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from valflow.config.base import Bounds
from valflow.data.dataset import Dataset
from valflow.errors import FitError
from valflow.metrics.labels import FromConfusion
from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.score import score_rows
from valflow.metrics.tallies import Confusion, Ranked
from valflow.results.folds import Undefined
from valflow.runtime.predictions import Predictions

CUTS_TRIED_ONE_BY_ONE = 100


def tune_threshold(
    dataset: Dataset,
    rows: np.ndarray,
    scores: np.ndarray,
    metric: Metric,
    subject_to: list[tuple[Metric, Bounds]],
) -> float:
    """The best threshold. A row is positive when its score is at least that.

    Raises FitError when no threshold meets the bounds.
    """
    assert dataset.positive is not None
    decision = np.outer(scores, np.array([-1, 1] if dataset.positive else [1, -1], dtype=np.int8))
    scored = ScoredRows.of(dataset, rows, Predictions(dataset.y[rows], decision=decision))
    if len(np.unique(scored.y)) < 2:
        raise FitError("A threshold cannot be tuned on rows that are all of one class.")
    cuts, values_of = _cuts(scored, [metric, *(each for each, _ in subject_to)])

    merit = metric.sign * values_of(metric)
    if np.isnan(merit).all():
        raise FitError(f"{metric.name} is undefined at every threshold.")
    for bounded, bounds in subject_to:
        values = values_of(bounded)
        low = -np.inf if bounds.min is None else bounds.min
        high = np.inf if bounds.max is None else bounds.max
        merit[~((values >= low - 1e-12) & (values <= high + 1e-12))] = np.nan
    if np.isnan(merit).all():
        wanted = " and ".join(f"{each.name} {in_words(bounds)}" for each, bounds in subject_to)
        raise FitError(f"No threshold gives {wanted}. Loosen `subject_to`.")
    best = np.flatnonzero(merit >= np.nanmax(merit) - 1e-12 * abs(np.nanmax(merit)))
    return float(cuts[best[len(best) // 2]])


def in_words(bounds: Bounds) -> str:
    sides = (("at least", bounds.min), ("at most", bounds.max))
    return " and ".join(f"{words} {bound:g}" for words, bound in sides if bound is not None)


def _cuts(
    rows: ScoredRows, metrics: list[Metric]
) -> tuple[np.ndarray, Callable[[Metric], np.ndarray]]:
    """The thresholds worth trying, highest first, and a way to score them all."""
    ranked = rows.rankings[0]
    above, below = ranked.scores[:-1], ranked.scores[1:]
    midway = below / 2 + above / 2
    between = np.where(midway > below, midway, above)  # neighbouring floats have no midpoint
    cuts = np.concatenate([np.nextafter(ranked.scores[:1], np.inf), between, ranked.scores[-1:]])
    tried = np.arange(len(cuts))
    if not all(isinstance(each.formula, FromConfusion) for each in metrics):
        tried = np.unique(np.linspace(0, len(cuts) - 1, CUTS_TRIED_ONE_BY_ONE).round().astype(int))
    confusions = _confusions(rows, ranked, tried)

    def values_of(metric: Metric) -> np.ndarray:
        if isinstance(metric.formula, FromConfusion):
            return metric.formula.of(confusions)
        return np.array([_value_at(rows, ranked.level < each, metric) for each in tried])

    return cuts[tried], values_of


def _confusions(rows: ScoredRows, ranked: Ranked, tried: np.ndarray) -> Confusion:
    tp, fp = (np.append(0.0, each)[tried] for each in (ranked.members_so_far, ranked.others_so_far))
    fn, tn = ranked.members_so_far[-1] - tp, ranked.others_so_far[-1] - fp
    step = 1 if rows.dataset.positive else -1
    hits, misses, false_calls = (
        np.column_stack(pair[::step]) for pair in ((tn, tp), (fp, fn), (fn, fp))
    )
    return Confusion(hits, misses, false_calls, rows.classes, rows.dataset.positive)


def _value_at(rows: ScoredRows, is_positive: np.ndarray, metric: Metric) -> float:
    values = (is_positive == rows.dataset.positive).astype(np.intp)
    called = replace(rows, predictions=replace(rows.predictions, values=values))
    value = score_rows([metric], called)[metric.name]
    return np.nan if isinstance(value, Undefined) else value
