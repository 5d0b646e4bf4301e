"""A hash of each of a study's rows, by which they are known again in another table."""

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from valflow.data.dataset import Dataset
from valflow.data.new_rows import RawRows
from valflow.errors import InputError

MOST_COLUMNS = 50
CHANCE = 0.02  # the share of new rows that may equal an old one by chance
RUN = 48  # rows. So many in a row are no chance, however coarse each is
_TRIED = 5_000  # made-up rows
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class RowKeys:
    """No value can be read from a key, but a guess can be checked against it."""

    features: list[str]
    keys: np.ndarray  # of the features
    trained: np.ndarray  # whether the final model was fitted on the row
    is_coarse: bool  # new rows often have the features of an old one
    extras: dict[str, str]  # the further columns, with their types, that then tell rows apart
    wide_keys: np.ndarray | None  # of the features and the extras
    group: tuple[str, str] | None  # the column, and its type
    group_keys: np.ndarray | None

    @classmethod
    def of(
        cls, dataset: Dataset, features: list[str], trained: np.ndarray, raw: RawRows
    ) -> "RowKeys":
        features, group = sorted(features)[:MOST_COLUMNS], dataset.roles.get("group")
        hasher = _Hasher(len(dataset)).add(dataset.frame[name] for name in features)
        keys, is_coarse = hasher.keys, hasher.is_coarse
        extras: dict[str, str] = {}
        others = [name for name in dataset.types if name not in (*features, *dataset.unused)]
        others.sort(key=lambda name: name not in (group, *dataset.time_columns))
        for name in [*identifiers_of(dataset), *others][:MOST_COLUMNS]:
            if not hasher.is_coarse:
                break
            is_typed = name in others
            extras[name] = dataset.types[name] if is_typed else "categorical"
            hasher.add([dataset.frame[name] if is_typed else raw.column(name, "categorical")])
        is_wide = is_coarse and not hasher.is_coarse
        return cls(
            features=features,
            keys=keys,
            trained=np.isin(np.arange(len(dataset)), trained),
            is_coarse=is_coarse,
            extras=extras if is_wide else {},
            wide_keys=hasher.keys if is_wide else None,
            group=(group, dataset.types[group]) if group else None,
            group_keys=cell_hashes(dataset.frame[group]) if group else None,
        )

    def find(self, features: pd.DataFrame, raw: RawRows) -> tuple[np.ndarray, bool]:
        """Each row's position in the study, or -1; and whether rows out of order are found too."""
        hasher = _Hasher(len(features)).add(features[name] for name in self.features)
        if not self.is_coarse:
            return _positions(hasher.keys, self.keys, self.trained), True
        in_order = _in_runs(hasher.keys, self.keys)
        extras = _columns(raw, self.extras)
        if self.wide_keys is None or extras is None:
            return in_order, False
        # An export may number its rows anew, so the order counts too.
        found = _positions(hasher.add(extras).keys, self.wide_keys, self.trained)
        return np.where(found >= 0, found, in_order), True

    def in_trained_groups(self, raw: RawRows) -> np.ndarray:
        """Whether the final model was fitted on some row of each row's group."""
        if self.group is None or self.group_keys is None:
            return np.zeros(len(raw.rows), dtype=bool)
        if (columns := _columns(raw, dict([self.group]))) is None:
            return np.zeros(len(raw.rows), dtype=bool)
        return np.isin(cell_hashes(columns[0]), self.group_keys[self.trained])

    def to_parquet(self) -> bytes:
        from pyarrow import parquet

        arrays = {name: getattr(self, name) for name in _ARRAYS if getattr(self, name) is not None}
        about = {name: each for name, each in vars(self).items() if name not in _ARRAYS}
        file = io.BytesIO()
        table = pa.table(arrays, metadata={"valflow": json.dumps(about)})
        parquet.write_table(table, file, use_dictionary=False)
        return file.getvalue()

    @classmethod
    def from_parquet(cls, content: bytes) -> "RowKeys":
        from pyarrow import parquet

        table = parquet.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        arrays: dict[str, Any] = {
            n: table[n].to_numpy() if n in table.column_names else None for n in _ARRAYS
        }
        return cls(**json.loads(table.schema.metadata[b"valflow"]), **arrays)


_ARRAYS = ("keys", "trained", "wide_keys", "group_keys")


def identifiers_of(dataset: Dataset) -> list[str]:
    return [name for name, why in dataset.left_out.items() if why == "identifier"]


def cell_hashes(values: pd.Series) -> np.ndarray:
    """The same for a value in any file. Stored keys hold these, so they must never change."""
    if values.dtype.kind == "M":
        return pd.util.hash_array(values.to_numpy("M8[us]").view(np.int64))
    if values.dtype.kind == "f":  # an export may have been through float32
        numbers = values.to_numpy()
        with np.errstate(over="ignore"):
            rounded = np.where(numbers % 1 == 0, numbers, numbers.astype(np.float32)) + 0.0
        return pd.util.hash_array(np.where(np.isnan(rounded), np.inf, rounded))
    codes, texts = pd.factorize(values)
    return pd.util.hash_array(np.array([*texts, ""], dtype=object), categorize=False)[codes]


class _Hasher:
    """Rows' keys, and beside them those of made-up rows that take each column from another row."""

    def __init__(self, rows: int) -> None:
        self.keys, self._made_up = np.zeros((2, rows), dtype=np.uint64)
        self._random = np.random.default_rng(0)

    def add(self, columns: Iterable[pd.Series]) -> "_Hasher":
        for hashes in map(cell_hashes, columns):
            self.keys = self.keys * _ODD + hashes
            drawn = hashes[self._random.integers(len(hashes), size=min(len(hashes), _TRIED))]
            self._made_up = self._made_up[: len(drawn)] * _ODD + drawn
        return self

    @property
    def is_coarse(self) -> bool:
        """Made-up rows meet real ones, and real ones meet each other, as a lone id's would not."""
        keys = pd.Series(self.keys)
        by_chance = np.isin(self._made_up, self.keys[keys.isin(self._made_up)]).mean()
        return bool(by_chance > CHANCE and keys.duplicated(keep=False).mean() > CHANCE)


def _positions(keys: np.ndarray, known: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    order = np.argsort(~preferred, kind="stable")
    first = order[~pd.Index(known[order]).duplicated()]
    return np.append(first, -1)[pd.Index(known[first]).get_indexer(pd.Index(keys))]


def _in_runs(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Positions, for the rows that come in a long run which the study has just once."""
    length = min(RUN, len(known))
    if len(keys) < length:
        return np.full(len(keys), -1)
    own, theirs = _runs(keys, length), _runs(known, length)
    once = np.flatnonzero(~pd.Index(theirs).duplicated(keep=False))
    starts = np.append(once, -1)[pd.Index(theirs[once]).get_indexer(pd.Index(own))]
    places = np.arange(len(keys))
    matched = np.where(starts >= 0, places[: len(starts)], -1)
    latest = np.maximum.accumulate(np.append(matched, [-1] * (length - 1)).astype(int))
    return np.where(
        (latest >= 0) & (places - latest < length), starts[latest] + places - latest, -1
    )


def _runs(keys: np.ndarray, length: int) -> np.ndarray:
    runs = np.zeros(len(keys) - length + 1, dtype=np.uint64)
    for offset in range(length):
        runs = pd.util.hash_array(runs + keys[offset : offset + len(runs)])
    return runs


def _columns(raw: RawRows, types: dict[str, str]) -> list[pd.Series] | None:
    try:
        return [raw.column(name, kind) for name, kind in types.items()]
    except InputError:
        return None
