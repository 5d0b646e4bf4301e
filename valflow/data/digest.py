"""One fingerprint for everything about a dataset that a fit or a score can see."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset


def digest_of(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for part in _parts(dataset):
        if isinstance(part, np.ndarray):
            digest.update(repr(part.shape).encode())
            digest.update(np.ascontiguousarray(part).view(np.uint8).data)
        else:
            digest.update(ascii(part).encode())
    return digest.hexdigest()[:32]


def _parts(dataset: Dataset) -> Iterator[Any]:
    yield dataset.task, dataset.types, dataset.features, dataset.target, dataset.roles
    yield None if dataset.classes is None else dataset.classes.tolist(), dataset.positive
    yield dataset.y
    yield dataset.trainable
    yield from dataset.held_out_files.values()
    for _, values in dataset.frame.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            yield values.array.categories.tolist()
            yield values.array.codes
        elif values.dtype.kind == "f":
            numbers = values.to_numpy()
            gaps = np.isnan(numbers)  # NaN has many bit patterns
            yield np.where(gaps, np.nan, numbers) if gaps.any() else numbers
        elif values.dtype.kind == "M":
            yield values.to_numpy()
        else:
            yield values.tolist()
