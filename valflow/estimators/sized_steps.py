"""Steps that keep the best so many columns or components. One fit serves every size."""

import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from valflow.estimators.adapter import Share
from valflow.estimators.scikit_learn import ScikitLearn
from valflow.support.pickled import pickled

_MOST_COVARIANCE_COLUMNS = 1_000
_SMALL = 500


class Selector(ScikitLearn):
    """Univariate selection, which reads its size only when it transforms."""

    classes = ("SelectKBest", "SelectPercentile")

    def fit_step(self, X: Any, y: np.ndarray, share: Share) -> tuple[Any, Any] | None:
        size, everything = ("k", "all") if self.name == "SelectKBest" else ("percentile", 100)
        wanted = self.value(size)
        if size == "k" and wanted != "all" and wanted > np.shape(X)[1]:
            return None  # its own fit says so
        widest = clone(self.estimator).set_params(**{size: everything})
        step = copy.copy(share(pickled(widest).key, lambda: widest.fit(X, y)))
        step.set_params(**{size: wanted})
        return step, None


class Components(ScikitLearn):
    """PCA. Its exact solvers find every component, however few are kept."""

    classes = ("PCA",)

    def fit_step(self, X: Any, y: np.ndarray, share: Share) -> tuple[Any, Any] | None:
        count = self.value("n_components")
        if sparse.issparse(X) or not self.value("copy") or type(count) is not int:
            return None
        solver = self._solver(count, *np.shape(X))
        if solver not in ("full", "covariance_eigh") or not 0 < count <= min(np.shape(X)):
            return None
        widest = clone(self.estimator).set_params(n_components=None, svd_solver=solver)

        def fit() -> tuple[Any, Any]:
            # A full decomposition gives the training rows' scores along the way.
            scores = widest.fit_transform(X) if solver == "full" else None
            return widest if solver == "full" else widest.fit(X), scores

        whole, scores = share(pickled(widest).key, fit)
        step = copy.copy(whole)
        step.n_components = step.n_components_ = count
        for name in (
            "components_",
            "explained_variance_",
            "explained_variance_ratio_",
            "singular_values_",
        ):
            setattr(step, name, getattr(whole, name)[:count].copy(order="K"))
        left_out = whole.explained_variance_[count:]
        step.noise_variance_ = left_out.mean() if len(left_out) else 0.0
        step.svd_solver = self.value("svd_solver")
        return step, None if scores is None else np.array(scores[:, :count])

    def _solver(self, count: int, rows: int, columns: int) -> str:
        """What `auto` stands for, by scikit-learn's documentation."""
        if (solver := self.value("svd_solver")) != "auto":
            return solver
        if columns <= _MOST_COVARIANCE_COLUMNS and rows >= 10 * columns:
            return "covariance_eigh"
        is_small = max(rows, columns) <= _SMALL
        return "full" if is_small or count >= 0.8 * min(rows, columns) else "randomized"
