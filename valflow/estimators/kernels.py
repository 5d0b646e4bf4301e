"""Support vector machines. One kernel matrix serves every `C`, `nu`, `epsilon` and class weight."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array

from valflow.estimators.adapter import Trait
from valflow.estimators.scikit_learn import PenalisedByC

_LEAST_DISTINCT = 0.95  # of the rows
_LARGEST_PRODUCT = 1e6  # of two rows, times gamma


class KernelMatrix(TransformerMixin, BaseEstimator):
    """Turns each row into its kernel with every training row."""

    def __init__(self, kernel: str, gamma: float | str, degree: int, coef0: float) -> None:
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def fit(self, X: Any, y: Any = None) -> "KernelMatrix":
        self.rows_ = X = _doubles(X)
        self.gamma_ = 1 / X.shape[1] if self.gamma == "auto" else self.gamma
        if self.gamma == "scale":
            variance = X.power(2).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
            self.gamma_ = 1 / (X.shape[1] * variance) if variance else 1.0
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X)._with(self.rows_)  # as one object, a row is at distance 0 from itself

    def transform(self, X: Any) -> np.ndarray:
        return self._with(_doubles(X))

    def suits(self, X: Any) -> bool:
        """Whether rounding would play no part in the scores.

        Coarse rows tie, in the solver and in their scores, and rounding then orders them. And the
        distance between rows of huge values is lost in their products.
        """
        rows = self.fit(X).rows_
        squares = (rows.power(2) if sparse.issparse(rows) else rows**2).sum(axis=1)
        direction = np.random.default_rng(0).random(rows.shape[1])
        distinct = len(np.unique((rows @ direction).astype(np.float32)))
        is_fine = distinct >= _LEAST_DISTINCT * rows.shape[0]
        return bool(is_fine and float(self.gamma_) * squares.max() <= _LARGEST_PRODUCT)

    def line_of(self, machine: Any) -> "KernelLine | None":
        """For a machine that was fitted on this matrix, if one sum gives all that it predicts."""
        if len(machine.dual_coef_) > 1 or hasattr(machine, "predict_proba"):
            return None
        weights = np.zeros(self.rows_.shape[0])
        weights[machine.support_] = machine.dual_coef_[0]
        return KernelLine(machine, weights)

    def coefficients(self, machine: Any) -> np.ndarray | None:
        """Those of the columns, if the machine that was fitted on this matrix is linear."""
        is_one_line = self.kernel == "linear" and len(machine.dual_coef_) == 1
        return machine.dual_coef_ @ self.rows_[machine.support_] if is_one_line else None

    def _with(self, X: Any) -> np.ndarray:
        from sklearn.metrics.pairwise import pairwise_kernels

        settings = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        matrix = pairwise_kernels(X, self.rows_, self.kernel, filter_params=True, **settings)
        return check_array(matrix, order="C", input_name="kernel")


class KernelLine:
    """A fitted machine, whose decision function is one product with the kernel matrix."""

    def __init__(self, machine: Any, weights: np.ndarray) -> None:
        self._machine, self._weights = machine, weights

    def __getattr__(self, name: str) -> Any:
        return getattr(self._machine, name)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        # Unlike BLAS, this sums every row alike, so equal rows stay tied.
        return np.einsum("ij,j->i", X, self._weights) + self._machine.intercept_[0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._machine.predict(X) if hasattr(self, "classes_") else self.decision_function(X)


class KernelMachine(PenalisedByC):
    """SVC, SVR and their `nu` forms."""

    classes = ("SVC", "SVR", "NuSV")

    def has(self, trait: Trait) -> bool:
        if trait == "predicts_likeliest" and self.name.endswith("SVC"):
            # Its probabilities may disagree with `predict`, and several classes may tie in votes.
            fitted = self.estimator
            return len(fitted.classes_) == 2 and not hasattr(fitted, "predict_proba")
        return super().has(trait)

    def kernel_step(self) -> KernelMatrix | None:
        own = self.params
        # With any other kernel the problem need not be convex, and rounding could pick the answer.
        is_convex = own["kernel"] in ("linear", "rbf") or (
            own["kernel"] == "poly" and own["coef0"] >= 0
        )
        if not is_convex or own["gamma"] == 0 or own["degree"] < 1:
            return None
        if own["kernel"] == "linear":
            return KernelMatrix("linear", 1.0, 1, 0.0)
        return KernelMatrix(own["kernel"], own["gamma"], own["degree"], own["coef0"])


def _doubles(X: Any) -> Any:
    return check_array(X, accept_sparse="csr", dtype=np.float64, order="C", input_name="X")
