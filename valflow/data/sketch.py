"""A small sample of the hashes of some rows, from which their overlap with others is estimated.

The smallest hashes are kept (Broder 1997), so two sets agree on which shared rows to keep.
"""

import hashlib
import json

import numpy as np
import pandas as pd

from valflow.data.copies import row_hashes
from valflow.data.dataset import Dataset

HASHES = 250  # of each kind, which fits an MLflow tag
COLUMNS = 4
LEAST_OVERLAP = 0.1  # with another version of the table, where some rows coincide by chance
_SAMPLE_ROWS = 1_000


def sketch_of(dataset: Dataset, rows: np.ndarray, data: str) -> str:
    """`data` is a digest of the target's values. Positions hold only where that is the same."""
    names = dataset.features[:200]
    sample = dataset.frame[names].iloc[:: len(dataset) // _SAMPLE_ROWS + 1]
    columns = sorted(sample.nunique().nlargest(COLUMNS).index)
    is_coarse = bool(dataset.frame[columns][:100_000].duplicated().mean() > 0.05)
    return json.dumps(
        {
            "data": data,
            "columns": [_name_digest(name) for name in columns],
            "is_coarse": is_coarse,
            "by_position": _smallest(_hashed(pd.util.hash_array(rows.astype(np.int64)))),
            "by_content": _smallest(_content(dataset, rows, columns, is_coarse)),
        },
        separators=(",", ":"),
    )


def overlaps(sketch: str, dataset: Dataset, rows: np.ndarray, data: str) -> bool:
    """Whether the sketched rows include some of these."""
    theirs = json.loads(sketch)
    if theirs["data"] == data:
        return _share(_hashed(pd.util.hash_array(rows.astype(np.int64))), theirs["by_position"]) > 0
    by_digest = {_name_digest(name): name for name in dataset.types}
    if not by_digest.keys() >= set(theirs["columns"]):
        return False
    columns = [by_digest[each] for each in theirs["columns"]]
    own = _content(dataset, rows, columns, theirs["is_coarse"])
    return _share(own, theirs["by_content"]) >= LEAST_OVERLAP


def _content(dataset: Dataset, rows: np.ndarray, columns: list[str], is_coarse: bool) -> np.ndarray:
    """Rows that their values do not tell apart are known by their place too."""
    parts = [dataset.frame[columns].take(rows), *([pd.Series(rows)] if is_coarse else [])]
    hashes = [pd.util.hash_pandas_object(each, index=False) for each in parts]
    return _hashed(row_hashes(np.column_stack(hashes)))


def _hashed(hashes: np.ndarray) -> np.ndarray:
    return np.unique(hashes >> np.uint64(28))


def _smallest(hashes: np.ndarray) -> list[int]:
    return hashes[:HASHES].tolist()


def _share(own: np.ndarray, theirs: list[int]) -> float:
    """Of our rows, that they have too."""
    comparable = own if len(theirs) < HASHES else own[own <= theirs[-1]]
    return (
        float(np.isin(comparable, np.array(theirs, np.uint64)).mean()) if len(comparable) else 0.0
    )


def _name_digest(name: str) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
