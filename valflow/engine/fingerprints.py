"""Digests of everything that a fold's result depends on."""

from functools import cached_property

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.results.candidate import PipelineSpec
from valflow.results.folds import Split
from valflow.support.code import Code, code_of, environment_of
from valflow.support.digests import digest


class Fingerprints:
    """The cache keys of one dataset's fits."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._columns: dict[str, str] = {}
        self._pools: dict[int, str] = {}
        self._splits: dict[Split, str] = {}
        self._codes: dict[frozenset[str], Code] = {}
        self._fits: dict[str, str] = {}

    @cached_property
    def target(self) -> str:
        """Names the data whatever features are drawn from it."""
        classes = self._dataset.classes
        return digest(_of_array(self._dataset.y), None if classes is None else classes.tolist())

    def code(self, spec: PipelineSpec) -> Code:
        if spec.modules not in self._codes:
            self._codes[spec.modules] = code_of(spec.modules)
        return self._codes[spec.modules]

    def pipeline(self, spec: PipelineSpec) -> str:
        """The spec with the user's own code and the data that it reads."""
        columns = [self._column(name) for name in spec.features]
        if spec.is_rule:
            roles = self._dataset.roles
            columns += [
                self._column(roles[each]) for each in ("series", "baseline") if each in roles
            ]
        return digest(spec.key, self.code(spec).key, self._roles, *columns)

    def split(self, split: Split) -> str:
        if split not in self._splits:
            if id(split.pool) not in self._pools:
                self._pools[id(split.pool)] = _of_array(split.pool)
            sides = _of_array(split.scored), _of_array(split.listed_train)
            self._splits[split] = digest(self._pools[id(split.pool)], *sides)
        return self._splits[split]

    def fold(self, spec: PipelineSpec, split: Split) -> str:
        if spec.key not in self._fits:
            versions = environment_of(self.code(spec).versions)
            self._fits[spec.key] = digest(self.pipeline(spec), versions)
        return digest(self._fits[spec.key], self.split(split))

    @cached_property
    def _roles(self) -> str:
        data = self._dataset
        arrays = (data.groups, data.times, data.weights, data.trainable)
        gap = [data.gap] if data.gap else []
        return digest(self.target, data.target, data.positive, *map(_of_array, arrays), *gap)

    def _column(self, name: str) -> str:
        if name not in self._columns:
            column = self._dataset.frame[name]
            values = (
                column if column.dtype == float else pd.util.hash_pandas_object(column, index=False)
            )
            self._columns[name] = digest(self._dataset.types[name], _of_array(values.to_numpy()))
        return self._columns[name]


def _of_array(values: np.ndarray | None) -> str:
    if values is None:
        return ""
    content = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    return digest(values.dtype.str, values.shape, content.data)
