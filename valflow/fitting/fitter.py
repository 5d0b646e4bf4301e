"""Makes the splits that estimators do inside `fit` honour groups, time and repeated rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import TargetEncoder

from valflow.candidates.building import direct_parts, parameters, parts_of
from valflow.data.dataset import Dataset
from valflow.data.length import Length
from valflow.errors import FitError
from valflow.estimators import EvalSet, HistogramBoosting, booster_of
from valflow.estimators.forests import fit_forest, is_forest
from valflow.fitting.blame import candidates_code
from valflow.fitting.raw_columns import naming_raw_columns
from valflow.fitting.weights import weighing
from valflow.runtime.encoders import TargetMeans
from valflow.splits.inner import inner_folds, inner_holdout, needs_own_inner_splits

Folds = list[tuple[np.ndarray, np.ndarray]]
FOLDS = 5
HISTOGRAM_STOPS_EARLY_FROM = 10_001  # rows, with `early_stopping="auto"`

# Containers that hand each of their parts the very rows that they were given.
_KEEP_ROWS = """
    Pipeline ColumnTransformer FeatureUnion TransformedTargetRegressor VotingClassifier
    VotingRegressor MultiOutputRegressor OneVsRestClassifier SelectFromModel RFE
""".split()


def take(X: Any, positions: np.ndarray) -> Any:
    if X is None:
        return None
    if hasattr(X, "iloc"):
        return X.iloc[positions]
    return X.tocsr()[positions] if hasattr(X, "tocsr") else X[positions]


class Fitter:
    """Fits estimators on rows of one dataset."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.dataset, self.seed = dataset, seed

    def fit(
        self,
        estimator: Any,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        rows: np.ndarray | None,  # None once a sampler has made new ones
        eval_set: EvalSet | None = None,
    ) -> Any:
        for part in given_the_same_columns(estimator):
            if booster := booster_of(part):
                booster.declare_categories(part, X)
        if rows is not None and needs_own_inner_splits(self.dataset, rows):
            if _is_stack(estimator):
                return self._fit_stack(estimator, X, y, weights, rows)
            if eval_set is None and _histogram_stops_early(estimator, len(rows)):
                kept, out = inner_holdout(self.dataset, rows, _share(estimator, rows), self.seed)
                eval_set = EvalSet(
                    take(X, out), y[out], take(weights, out), estimator.n_iter_no_change
                )
                X, y, weights = take(X, kept), y[kept], take(weights, kept)
            self.set_folds(estimator, rows)
        self.prepare_encoders(estimator, rows, weights)
        with weighing(estimator, weights) as arguments:
            if booster := booster_of(estimator):
                if eval_set:
                    eval_set = booster.weighed_like_training(estimator, eval_set, y)
                    arguments |= booster.watch(estimator, eval_set)
                booster.complete(estimator, X, arguments)
            with candidates_code(), naming_raw_columns(estimator, X):
                if is_forest(estimator) and not arguments:
                    fit_forest(estimator, X, y)
                else:
                    estimator.fit(X, y, **arguments)
        return estimator

    def set_folds(self, estimator: Any, rows: np.ndarray | None) -> None:
        if rows is None or not needs_own_inner_splits(self.dataset, rows):
            return
        for part in _given_the_same_rows(estimator):
            if _has_cv(part) and not _is_target_encoder(part):
                part.set_params(cv=self._folds(part.cv, rows))

    def prepare_encoders(
        self, estimator: Any, rows: np.ndarray | None, weights: np.ndarray | None
    ) -> None:
        """Target encoders keep groups together, but shuffle through time.

        In forward folds a level's value would change from period to period, and a model would
        take it for a clock. Only training rows are shuffled, so no score is flattered.
        """
        if rows is None:
            return
        timeless = Fitter(replace(self.dataset, times=None), self.seed)
        for part in filter(_is_target_encoder, _given_the_same_rows(estimator)):
            if needs_own_inner_splits(timeless.dataset, rows):
                part.set_params(cv=timeless._folds(part.cv, rows))
            if isinstance(part, TargetMeans):
                groups = self.dataset.groups
                part.set_params(units=rows if groups is None else groups[rows], weights=weights)

    def _folds(self, cv: Any, rows: np.ndarray) -> Folds:
        if isinstance(cv, float):
            return [inner_holdout(self.dataset, rows, cv, self.seed)]
        count = cv if isinstance(cv, int) else getattr(cv, "n_splits", FOLDS)
        own_gap = getattr(cv, "gap", 0)  # as TimeSeriesSplit has
        dataset = replace(self.dataset, gap=Length(own_gap)) if own_gap else self.dataset
        return inner_folds(dataset, rows, count, self.seed)

    def _fit_stack(
        self, stack: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, rows: np.ndarray
    ) -> Any:
        """scikit-learn's stacking needs folds that cover every row, which forward folds do not."""
        from sklearn.dummy import DummyClassifier, DummyRegressor
        from sklearn.linear_model import LogisticRegression, RidgeCV

        classifies = self.dataset.classes is not None
        codes = np.unique(y, return_inverse=True)[1] if classifies else y

        def first_level(kept: np.ndarray) -> Any:
            given = take(X, kept), codes[kept], take(weights, kept), rows[kept]
            members = [(name, part) for name, part in stack.estimators if part != "drop"]
            fitted = [(name, self.fit(clone(part), *given)) for name, part in members]
            unused = DummyClassifier() if classifies else DummyRegressor()
            made = clone(stack).set_params(estimators=fitted, cv="prefit", final_estimator=unused)
            with candidates_code():
                return made.fit(take(X, kept), y[kept])

        whole = first_level(np.arange(len(rows)))
        # A fold that lacks a class would give the second level too few columns.
        every_class = len(np.unique(codes)) if classifies else 0
        folds = [
            f for f in self._folds(stack.cv, rows) if len(np.unique(codes[f[0]])) >= every_class
        ]
        if not folds:
            raise FitError("no inner fold of the stack has every class in its training rows")
        members = [(first_level(kept), out) for kept, out in folds]
        with candidates_code():
            outputs = [each.transform(take(X, out)) for each, out in members]
        scored = np.concatenate([out for _, out in folds])
        order = np.argsort(scored, kind="stable")
        stacked, scored = take(_stacked(outputs), order), scored[order]
        final = stack.final_estimator
        final = (LogisticRegression if classifies else RidgeCV)() if final is None else clone(final)
        whole.final_estimator = final
        whole.final_estimator_ = self.fit(
            clone(final), stacked, codes[scored], take(weights, scored), rows[scored]
        )
        return whole


def splits_beyond_reach(estimator: Any, rows: int, rows_are_unknown: bool) -> Iterator[str]:
    """The parts of an estimator whose own splits valflow cannot set."""
    is_own_stack = _is_stack(estimator) and not rows_are_unknown
    if is_own_stack:
        for part in direct_parts(estimator):
            yield from splits_beyond_reach(part, rows, False)
        return
    reached = [] if rows_are_unknown else [id(part) for part in _given_the_same_rows(estimator)]
    for part in parts_of(estimator):
        own = parameters(part, deep=False)
        if isinstance(booster_of(part), HistogramBoosting):
            is_reached = part is estimator and not rows_are_unknown
            splits = _histogram_stops_early(part, rows) and not is_reached
        elif _has_cv(part):
            splits = id(part) not in reached
        else:
            stops = own.get("early_stopping", own.get("n_iter_no_change"))
            splits = bool(stops and "validation_fraction" in own) or own.get("probability") is True
        if splits:
            yield type(part).__name__


def given_the_same_columns(estimator: Any) -> Iterator[Any]:
    """The estimator, and the members of its ensemble that have no steps before them."""
    yield estimator
    if not hasattr(estimator, "steps"):
        for part in direct_parts(estimator):
            if part is not getattr(estimator, "final_estimator", None):
                yield from given_the_same_columns(part)


def _stacked(blocks: list[Any]) -> Any:
    return sparse.vstack(blocks) if sparse.issparse(blocks[0]) else np.vstack(blocks)


def _is_stack(estimator: Any) -> bool:
    return hasattr(estimator, "stack_method") or type(estimator).__name__ == "StackingRegressor"


def _has_cv(part: Any) -> bool:
    return not isinstance(parameters(part, deep=False).get("cv", "none"), str)


def _is_target_encoder(part: Any) -> bool:
    return isinstance(part, TargetEncoder | TargetMeans)


def _histogram_stops_early(estimator: Any, rows: int) -> bool:
    if not isinstance(booster_of(estimator), HistogramBoosting):
        return False
    stops = estimator.early_stopping
    stops = rows >= HISTOGRAM_STOPS_EARLY_FROM if stops == "auto" else stops
    return bool(stops) and estimator.validation_fraction is not None


def _share(estimator: Any, rows: np.ndarray) -> float:
    size = estimator.validation_fraction
    return size if size < 1 else size / len(rows)


def _given_the_same_rows(estimator: Any) -> Iterator[Any]:
    yield estimator
    if type(estimator).__name__ in _KEEP_ROWS:
        for part in direct_parts(estimator):
            yield from _given_the_same_rows(part)
