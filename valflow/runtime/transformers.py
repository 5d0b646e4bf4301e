"""The transformers behind `auto` and `none` preprocessing. Each learns from training rows only."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone

from .cells import TEXT

_REFUSED_IN_A_NAME = re.compile(r'[\[\]{}<",:\r\n]')  # by LightGBM or by XGBoost


class _Named(TransformerMixin, BaseEstimator):
    names_: list[str]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.asarray(self.names_, dtype=object)


class Numbers(_Named):
    """Fills gaps with the median, then centres and scales. Constant and empty columns become 0."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.names_ = list(X.columns)
        learned = [self._describe(column) for column in X.to_numpy(dtype=float).T]
        self.median_, self.mean_, self.scale_ = np.array(learned).T
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        values = X.to_numpy(dtype=float, copy=True)
        np.copyto(values, self.median_, where=~np.isfinite(values))
        values -= self.mean_
        values /= self.scale_
        return values

    @staticmethod
    def _describe(column: np.ndarray) -> tuple[float, float, float]:
        is_known = np.isfinite(column)
        known = column[is_known]
        if not len(known):
            return 0.0, 0.0, np.inf
        if known.min() == known.max():
            return known[0], known[0], np.inf
        median = float(np.median(known))
        filled = np.where(is_known, column, median)
        return median, filled.mean(), filled.std()


class OneHot(_Named):
    """A column for each common level. Missing is a level; rare and unseen levels are pooled."""

    def __init__(self, most: int = 64) -> None:
        self.most = most

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        fewest = np.clip(len(X) // 200, 1, 10)
        self.names_, self.slots_ = [], []
        for name, column in X.items():
            levels = [*column.cat.categories, None]  # code -1, a gap, comes last
            counts = np.bincount(
                column.cat.codes.to_numpy(int) % len(levels), minlength=len(levels)
            )
            by_count = np.argsort(-counts, kind="stable")[: self.most]
            kept = np.sort(by_count[counts[by_count] >= fewest])
            has_pool = counts[kept].sum() < len(X)
            first = len(self.names_)
            slots = {levels[code]: first + offset for offset, code in enumerate(kept)}
            self.names_ += [f"{name}={'(missing)' if each is None else each}" for each in slots]
            self.slots_.append((slots, len(self.names_) if has_pool else -1))
            self.names_ += [f"{name}=(rare)"] * bool(has_pool)
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        encoded = np.zeros((len(X), len(self.names_)))
        for (_, column), (slots, pool) in zip(X.items(), self.slots_, strict=True):
            levels = [*column.cat.categories, None]
            slot = np.array([slots.get(level, pool) for level in levels])[column.cat.codes]
            rows = np.flatnonzero(slot >= 0)
            encoded[rows, slot[rows]] = 1.0
        return encoded


class DateParts(_Named):
    """A trend, and the place in the year, month, week and day, but for parts that never vary."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        parts = self._parts(X)
        self.names_ = [name for name in parts if parts[name].nunique() > 1] or [parts.columns[0]]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._parts(X)[self.names_]

    @staticmethod
    def _parts(X: pd.DataFrame) -> pd.DataFrame:
        parts = {}
        for name, column in X.items():
            dates = column.dt
            hour = dates.hour + dates.minute / 60
            parts[f"{name} (trend)"] = (column - pd.Timestamp(0, unit="s")) / pd.Timedelta(days=1)
            parts[f"{name} (day of month)"] = dates.day
            for weekday, label in enumerate(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")):
                parts[f"{name} ({label})"] = dates.day_of_week == weekday
            for cycle, turn in (("year", dates.day_of_year / 365.25), ("day", hour / 24)):
                parts[f"{name} ({cycle}, sine)"] = np.sin(2 * np.pi * turn)
                parts[f"{name} ({cycle}, cosine)"] = np.cos(2 * np.pi * turn)
        return pd.DataFrame(parts, dtype=float)


class Words(_Named):
    """TF-IDF of one column's commonest words."""

    def __init__(self, most: int = 200) -> None:
        self.most = most

    def fit(self, X: pd.Series, y: Any = None) -> Self:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(max_features=self.most, min_df=2, sublinear_tf=True)
        try:
            self.vectorizer_ = vectorizer.fit(as_documents(X))
            self.names_ = [f"{X.name}: {word}" for word in vectorizer.get_feature_names_out()]
        except ValueError:  # no word occurs twice
            self.vectorizer_, self.names_ = None, [f"{X.name}: (no words)"]
        return self

    def transform(self, X: pd.Series) -> Any:
        if self.vectorizer_ is None:
            return sparse.csr_matrix((len(X), 1))
        return self.vectorizer_.transform(as_documents(X))


def as_documents(column: pd.Series) -> pd.Series:
    return column.astype(TEXT).fillna("")


def output_name(features: tuple[str, ...], block: str, name: str) -> str:
    """A column keeps its name. A new one takes its block's too, as two blocks may make the same."""
    return name if name in features else f"{block}__{name}"


class Levels(_Named):
    """Gives each category the levels of the training rows, so codes mean the same on any rows.

    Unseen levels come after the learned ones, or become gaps.
    """

    def __init__(self, keep_unseen: bool = True) -> None:
        self.keep_unseen = keep_unseen

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.names_ = list(X.columns)
        self.levels_ = {
            name: self._used(X[name]).sort_values() for name in X.select_dtypes("category")
        }
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy(deep=False)
        for name, levels in self.levels_.items():
            if X[name].cat.categories.equals(levels):
                continue
            if self.keep_unseen:
                levels = levels.append(self._used(X[name]).difference(levels))
            X[name] = X[name].cat.set_categories(levels)
        return X

    @staticmethod
    def _used(column: pd.Series) -> pd.Index:
        levels = column.cat.categories
        return levels[
            np.bincount(column.cat.codes.to_numpy(int) + 1, minlength=len(levels) + 1)[1:] > 0
        ]


class Retyped(_Named):
    """Hands columns over with the labels and dtypes that a user's own Pipeline was written for."""

    def __init__(self, dtypes: dict[str, str], labels: dict[str, Any]) -> None:
        self.dtypes = dtypes
        self.labels = labels

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.names_ = list(X.columns)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy(deep=False)
        for name, dtype in self.dtypes.items():
            column = X[name]
            is_exact = column.dtype != float or (column == column.round()).all()
            if is_exact:
                X[name] = column.astype(TEXT if dtype == "str" else dtype)
        return X.rename(columns=self.labels)


class Densified(_Named):
    """Runs a transformer that cannot give a DataFrame, such as TF-IDF, so that it can join one."""

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> np.ndarray:
        self.transformer_ = clone(self.transformer)
        output = _dense(self.transformer_.fit_transform(X, y))
        try:
            self.names_ = list(self.transformer_[-1].get_feature_names_out())
        except AttributeError:
            self.names_ = [f"x{position}" for position in range(output.shape[1])]
        return output

    def transform(self, X: Any) -> np.ndarray:
        return _dense(self.transformer_.transform(X))


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


class BoosterFrame(TransformerMixin, BaseEstimator):
    """Makes any frame fit for LightGBM, XGBoost and CatBoost: plain names, and dates as numbers."""

    def __init__(self, missing_category: str | None = None) -> None:
        self.missing_category = missing_category

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        if not isinstance(X, pd.DataFrame):
            return X
        # A name is kept where it can be, since parameters such as `cat_features` refer to it.
        names = [_REFUSED_IN_A_NAME.sub("_", str(name)) for name in X.columns]
        if len({name.replace(" ", "_") for name in names}) < len(names):  # as LightGBM reads them
            names = [f"{name}_{position}" for position, name in enumerate(names)]
        X = X.set_axis(names, axis=1)
        for name in X.select_dtypes("datetime"):
            X[name] = (X[name] - pd.Timestamp(0, unit="s")) / pd.Timedelta(days=1)
        for name in X.select_dtypes("category") if self.missing_category else ():
            X[name] = X[name].astype(object).fillna(self.missing_category).astype("category")
        return X

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.asarray(input_features, dtype=object)
