"""Ridge, the lasso and the elastic net. One Gram matrix serves every penalty.

Each penalty is solved from a cold start, and by the same route whether or not it has neighbours
in a grid.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg
from sklearn.utils import check_array, compute_sample_weight, gen_batches

from valflow.estimators.adapter import SHARED_BYTES, Share
from valflow.estimators.scikit_learn import ScikitLearn

_MOST_LASSO_COLUMNS = 1_000  # beyond this, the matrix costs a lone fit more than its descent does
_BLOCK_CELLS = 2_000_000  # centred at once
_FINEST_TOLERANCE = 1e-9  # a duality gap that is computed from the matrix is no more exact


class Gram(NamedTuple):
    """Inner products of the centred, weighted data: of columns, or of rows if those are fewer."""

    products: np.ndarray
    Xy: np.ndarray
    y: np.ndarray  # (rows, outputs)
    X_means: np.ndarray
    y_means: np.ndarray
    wide_X: np.ndarray | None  # kept where `products` are of rows


@dataclass
class LinearFit:
    """A solved linear model. It only scores folds: a model that is kept is the library's own."""

    coef_: np.ndarray
    intercept_: Any

    def predict(self, X: Any) -> np.ndarray:
        outputs = np.asarray(X, dtype=float) @ self.coef_.T + self.intercept_
        if not np.isfinite(outputs).all():
            check_array(X)  # names a gap among the inputs
        return outputs


@dataclass
class LinearClassifierFit(LinearFit):
    """Likewise, with one output for each class, or one for the second of two."""

    classes_: np.ndarray

    def decision_function(self, X: Any) -> np.ndarray:
        scores = super().predict(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores > 0)]


class LeastSquares(ScikitLearn):
    """Linear models whose penalty grows with `alpha`."""

    classes = ("Ridge", "Lasso", "ElasticNet")
    regularising_grid: ClassVar = {"alpha": [1, 10, 100, 1000]}

    def solved(self, X: Any, y: np.ndarray, weights: np.ndarray | None, share: Share) -> Any:
        if not (_is_dense_doubles(X) and self._can_use_gram(*X.shape)):
            return None
        own, classes = self.params, None
        if self.name == "RidgeClassifier":
            classes = share("classes", partial(np.unique, y))
            if len(classes) < 2:
                return None
            if own["class_weight"]:
                by_class = compute_sample_weight(own["class_weight"], y)
                weights = by_class if weights is None else weights * by_class
            y = np.where(y[:, None] == classes[len(classes) == 2 :], 1.0, -1.0)
        elif y.dtype.kind != "f":
            return None
        key = "gram", own["fit_intercept"], classes is None, repr(own.get("class_weight"))
        gram = share(key, partial(_gram, X, y, weights, own["fit_intercept"]))
        if gram is None:
            return None
        try:
            if self.name.startswith("Ridge"):
                coefficients = _ridge(gram, own["alpha"])
            else:
                coefficients = self._descent(gram, len(y) if weights is None else weights.sum())
        except linalg.LinAlgError:  # the estimator has another solver for this
            return None
        intercepts = gram.y_means - coefficients @ gram.X_means
        if classes is not None:
            return LinearClassifierFit(coefficients, intercepts, classes)
        if y.ndim == 1:
            return LinearFit(coefficients[0], intercepts[0])
        return LinearFit(coefficients, intercepts)

    def quicker(self, X: Any) -> dict[str, Any]:
        is_descent = self.name in ("Lasso", "ElasticNet") and _is_dense_doubles(X)
        return {"precompute": True} if is_descent and self._can_use_gram(*X.shape) else {}

    def _can_use_gram(self, rows: int, columns: int) -> bool:
        own = self.params
        if not (isinstance(own.get("alpha"), int | float) and own["alpha"] > 0):
            return False
        if self.name in ("Ridge", "RidgeClassifier"):
            is_direct = own["solver"] in ("auto", "cholesky") and not own["positive"]
            return is_direct and 8 * min(rows, columns) ** 2 <= SHARED_BYTES
        return (
            self.name in ("Lasso", "ElasticNet")
            and columns <= min(rows, _MOST_LASSO_COLUMNS)
            and isinstance(own["precompute"], bool)
            and own["tol"] >= _FINEST_TOLERANCE
        )

    def _descent(self, gram: Gram, total_weight: float) -> np.ndarray:
        from sklearn.linear_model import enet_path

        fitted = self.estimator
        settings = {
            name: getattr(fitted, name)
            for name in ("l1_ratio", "max_iter", "positive", "random_state", "selection", "tol")
        }
        # Given the products, it reads only the shape of the rows.
        X = np.broadcast_to(0.0, (len(gram.y), len(gram.products)))
        alpha = fitted.alpha * (total_weight / len(gram.y))  # it takes the loss's mean over rows
        path = partial(enet_path, alphas=[alpha], precompute=gram.products, check_input=False)
        outputs = zip(gram.y.T.copy(), gram.Xy.T.copy(), strict=True)
        return np.array([path(X, y, Xy=Xy, **settings)[1][:, 0] for y, Xy in outputs])


def _is_dense_doubles(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return not X.empty and bool((X.dtypes == np.float64).all())
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0


def _gram(X: Any, y: np.ndarray, weights: np.ndarray | None, centres: bool) -> Gram | None:
    """None for data with gaps, which the estimator refuses in its own words."""
    X, y = np.asarray(X), y.reshape(len(y), -1)
    if weights is not None and not weights.sum() > 0:
        return None
    X_means, y_means = (
        centres * (each.mean(axis=0) if weights is None else weights @ each / weights.sum())
        for each in (X, y)
    )
    if not np.isfinite(X_means).all():
        return None

    def centred(values: np.ndarray, means: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        values = values[rows] - means
        return values if weights is None else values * np.sqrt(weights[rows, None])

    y, wide_X = centred(y, y_means), None
    if X.shape[1] > len(X):
        wide_X = centred(X, X_means)
        products, Xy = wide_X @ wide_X.T, wide_X.T @ y
    else:
        products, Xy = np.zeros((X.shape[1], X.shape[1])), np.zeros((X.shape[1], y.shape[1]))
        for rows in gen_batches(len(X), max(_BLOCK_CELLS // X.shape[1], X.shape[1])):
            block = centred(X, X_means, rows)
            products += block.T @ block
            Xy += block.T @ y[rows]
    is_finite = np.isfinite(products).all()
    return Gram(products, Xy, y, X_means, y_means, wide_X) if is_finite else None


def _ridge(gram: Gram, alpha: float) -> np.ndarray:
    """The normal equations, or their dual for wide data."""
    penalised = gram.products.copy()
    penalised[np.diag_indices_from(penalised)] += alpha
    solve = partial(linalg.solve, penalised, assume_a="pos", overwrite_a=True, check_finite=False)
    return (solve(gram.Xy) if gram.wide_X is None else gram.wide_X.T @ solve(gram.y)).T
