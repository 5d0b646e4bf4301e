"""Answers every neighbour count from one query.

Where the k-th and the next neighbour are equally far, which of them scikit-learn keeps depends on
k. If that could change a row's answer, scikit-learn is asked for that k after all.
"""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import gen_batches

from valflow.fitting.fitter import take

_BLOCK_CELLS = 4_000_000  # rows x neighbours held at once
_TIE = 1e-9  # distances this close, relative to their size, may be ordered either way
_ROUNDING = 1e-13  # of a squared distance from a matrix product, relative to the rows' lengths
_ROWS_PER_NEIGHBOUR = 100  # with more training rows than this for each, a heap is quicker
_CACHED_CELLS = 100_000
_MOST_TREE_COLUMNS = 15  # above this, `algorithm="auto"` is brute force


def neighbour_outputs(
    fitted: Any, X: Any, counts: list[int], train_X: Any, train_y: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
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
            distances, found, slack = _nearest(index, block, depth, train_X)
            targets = y[found]
            doubts = _doubts(distances, slack, targets, shared)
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


def _nearest(index: Any, X: Any, depth: int, train_X: Any) -> tuple[Any, np.ndarray, np.ndarray]:
    """Distances and positions, nearest first, and how close two distances count as tied."""
    is_plain = index.effective_metric_ == "euclidean" and index.weights == "uniform"
    is_dense = all(isinstance(each, np.ndarray) and each.dtype == float for each in (X, train_X))
    is_deep = depth * _ROWS_PER_NEIGHBOUR > train_X.shape[0]
    if not (is_plain and is_dense and is_deep and np.isfinite(X).all()) or _searches_a_tree(
        index, X
    ):
        distances, found = index.kneighbors(X, depth)
        return distances, found, _TIE * distances[:, 1:]
    # scikit-learn's heap is slow for many neighbours. Equal votes need only the order, so these
    # are squared distances, less a constant for each row.
    lengths = np.einsum("ij,ij->i", train_X, train_X)
    doubled = -2 * train_X.T
    distances, found = np.empty((len(X), depth)), np.empty((len(X), depth), dtype=np.intp)
    for rows in gen_batches(len(X), max(_CACHED_CELLS // len(train_X), 8)):
        every = X[rows] @ doubled
        every += lengths
        near = np.argpartition(every, depth - 1, axis=1)[:, :depth]
        values = np.take_along_axis(every, near, axis=1)
        order = values.argsort(axis=1)
        distances[rows] = np.take_along_axis(values, order, axis=1)
        found[rows] = np.take_along_axis(near, order, axis=1)
    own = np.einsum("ij,ij->i", X, X)[:, None]
    return distances, found, _ROUNDING * (own + lengths.max())


def _searches_a_tree(fitted: Any, X: Any) -> bool:
    if sparse.issparse(X) or fitted.algorithm == "brute":
        return False
    is_plain = fitted.effective_metric_ in ("euclidean", "manhattan", "chebyshev")
    return fitted.algorithm != "auto" or (is_plain and X.shape[1] <= _MOST_TREE_COLUMNS)


def _doubts(
    distances: np.ndarray, slack: np.ndarray, targets: np.ndarray, counts: list[int]
) -> dict[int, np.ndarray]:
    """For each count, the rows where a tie at the edge could change the answer."""
    is_tied = np.diff(distances, axis=1) <= slack  # with the next neighbour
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
) -> Iterator[tuple[int, np.ndarray]]:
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
