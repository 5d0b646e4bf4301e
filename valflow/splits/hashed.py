"""`hash`: a row's side follows from one of its values and the seed, whatever the other rows are."""

import hashlib

import numpy as np
import pandas as pd

from valflow.config.splits import SplitSettings
from valflow.data.dataset import Dataset
from valflow.results.folds import Split
from valflow.runtime.cells import distinct
from valflow.splits.request import Extent, SplitRequest


def extent(request: SplitRequest) -> Extent:
    if request.settings.size >= 1:
        raise request.error("`hash` holds out a share of the rows, such as 0.2.", "size")
    return Extent(1, len(request.pool))


def describe(request: SplitRequest) -> str:
    level = "test" if request.name == "test" else "validation"
    hashed = _column(request) or "each row"
    return f"{request.settings.size * 100:g}% {level} holdout by a hash of {hashed}"


def split(request: SplitRequest) -> list[Split]:
    hashes = _hashes(request)
    # A row's copies may have other values, and all go with the lowest. Hashed again, it is as
    # likely to be held out as any other.
    hashes = pd.Series(hashes).groupby(request.units()).transform("min").to_numpy()
    is_held = pd.util.hash_array(hashes) / 2.0**64 < request.settings.size
    if is_held.all() or not is_held.any():
        raise request.error(
            f"The hashes put all {request.counted(len(np.unique(hashes)), 'value')} on one side. "
            "Name a `column` with more values, or use `holdout`."
        )
    return [Split("fold 0", request.pool[is_held], request.pool)]


def hashed_column(dataset: Dataset, settings: SplitSettings) -> str | None:
    """The column that a level names to hash."""
    levels = [each for each in (settings.test, settings.validation) if each]
    named = [each.column for each in levels if each.strategy == "hash" and each.column]
    return dataset.column_named(named[0]) if named else None


def _column(request: SplitRequest) -> str | None:
    written, dataset = request.settings.column, request.dataset
    return dataset.roles.get("group") if written is None else dataset.column_named(written)


def _hashes(request: SplitRequest) -> np.ndarray:
    dataset, column = request.dataset, _column(request)
    if (group := dataset.roles.get("group")) not in (None, column):
        raise request.error(
            f"A hash of `{column}` would part the rows of a `{group}`. Remove `column`: the group "
            "is then hashed.",
            "column",
        )
    key = hashlib.sha256(f"{request.name} {request.seed}".encode()).hexdigest()[:16]
    hashes = np.zeros(len(request.pool), dtype=np.uint64)
    for name in [column] if column else sorted(dataset.features):
        values = dataset.frame[name].iloc[request.pool]
        if column and (gaps := int(values.isna().sum())):
            message = f"`{column}` is empty in {request.counted(gaps, 'row')}. Fill them in."
            raise request.error(message, "column")
        codes, texts = distinct(values)  # as text, 7 is the same among numbers and among words
        own = pd.util.hash_array(np.array(texts, dtype=object), hash_key=key, categorize=False)
        hashes = pd.util.hash_array(hashes) + own[codes]
    return hashes
