"""Fits each distinct run of leading steps once for a set of training rows, and shares it."""

import copy
import re
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.errors import FitError
from valflow.estimators import adapter_for
from valflow.estimators.adapter import take
from valflow.estimators.introspection import parameters, parts_of
from valflow.fitting.blame import candidates_code
from valflow.fitting.fitter import Fitter
from valflow.fitting.weights import holds_predictors, weighing
from valflow.results.candidate import PipelineSpec
from valflow.runtime.predictions import TARGET_TRANSFORMS
from valflow.support.digests import digest
from valflow.support.pickled import Pickled, pickled

SPARE_BYTES = 200_000_000  # kept beyond what the current spec needs
_MANY_ROWS = 10_000
_BLOCK = re.compile(r"^block\d+__")


@dataclass(eq=False)
class Transformed:
    """The training data as they leave one step."""

    X: Any  # None for untransformed rows that have been let go of
    y: np.ndarray  # labels as written, or the target on the scale that is fitted
    weights: np.ndarray | None
    rows: np.ndarray | None  # the dataset's row for each; None once a sampler has made new ones
    source: pd.DataFrame  # the whole dataset's features
    before: "Transformed | None" = None
    transformer: Any = None  # None for a sampler, which leaves scored rows alone
    alters_input: bool = False
    applied: dict[str, Any] = field(default_factory=dict)
    shared: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)  # with its seconds
    names: list[str] | None = None  # of its columns, once someone has asked
    seconds: float = 0.0  # that fitting its step and those before it took

    @property
    def transformers(self) -> list[Any]:
        earlier = self.before.transformers if self.before else []
        return earlier if self.transformer is None else [*earlier, self.transformer]

    def apply(self, rows: np.ndarray, key: str | None = None) -> Any:
        """Any rows of the dataset, transformed as they are for predicting."""
        if self.X is None:
            return _rows_of(self.source, rows)
        key = key or rows_key(rows)
        if key not in self.applied:
            X = self.before.apply(rows, key) if self.before else _rows_of(self.source, rows)
            if self.transformer is not None:
                with candidates_code():
                    X = self.transformer.transform(own_copy(X, self.alters_input))
            self.applied[key] = X
        return self.applied[key]

    @property
    def size(self) -> int:
        shared = (
            part for each, _ in self.shared.values() if isinstance(each, tuple) for part in each
        )
        arrays = {id(X): X for X in (self.X, *self.applied.values(), *shared)}.values()
        return sum(8 * getattr(X, "nnz", getattr(X, "size", 0)) for X in arrays)


class TransformCache:
    """The steps that were fitted lately on one dataset, with their outputs."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._labels = _quick_to_sort(dataset.classes)
        self._kept: OrderedDict[tuple[str, str], Transformed] = OrderedDict()
        self.reset_clock()

    def clear(self) -> None:
        self._kept.clear()

    def reset_clock(self) -> None:
        self.seconds_spent = self.seconds_saved = 0.0

    def fitted(self, spec: PipelineSpec, rows: np.ndarray) -> Transformed:
        """The rows as they leave the spec's last step."""
        of_rows = rows_key(rows)
        keys = [(of_rows, key) for key in spec.step_keys]
        if keys[-1] not in self._kept:
            self._make_room(set(keys))
        done = max((count for count, key in enumerate(keys) if key in self._kept), default=0)
        first = data = self._kept.get(keys[done]) or self._first(spec, rows, of_rows)
        self._keep(keys[done], data)
        self.seconds_saved += first.seconds
        start, spent, saved = time.perf_counter(), self.seconds_spent, self.seconds_saved
        for key, step in zip(keys[done + 1 :], spec.steps[done:], strict=True):
            data = self._next(data, step, of_rows, spec.seed)
            self.seconds_spent = spent + time.perf_counter() - start
            data.seconds = first.seconds + self.seconds_spent - spent + self.seconds_saved - saved
            self._keep(key, data)
        if done == 0 and data is not first and first.size > SPARE_BYTES // 10:
            # The rows as they came are only a copy, and are quick to take again.
            first.X, first.applied = None, {}
            del self._kept[keys[0]]
        return data

    def extended(self, spec: PipelineSpec, rows: np.ndarray, step: Any) -> Transformed:
        """As `fitted`, which has just been asked, and then through one more step."""
        self.seconds_saved -= self._kept[rows_key(rows), spec.step_keys[-1]].seconds
        return self.fitted(replace(spec, steps=(*spec.steps, pickled(step))), rows)

    def share(self, data: Transformed, key: Hashable, compute: Callable[[], Any]) -> Any:
        """With `data` given, this is an adapter's `Share`."""
        if key in data.shared:
            self.seconds_saved += data.shared[key][1]
        else:
            start = time.perf_counter()
            data.shared[key] = compute(), time.perf_counter() - start
            self.seconds_spent += data.shared[key][1]
        return data.shared[key][0]

    def target(self, spec: PipelineSpec, rows: np.ndarray) -> np.ndarray:
        y = self.dataset.y[rows]
        if self._labels is not None:
            return self._labels[y] if spec.features else y
        return TARGET_TRANSFORMS[spec.target_transform][0](y) if spec.target_transform else y

    def _keep(self, key: tuple[str, str], data: Transformed) -> None:
        self._kept[key] = data
        self._kept.move_to_end(key)

    def _make_room(self, needed: set[tuple[str, str]]) -> None:
        spare = {key: data.size for key, data in self._kept.items() if key not in needed}
        excess = sum(spare.values()) - SPARE_BYTES
        for key, size in spare.items():
            if excess <= 0 and len(self._kept) < 200:
                break
            del self._kept[key]
            excess -= size

    def _first(self, spec: PipelineSpec, rows: np.ndarray, key: str) -> Transformed:
        source = self.dataset.frame[list(spec.features)]
        X = _rows_of(source, rows)
        y, weights = self.target(spec, rows), take(self.dataset.weights, rows)
        return Transformed(X, y, weights, rows, source, applied={key: X})

    def _next(self, before: Transformed, pickled_step: Pickled, key: str, seed: int) -> Transformed:
        with candidates_code():
            step = pickled_step.load()
        np.random.seed(seed)  # for code that draws from the global generator
        alters = alters_input(step)
        X, y = own_copy(before.X, alters), own_copy(before.y, alters)
        fitter = Fitter(self.dataset, seed)
        fitter.set_folds(step, before.rows)
        fitter.prepare_encoders(step, before.rows, before.weights)
        if hasattr(step, "fit_resample"):
            return _resampled(before, step, X, y)
        adapters = [adapter_for(part) for part in parts_of(step)]
        if self.dataset.classes is not None and any(each.needs_label_codes for each in adapters):
            y = np.unique(y, return_inverse=True)[1]
        weights = before.weights if holds_predictors(step) else None
        with weighing(step, weights) as arguments, candidates_code():
            cut = None if alters else adapters[0].fit_step(X, y, partial(self.share, before))
            step, output = cut or (step, _fit_transform(step, X, y, arguments))
            X = step.transform(X) if cut and output is None else output
        data = Transformed(
            X, before.y, before.weights, before.rows, before.source, before, step, alters
        )
        is_plain = all(each.has("transforms_as_it_fits") for each in adapters)
        if (is_plain or output is None) and not alters and before.applied.get(key) is before.X:
            data.applied[key] = X
        return data


def _rows_of(source: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Many rows of numbers go into one block, which scikit-learn then reads without copying."""
    if len(rows) < _MANY_ROWS or source.empty or not (source.dtypes == "float64").all():
        return source.take(rows)
    block = np.empty((source.shape[1], len(rows)))
    for place, (_, column) in zip(block, source.items(), strict=True):
        np.take(column.to_numpy(), rows, out=place, mode="clip")
    return pd.DataFrame(block.T, source.index[rows], source.columns, copy=False)


def _quick_to_sort(classes: np.ndarray | None) -> np.ndarray | None:
    """Estimators sort their labels several times, and NumPy's strings are quicker than Python's."""
    if classes is None or not all(isinstance(each, str) and len(each) < 17 for each in classes):
        return classes
    return classes.astype(str)


def rows_key(rows: np.ndarray) -> str:
    return digest(np.ascontiguousarray(rows, dtype=np.int64).data)


def alters_input(estimator: Any) -> bool:
    """Whether it might write into the data, which other candidates share."""
    for part in parts_of(estimator):
        own = parameters(part, deep=False)
        is_library_class = adapter_for(part).is_library_class
        if (
            not is_library_class
            or "func" in own
            or own.get("copy") is False
            or own.get("copy_X") is False
        ):
            return True
    return False


def own_copy(X: Any, is_needed: bool) -> Any:
    return copy.deepcopy(X) if is_needed else X


def _fit_transform(step: Any, X: Any, y: np.ndarray, arguments: dict[str, Any]) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **arguments)
    step.fit(X, y, **arguments)
    return step.transform(X)


def _resampled(before: Transformed, sampler: Any, X: Any, y: np.ndarray) -> Transformed:
    with candidates_code():
        X, y = sampler.fit_resample(X, y)
    picked = getattr(sampler, "sample_indices_", None)
    if picked is not None:
        weights, rows = take(before.weights, picked), take(before.rows, picked)
    elif before.weights is None:
        weights, rows = None, None
    else:
        raise FitError(
            f"{type(sampler).__name__} makes new rows, which have no `weight`. "
            "Use RandomOverSampler or `class_weight` instead."
        )
    return Transformed(X, np.asarray(y), weights, rows, before.source, before)


def column_names(data: Transformed) -> list[str]:
    """One for each column of the transformed data. A column that is only scaled keeps its own."""
    if data.names is None:
        data.names = _unique([_BLOCK.sub("", str(name)) for name in _names_after(data)])
    return data.names


def _names_after(data: Transformed) -> Any:
    if data.before is None:
        return data.source.columns
    if data.transformer is None:
        return column_names(data.before)
    own = getattr(data.transformer, "feature_names_in_", None)
    try:
        return data.transformer.get_feature_names_out(
            column_names(data.before) if own is None else own
        )
    except Exception:  # a step need not know the names of its outputs
        if hasattr(data.X, "columns"):
            return data.X.columns
        label = type(data.transformer).__name__.lower()
        return [f"{label}{position}" for position in range(np.shape(data.X)[-1])]


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
