"""Makes the splits that estimators do inside `fit` honour groups, time and repeated rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import TargetEncoder

from valflow.data.dataset import Dataset
from valflow.data.length import Length
from valflow.errors import FitError
from valflow.estimators import adapter_for
from valflow.estimators.adapter import EvalSet, take
from valflow.estimators.introspection import (
    direct_parts,
    given_the_same_columns,
    parameters,
    parts_of,
)
from valflow.fitting.blame import candidates_code, naming_raw_columns
from valflow.fitting.weights import weighing
from valflow.runtime.encoders import TargetMeans
from valflow.splits.inner import inner_folds, inner_holdout, needs_own_inner_splits

Folds = list[tuple[np.ndarray, np.ndarray]]
FOLDS = 5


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
        adapter = adapter_for(estimator)
        for part in given_the_same_columns(estimator):
            adapter_for(part).declare_categories(X)
        if rows is not None and needs_own_inner_splits(self.dataset, rows):
            if _is_stack(estimator):
                return self._fit_stack(estimator, X, y, weights, rows)
            if eval_set is None and (own := adapter.own_eval_set(len(rows))):
                patience, share = own
                kept, out = inner_holdout(self.dataset, rows, share, self.seed)
                eval_set = EvalSet(take(X, out), y[out], take(weights, out), patience)
                X, y, weights = take(X, kept), y[kept], take(weights, kept)
            self.set_folds(estimator, rows)
        self.prepare_encoders(estimator, rows, weights)
        with (
            weighing(estimator, weights) as arguments,
            candidates_code(),
            naming_raw_columns(estimator, X),
        ):
            estimator.fit(X, y, **arguments | adapter.fit_arguments(X, y, eval_set))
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
        adapter = adapter_for(part)
        own = adapter.params
        if adapter.draws_eval_set:
            is_reached = part is estimator and not rows_are_unknown
            splits = adapter.own_eval_set(rows) is not None and not is_reached
        elif _has_cv(part):
            splits = id(part) not in reached
        else:
            stops = own.get("early_stopping", own.get("n_iter_no_change"))
            splits = bool(stops and "validation_fraction" in own) or own.get("probability") is True
        if splits:
            yield type(part).__name__


def _stacked(blocks: list[Any]) -> Any:
    return sparse.vstack(blocks) if sparse.issparse(blocks[0]) else np.vstack(blocks)


def _is_stack(estimator: Any) -> bool:
    return hasattr(estimator, "stack_method")


def _has_cv(part: Any) -> bool:
    return not isinstance(parameters(part, deep=False).get("cv", "none"), str)


def _is_target_encoder(part: Any) -> bool:
    return isinstance(part, TargetEncoder | TargetMeans)


def _given_the_same_rows(estimator: Any) -> Iterator[Any]:
    yield estimator
    if adapter_for(estimator).has("keeps_rows"):
        for part in direct_parts(estimator):
            yield from _given_the_same_rows(part)
