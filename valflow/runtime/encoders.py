"""Encoders for categories of many levels, and for estimators that take only counts or codes."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.utils.multiclass import type_of_target

SMOOTHING = (0.1, 200.0)  # the least and the most that is estimated, in units
MOST_VALUES_AS_CODES = 20
BINS = 10


class TargetMeans(TransformerMixin, BaseEstimator):
    """Each level's mean target, shrunk by how few units have that level.

    A unit is a group, or else a row. Training rows are encoded out of fold, by how far a level
    lies from the mean of the same folds, so an unseen level has one value in every fold. A level
    that only one unit has counts as unseen, since no training row can show what it is worth.
    """

    def __init__(
        self,
        smooth: float | str = "auto",
        target_type: str = "auto",
        cv: Any = 5,
        standardised: bool = False,
        units: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self.smooth = smooth
        self.target_type = target_type
        self.cv = cv
        self.standardised = standardised
        self.units = units
        self.weights = weights

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> np.ndarray:
        frame, (targets, labels) = pd.DataFrame(X), self._targets(np.asarray(y))
        weights = (
            np.ones(len(frame)) if self.weights is None else self.weights / self.weights.mean()
        )
        units = np.arange(len(frame)) if self.units is None else self.units
        self.mean_ = np.average(targets, axis=0, weights=weights)
        self.scale_ = np.where(np.ptp(targets, axis=0) > 0, targets.std(axis=0), 1.0)
        self.columns_, self.labels_ = list(frame), labels
        self.levels_, self.effects_, encoded = [], [], []
        folds = self._folds(len(frame))
        for _name, column in frame.items():
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            cells = _Cells(codes, units, targets, weights)
            smooth = cells.smoothing() if isinstance(self.smooth, str) else self.smooth
            own = np.zeros(targets.shape)
            for kept, out in folds:
                own[out] = cells.effects(smooth, kept)[codes[out]]
            self.levels_.append(_index(levels))
            self.effects_.append(cells.effects(smooth))
            encoded.append(self._scaled(own))
        return np.hstack(encoded)

    def transform(self, X: Any) -> np.ndarray:
        encoded = []
        columns = (column for _, column in pd.DataFrame(X).items())
        for column, levels, effects in zip(columns, self.levels_, self.effects_, strict=True):
            codes, present = pd.factorize(column, use_na_sentinel=False)
            known = levels.get_indexer(_index(present))[codes]
            encoded.append(self._scaled(np.where(known[:, None] < 0, 0.0, effects[known])))
        return np.hstack(encoded)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = self.columns_ if input_features is None else input_features
        return np.array(
            [f"{name}{label}" for name in names for label in self.labels_], dtype=object
        )

    def __getstate__(self) -> dict[str, Any]:
        """What describes the training rows one by one stays out of a stored model."""
        folds = len(self.cv) if isinstance(self.cv, list) else self.cv
        return {**super().__getstate__(), "units": None, "weights": None, "cv": folds}

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        kind = type_of_target(y) if self.target_type == "auto" else self.target_type
        if kind == "continuous":
            return y.astype(float)[:, None], [""]
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) <= 2:
            return codes.astype(float)[:, None], [""]
        return np.eye(len(classes))[codes], [f"_{label}" for label in classes]

    def _folds(self, rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
        if isinstance(self.cv, list):
            return self.cv
        splitter = (
            KFold(self.cv, shuffle=True, random_state=0) if isinstance(self.cv, int) else self.cv
        )
        return list(splitter.split(np.empty(rows)))

    def _scaled(self, effects: np.ndarray) -> np.ndarray:
        return effects / self.scale_ if self.standardised else effects + self.mean_


class _Cells:
    """The mean target of the rows that share a level and a unit."""

    def __init__(
        self, codes: np.ndarray, units: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        self.levels = codes.max() + 1
        self.of_row, keys = pd.factorize(units.astype(np.int64) * self.levels + codes)
        self.level = keys % self.levels
        total = np.bincount(self.of_row, weights)
        self.weights = total / np.bincount(self.of_row)
        sums = _sums(self.of_row, targets * weights[:, None], len(keys))
        self.means = sums / np.where(total > 0, total, 1.0)[:, None]
        self.is_shared = np.bincount(self.level, self.weights > 0) > 1

    def effects(self, smooth: Any, rows: np.ndarray | None = None) -> np.ndarray:
        """How far each level lies from the mean, judged by these rows."""
        weights = self.weights
        if rows is not None:
            weights = weights * (np.bincount(self.of_row[rows], minlength=len(weights)) > 0)
        counts, sums = self._by_level(weights)
        shrunk = counts + smooth
        return sums / np.where(shrunk > 0, shrunk, 1.0) * self.is_shared[:, None]

    def smoothing(self) -> np.ndarray:
        """The variance within levels over that between them, by analysis of variance."""
        counts, sums = self._by_level(self.weights)
        levels, cells, total = (
            np.count_nonzero(counts),
            np.count_nonzero(self.weights),
            counts.sum(),
        )
        if levels < 2 or cells == levels:
            return np.array(SMOOTHING[1])
        explained = (sums**2 / np.where(counts > 0, counts, 1.0)).sum(axis=0)
        spread = self.weights @ (self.means - self.weights @ self.means / total) ** 2
        within = np.maximum(spread - explained, 0) / (cells - levels)
        between = (explained - (levels - 1) * within) / (total - (counts**2).sum() / total)
        return np.clip(within / np.maximum(between, within / SMOOTHING[1] + 1e-300), *SMOOTHING)

    def _by_level(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = self.means - weights @ self.means / (weights.sum() or 1.0)
        counts = np.bincount(self.level, weights, self.levels)[:, None]
        return counts, _sums(self.level, centred * weights[:, None], self.levels)


def _sums(codes: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(codes, column, count) for column in values.T])


def _index(levels: Any) -> pd.Index:
    return pd.Index(np.asarray(levels, dtype=object), dtype=object)


class _OneToOne(TransformerMixin, BaseEstimator):
    names_: list[str]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.asarray(self.names_ if input_features is None else input_features, dtype=object)


class NonNegative(_OneToOne):
    """Fills gaps with the median. Counts stay as they are, and negative columns move up."""

    def __init__(self, to_unit_range: bool = False) -> None:
        self.to_unit_range = to_unit_range

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = pd.DataFrame(X)
        self.names_ = [str(name) for name in frame]
        self.median_, lowest, highest = (
            each.fillna(0.0).to_numpy(float) for each in (frame.median(), frame.min(), frame.max())
        )
        self.start_ = lowest if self.to_unit_range else np.minimum(lowest, 0.0)
        self.scale_ = np.where(self.to_unit_range & (highest > lowest), highest - lowest, 1.0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        values = np.asarray(X, dtype=float)
        filled = np.where(np.isfinite(values), values, self.median_)
        return np.maximum(filled - self.start_, 0.0) / self.scale_


class Codes(_OneToOne):
    """A small whole number for each level, or range of numbers, that training has seen."""

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = _frame(X)
        self.names_ = [str(name) for name in frame]
        self.edges_ = [self._edges(column) for _, column in frame.items()]
        # The commonest comes first, and stands for any that is unseen.
        self.seen_ = [
            _index(each.value_counts(dropna=False).loc[lambda n: n > 0].index)
            for each in self._binned(frame)
        ]
        return self

    def transform(self, X: Any) -> np.ndarray:
        pairs = zip(self.seen_, self._binned(_frame(X)), strict=True)
        return np.column_stack([seen.get_indexer(_index(each)).clip(0) for seen, each in pairs])

    @staticmethod
    def _edges(column: pd.Series) -> np.ndarray | None:
        if column.dtype.kind != "f":
            return None
        values = np.unique(known := column.dropna().to_numpy())
        if len(values) <= MOST_VALUES_AS_CODES:
            return (values[:-1] + values[1:]) / 2
        return np.unique(np.quantile(known, np.arange(1, BINS) / BINS))

    def _binned(self, frame: pd.DataFrame) -> list[pd.Series]:
        return [
            column
            if edges is None
            else pd.Series(np.where(column.isna(), -1, np.searchsorted(edges, column)))
            for (_, column), edges in zip(frame.items(), self.edges_, strict=True)
        ]


def _frame(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
