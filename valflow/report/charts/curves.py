"""The numbers behind a classifier's curves, from weighted rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from valflow.metrics.tallies import Ranked

MOST_POINTS = 300


@dataclass(frozen=True)
class Curve:
    """What calling `score >= threshold` positive gives, from the highest threshold down."""

    thresholds: np.ndarray
    tp: np.ndarray
    fp: np.ndarray

    @property
    def recall(self) -> np.ndarray:
        return self.tp / self.tp[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.fp / self.fp[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.tp / (self.tp + self.fp)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.tp / (self.tp + self.fp + self.tp[-1])

    @property
    def accuracy(self) -> np.ndarray:
        return (self.tp + self.fp[-1] - self.fp) / (self.tp[-1] + self.fp[-1])

    def cost(self, costs: Mapping[str, float]) -> np.ndarray:
        counts = {
            "tp": self.tp,
            "fp": self.fp,
            "fn": self.tp[-1] - self.tp,
            "tn": self.fp[-1] - self.fp,
        }
        return sum(cost * counts[name] for name, cost in costs.items()) / (
            self.tp[-1] + self.fp[-1]
        )


def curve(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Curve:
    """Needs both classes, and weights above zero. Long curves are thinned evenly."""
    ranked = Ranked(scores, positive, weights)
    tp, fp = ranked.members_so_far, ranked.others_so_far
    kept = np.arange(len(tp))
    if len(tp) > MOST_POINTS:
        travelled = tp / tp[-1] + fp / fp[-1]
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, 2, MOST_POINTS)))
    return Curve(ranked.scores[kept], tp[kept], fp[kept])


def calibration(
    positive: np.ndarray, proba: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean probability and the share of positives, in bins of equal weight."""
    bins = int(np.clip(len(proba) // 15, 3, 10))
    inner = np.linspace(0, 1, bins + 1)[1:-1]
    edges = np.quantile(proba, inner, weights=weights, method="inverted_cdf")
    which = np.searchsorted(edges, proba)
    total, predicted, observed = (
        np.bincount(which, weights * each) for each in (1, proba, positive)
    )
    filled = total > 0
    return predicted[filled] / total[filled], observed[filled] / total[filled]


def thinned(actual: np.ndarray, weights: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows at random and their new weights. A rare class keeps all its rows."""
    if len(actual) <= most:
        return np.arange(len(actual)), weights
    counts = np.bincount(actual)
    chance = np.minimum(most / np.count_nonzero(counts) / np.maximum(counts, 1), 1)[actual]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(actual)) < chance)
    return rows, weights[rows] / chance[rows]
