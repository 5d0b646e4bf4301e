"""scikit-learn's nearest neighbours. One query answers every neighbour count.

Where the k-th and the next neighbour are equally far, which of them scikit-learn keeps depends on
k. If that could change a row's answer, scikit-learn is asked for that k after all.
"""

import copy
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import gen_batches

from valflow.estimators.adapter import SweepOutputs, take
from valflow.estimators.scikit_learn import ScikitLearn

_BLOCK_CELLS = 4_000_000  # rows x neighbours held at once
_TIE = 1e-9  # distances this close, relative to their size, may be ordered either way
_MOST_TREE_COLUMNS = 15  # above this, `algorithm="auto"` is brute force


class Neighbours(ScikitLearn):
    """KNeighborsClassifier and KNeighborsRegressor."""

    classes = ("KNeighborsClassifier", "KNeighborsRegressor")
    regularising_grid: ClassVar = {"n_neighbors": [5, 15, 45]}
    sweep_is_linear = False

    def swept_parameter(self) -> str | None:
        is_plain = self.value("weights") in ("uniform", "distance")
        return "n_neighbors" if is_plain and self.value("metric") != "precomputed" else None

    def sweep(self, X: Any, values: list[int], train_X: Any, train_y: np.ndarray) -> SweepOutputs:
        return _outputs(self.estimator, X, values, train_X, train_y)


def _outputs(
    fitted: Any, X: Any, counts: list[int], train_X: Any, train_y: np.ndarray
) -> SweepOutputs:
    classifies = is_classifier(fitted)
    y = np.searchsorted(fitted.classes_, train_y) if classifies else np.asarray(train_y)
    # From half the rows up, "auto" turns to brute force, whose distances are rounded differently.
    shared = [count for count in counts if count < len(y) // 2]
    outputs: dict[int, list[np.ndarray]] = {count: [] for count in shared}
    unsure: dict[int, list[np.ndarray]] = {count: [] for count in shared}
    if shared:
        index = fitted
        if shared[-1] != fitted.n_neighbors:
            index = clone(fitted).set_params(n_neighbors=shared[-1]).fit(train_X, train_y)
        depth = min(shared[-1] + 2, len(y))
        size = max(_BLOCK_CELLS // depth // 256, 1) * 256  # whole chunks of scikit-learn's own
        for part in gen_batches(X.shape[0], size):
            block = X if X.shape[0] <= size else take(X, np.arange(part.start, part.stop))
            distances, found = index.kneighbors(block, depth)
            targets = y[found]
            doubts = _doubts(distances, targets, shared)
            for count, output in _votes(fitted, distances, targets, shared):
                outputs[count].append(output)
                unsure[count].append(doubts[count] + part.start)

    for count in counts:
        rows = np.concatenate(unsure[count]) if count in unsure else None
        if rows is not None and not len(rows):
            yield count, np.concatenate(outputs[count])
            continue
        if rows is None:
            alone = clone(fitted).set_params(n_neighbors=count).fit(train_X, train_y)
        else:
            alone = copy.copy(index)
            alone.n_neighbors = count
        ask = alone.predict_proba if classifies else alone.predict
        if rows is None or not _searches_a_tree(fitted, X):
            yield count, ask(X)
        else:  # a tree is searched for each row by itself
            output = np.concatenate(outputs[count])
            output[rows] = ask(take(X, rows))
            yield count, output


def _searches_a_tree(fitted: Any, X: Any) -> bool:
    if sparse.issparse(X) or fitted.algorithm == "brute":
        return False
    is_plain = fitted.effective_metric_ in ("euclidean", "manhattan", "chebyshev")
    return fitted.algorithm != "auto" or (is_plain and X.shape[1] <= _MOST_TREE_COLUMNS)


def _doubts(distances: np.ndarray, targets: np.ndarray, counts: list[int]) -> dict[int, np.ndarray]:
    """For each count, the rows where a tie at the edge could change the answer."""
    is_tied = np.diff(distances, axis=1) <= _TIE * distances[:, 1:]  # with the next neighbour
    differs = (targets[:, 1:] != targets[:, :-1]).reshape(*is_tied.shape, -1).any(axis=2)
    doubts = {}
    for count in counts:
        rows = np.flatnonzero(is_tied[:, count - 1])
        # A tie of exactly two neighbours with one target cannot matter.
        is_wider = is_tied[rows, count] if count < is_tied.shape[1] else True
        is_wider = is_wider | is_tied[rows, count - 2] if count > 1 else is_wider
        doubts[count] = rows[differs[rows, count - 1] | is_wider]
    return doubts


def _votes(
    fitted: Any, distances: np.ndarray, targets: np.ndarray, counts: list[int]
) -> SweepOutputs:
    weights = None
    if fitted.weights == "distance":
        with np.errstate(divide="ignore"):
            weights = 1 / distances
        exact = np.isinf(weights[:, 0])
        weights[exact] = np.isinf(weights[exact])  # rows at distance 0 take all the weight
    if is_classifier(fitted):
        every_row, tally = np.arange(len(targets)), np.zeros((len(targets), len(fitted.classes_)))
        for rank in range(counts[-1]):
            tally[every_row, targets[:, rank]] += 1.0 if weights is None else weights[:, rank]
            if rank + 1 in counts:
                yield rank + 1, tally / tally.sum(axis=1, keepdims=True)
        return
    for count in counts:
        nearest = np.ascontiguousarray(targets[:, :count])
        if weights is None:
            yield count, nearest.mean(axis=1)
        else:
            own = weights[:, :count].reshape(len(nearest), count, *[1] * (nearest.ndim - 2))
            yield count, (nearest * own).sum(axis=1) / own.sum(axis=1)
