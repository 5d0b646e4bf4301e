"""A small forest scored under two ways of splitting: the evidence that a leak moves the score."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from valflow.checks.context import CheckContext
from valflow.metrics.probabilities import RocAuc
from valflow.metrics.tallies import Ranked

MOST_ROWS = 2_000
MOST_FEATURES = 40
TREES = 20
FOLDS = 3
Folds = Iterable[tuple[np.ndarray, np.ndarray]]


class Trial(NamedTuple):
    """The same rows, scored as the config splits them and with the leak closed."""

    measure: str
    leaky: float
    honest: float
    gap: float  # in the share of the target's variance that is explained
    error_ratio: float  # of the squared errors, honest over leaky

    @property
    def is_flattered(self) -> bool:
        return self.gap > 0.1 or (self.gap > 0.01 and self.error_ratio > 1.5)

    def sentence(self, leaky: str, honest: str) -> str:
        """Empty if the scores show nothing."""
        if not self.leaky > self.honest + 0.01:
            return ""
        scores = f"{self.leaky:.2f} {leaky}, and {self.honest:.2f} {honest}"
        return f" A quick forest scores {self.measure} {scores}."


def folds_by(units: np.ndarray) -> Folds:
    """Folds at random, that keep the rows of a unit together."""
    codes = np.unique(units, return_inverse=True)[1]
    fold = (np.random.default_rng(0).permutation(codes.max() + 1) % FOLDS)[codes]
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(FOLDS)]


def forward(times: np.ndarray) -> Folds:
    """The last two quarters, each after all that came before."""
    half, late = np.quantile(times, [0.5, 0.75], method="lower")
    sides = [(times <= half, (times > half) & (times <= late)), (times <= late, times > late)]
    return [(np.flatnonzero(early), np.flatnonzero(scored)) for early, scored in sides]


def trial(context: CheckContext, rows: np.ndarray, honest: Folds) -> Trial:
    """`honest` are positions in `rows`. The leaky folds shuffle, as far as `group` allows."""
    groups = context.dataset.groups
    X, y = _features(context, rows), context.outputs(rows)
    y = y / np.abs(y).max(axis=0).clip(min=1e-300)
    shuffled = folds_by(rows if groups is None else groups[rows])
    predicted = [_out_of_fold(X, y, folds) for folds in (shuffled, honest)]
    scored = ~np.isnan(predicted[0] + predicted[1]).any(axis=1)
    y, predicted = y[scored], [each[scored] for each in predicted]
    if not scored.any() or not (spread := ((y - y.mean(axis=0)) ** 2).sum()):
        return Trial("R²", np.nan, np.nan, 0.0, 1.0)
    leaky, closed = (((each - y) ** 2).sum() / spread for each in predicted)
    gap, ratio = float(closed - leaky), float(closed / max(leaky, 1e-12))
    if context.dataset.positive is None:
        return Trial("R²", float(1 - leaky), float(1 - closed), gap, ratio)
    first, second = (_auc(each[:, 0], y[:, 0] > 0) for each in predicted)
    return Trial("AUC", first, second, gap, ratio)


def _features(context: CheckContext, rows: np.ndarray) -> np.ndarray:
    columns = context.features
    table = context.numbers(rows, columns[:: -(-len(columns) // MOST_FEATURES)])
    known = np.nan_to_num(table)
    ranks = [np.searchsorted(np.sort(each), each) for each in known.T]
    return np.where(np.isnan(table), -1, np.column_stack(ranks)).astype(np.float32)


def _out_of_fold(X: np.ndarray, y: np.ndarray, folds: Folds) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor

    predicted = np.full(y.shape, np.nan)
    for train, scored in folds:
        if len(train) and len(scored):
            forest = ExtraTreesRegressor(
                TREES, min_samples_split=3, max_features=0.7, random_state=0
            )
            forest.fit(X[train], y[train, 0] if y.shape[1] == 1 else y[train])
            predicted[scored] = forest.predict(X[scored]).reshape(len(scored), -1)
    return predicted


def _auc(scores: np.ndarray, is_member: np.ndarray) -> float:
    return float(RocAuc().of(Ranked(scores, is_member, np.ones(len(scores)))))
