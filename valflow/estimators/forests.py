"""scikit-learn's forests, without its checks and copies for every tree.

On a few thousand rows those take a quarter of a fit, and on a few hundred most of it. The trees
are still scikit-learn's own, and are the ones that the forest would have grown.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_classifier

_FORESTS = ("RandomForest", "ExtraTrees")
_GROWN_BY_THE_FOREST = 2  # which checks the data and the parameters, and lets us check ourselves


def is_forest(estimator: Any) -> bool:
    kind = type(estimator)
    return kind.__module__.startswith("sklearn.") and kind.__name__.startswith(_FORESTS)


def fit_forest(forest: Any, X: Any, y: np.ndarray) -> None:
    """Leaves the forest as `forest.fit(X, y)` would."""
    count = forest.n_estimators
    if not _is_plain(forest) or sparse.issparse(X):
        forest.fit(X, y)
        return
    forest.set_params(n_estimators=_GROWN_BY_THE_FOREST).fit(X, y).set_params(n_estimators=count)
    columns = np.asarray(X, dtype=np.float32, order="F")
    if np.isfinite(columns).all():
        trees = _trees(forest, columns, y)
        ours, theirs = next(trees).tree_, forest.estimators_[-1].tree_
        if np.array_equal(ours.value, theirs.value):
            forest.estimators_ += trees
            return
    forest.fit(X, y)


def forest_outputs(forest: Any, X: Any, counts: list[int], *_: Any) -> Iterator[tuple[int, Any]]:
    """The predictions or probabilities of the first so many trees, for each of `counts`."""
    method = "predict_proba" if is_classifier(forest) else "predict"
    X = X.tocsr().astype(np.float32) if sparse.issparse(X) else np.asarray(X, dtype=np.float32)
    total: Any = 0.0
    for count, tree in enumerate(forest.estimators_, start=1):
        # The first tree refuses what the forest would refuse.
        total = total + getattr(tree, method)(X, check_input=count == 1)
        if count in counts:
            yield count, total / count


def forest_importances(forest: Any, count: int) -> np.ndarray:
    """`feature_importances_` of the first `count` trees."""
    trees = (each.tree_ for each in forest.estimators_[:count])
    total = sum(tree.compute_feature_importances() for tree in trees if tree.node_count > 1)
    total = total + np.zeros(forest.n_features_in_)
    return total / (total.sum() or 1)


def _is_plain(forest: Any) -> bool:
    unset = ("max_samples", "class_weight", "monotonic_cst")
    return (
        type(forest.n_estimators) is int
        and forest.n_estimators > 2 * _GROWN_BY_THE_FOREST
        and type(forest.random_state) is int
        and forest.n_jobs in (None, 1)
        and not (forest.oob_score or forest.warm_start)
        and all(getattr(forest, name, None) is None for name in unset)
    )


def _trees(forest: Any, X: np.ndarray, y: np.ndarray) -> Iterator[Any]:
    """The last tree that the forest grew, and all that it would have grown after it."""
    model = forest.estimators_[0]
    params, rows = model.get_params(), len(y)
    if is_classifier(forest):
        y = np.searchsorted(forest.classes_, y).astype(np.int16)  # which each tree sorts quickest
    random = np.random.RandomState(forest.random_state)
    seeds = [int(random.randint(np.iinfo(np.int32).max)) for _ in range(forest.n_estimators)]
    for seed in seeds[_GROWN_BY_THE_FOREST - 1 :]:
        draws = None
        if forest.bootstrap:
            random.seed(seed)  # which is quicker than making another generator
            draws = np.bincount(random.randint(0, rows, rows), minlength=rows).astype(float)
        random.seed(seed)
        tree = type(model)(**params | {"random_state": random})
        with config_context(assume_finite=True, skip_parameter_validation=True):
            tree.fit(X, y, draws, check_input=False)
        tree.random_state = seed
        yield tree
