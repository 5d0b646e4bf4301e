"""A hash of each of a study's rows, by which they are known again in another table."""

import io
import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from valflow.data.dataset import Dataset
from valflow.data.new_rows import RawRows
from valflow.data.row_hashes import CHANCE, RowHasher, cell_hashes, in_runs, near_keys
from valflow.errors import InputError

MOST_COLUMNS = 50
COMMON = 4  # rows with the same features. So many are a kind of row, such as all zeros, and no copy
FEWEST_MATCHES = 10
AGREEMENT = 0.9  # Cohen's kappa, between the targets of rows that are taken for the same


@dataclass(frozen=True, eq=False)
class RowKeys:
    """No feature can be read from a key, but a guess can be checked against it."""

    features: list[str]
    keys: np.ndarray  # of the features
    targets: np.ndarray  # positions among the classes, or the first target's values
    trained: np.ndarray  # whether the final model was fitted on the row
    chance: float  # that a new row has the features of an old one
    extras: dict[str, str]  # the further columns, with their types, that then tell rows apart
    digits: int  # of the numbers in `near`
    identifier: str | None
    group: tuple[str, str] | None  # the column, and its type
    wide_keys: np.ndarray | None = None  # of the features and the extras
    near: np.ndarray | None = None  # several to a row, for rows that have been rounded or edited
    ids: np.ndarray | None = None
    group_keys: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        features: list[str],
        trained: np.ndarray,
        raw: RawRows,
        hashed: str | None,
    ) -> "RowKeys":
        """`hashed` is the column that a split went by, which like a group names a subject."""
        features, group = sorted(features)[:MOST_COLUMNS], dataset.roles.get("group") or hashed
        columns = [dataset.frame[name] for name in features]
        hasher = RowHasher(len(dataset)).add(columns)
        keys, chance = hasher.keys, hasher.chance
        extras = _add_extras(hasher, dataset, features, raw) if chance > CHANCE else {}
        near, digits = _sharp_near_keys(columns) if chance <= CHANCE else (None, 0)
        identifier = next(filter(None, [hashed, *identifiers_of(dataset)]), None)
        identifier = identifier if identifier and raw.has(identifier) else None
        return cls(
            features=features,
            keys=keys,
            targets=_first(dataset.y).astype(np.float32),
            trained=np.isin(np.arange(len(dataset)), trained),
            chance=chance,
            extras=extras,
            digits=digits,
            identifier=identifier,
            group=(group, dataset.types[group]) if group else None,
            wide_keys=hasher.keys if extras else None,
            near=near,
            ids=cell_hashes(raw.column(identifier, "categorical")) if identifier else None,
            group_keys=cell_hashes(dataset.frame[group]) if group else None,
        )

    def find(self, features: pd.DataFrame, raw: RawRows, y: np.ndarray) -> tuple[np.ndarray, bool]:
        """Each row's position in the study, or -1; and whether rows out of order are found too.

        `y` holds positions among the study's classes, or numbers.
        """
        columns, targets = [features[name] for name in self.features], _first(y).astype(np.float32)
        hasher, found = RowHasher(len(features)).add(columns), np.full(len(features), -1)
        ids = _columns(raw, {self.identifier: "categorical"}) if self.identifier else None
        if ids and self.ids is not None:
            found = self._with_alike(found, cell_hashes(ids[0]), self.ids, targets)
        has_ids = bool((found >= 0).any())
        if self.chance <= CHANCE:
            found = _either(found, self._equal(hasher.keys))
            pairs = [(hasher.keys, self.keys)]
            if self.near is not None:
                pairs += zip(near_keys(columns, self.digits), self.near, strict=True)
            for own, known in pairs[1:]:
                found = self._with_alike(found, own, known, targets)
            return found if has_ids else self._with_common(found, pairs, targets), True
        # An export may number its rows anew, so the order counts too.
        found = _either(found, in_runs(hasher.keys, self.keys))
        if self.wide_keys is None or (extras := _columns(raw, self.extras)) is None:
            return found, has_ids
        wide = _positions(hasher.add(extras).keys, self.wide_keys, self.trained)
        return _either(wide, found), True

    @cached_property
    def _is_common(self) -> np.ndarray:
        """None is, if there are too few other rows to tell by."""
        is_common = _counts(self.keys) >= COMMON
        return is_common & (np.count_nonzero(~is_common) >= COMMON * FEWEST_MATCHES)

    def _equal(self, keys: np.ndarray) -> np.ndarray:
        found = _positions(keys, self.keys, self.trained)
        found[self._is_common[found]] = -1
        back, by_chance = np.count_nonzero(found >= 0), self.chance * len(keys)
        is_chance = by_chance >= 1 and back <= by_chance + 3 * by_chance**0.5
        return np.full(len(keys), -1) if is_chance else found

    def _with_common(
        self, found: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]], targets: np.ndarray
    ) -> np.ndarray:
        """Of a common kind of row, as large a share is taken to be back as of the other rows."""
        if not self._is_common.any() or not len(rows := np.flatnonzero(found >= 0)):
            return found
        back = np.isin(self.keys, self.keys[found[rows]])[~self._is_common].mean()
        own, known = max(pairs, key=lambda pair: np.sum(pair[0][rows] == pair[1][found[rows]]))
        (own, _), (known, share) = _numbered(own, targets), _numbered(known, self.targets)
        common = _positions(own, known, self.trained)
        return _either(found, np.where((self._is_common & (share < back))[common], common, -1))

    def _with_alike(
        self, found: np.ndarray, keys: np.ndarray, known: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """Adds the rows that these keys match, if their number and their targets are no chance."""
        counts, matched = _counts(known), _positions(keys, known, self.trained)
        is_open = found < 0
        rows = np.flatnonzero(is_open & (matched >= 0) & (counts[matched] < COMMON))
        # Good and Turing: a new row meets a lone old one as often as old ones come in twos.
        by_chance = np.mean((counts > 1) & (counts <= COMMON)) * is_open.sum()
        if len(rows) < max(FEWEST_MATCHES, 5 * by_chance):
            return found
        ours, theirs = targets[rows], self.targets[matched[rows]]
        shuffled = np.random.default_rng(0).permutation(theirs)
        differ, at_random = (np.mean(~np.isclose(ours, t, rtol=1e-3)) for t in (theirs, shuffled))
        if differ < (1 - AGREEMENT) * at_random:
            found[rows] = matched[rows]
        return found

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
        arrays |= {f"near {n}": each for n, each in enumerate(arrays.pop("near", ()))}
        about = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _ARRAYS}
        file = io.BytesIO()
        table = pa.table(arrays, metadata={"valflow": json.dumps(about)})
        parquet.write_table(table, file, use_dictionary=False)
        return file.getvalue()

    @classmethod
    def from_parquet(cls, content: bytes) -> "RowKeys":
        from pyarrow import parquet

        table = parquet.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        arrays: dict[str, Any] = {name: table[name].to_numpy() for name in table.column_names}
        if near := [arrays.pop(name) for name in table.column_names if name.startswith("near")]:
            arrays["near"] = np.array(near)
        return cls(**json.loads(table.schema.metadata[b"valflow"]), **arrays)


_ARRAYS = ("keys", "targets", "trained", "wide_keys", "near", "ids", "group_keys")


def identifiers_of(dataset: Dataset) -> list[str]:
    return [name for name, why in dataset.left_out.items() if why == "identifier"]


def _add_extras(
    hasher: RowHasher, dataset: Dataset, features: list[str], raw: RawRows
) -> dict[str, str]:
    """Hashes further columns until they tell rows apart. None are returned if they never do."""
    others = [name for name in dataset.types if name not in (*features, *dataset.unused)]
    others.sort(key=lambda name: name not in (dataset.roles.get("group"), *dataset.time_columns))
    extras: dict[str, str] = {}
    for name in [*identifiers_of(dataset), *others][:MOST_COLUMNS]:
        is_typed = name in others
        extras[name] = dataset.types[name] if is_typed else "categorical"
        hasher.add([dataset.frame[name] if is_typed else raw.column(name, "categorical")])
        if not hasher.is_coarse:
            return extras
    return {}


def _sharp_near_keys(columns: list[pd.Series]) -> tuple[np.ndarray, int]:
    """With the fewest digits at which rows seldom come in twos."""
    for digits in (2, 3, 4, 6):
        near = near_keys(columns, digits)
        if np.median([np.mean(_counts(each) == 2) for each in near]) <= CHANCE:
            break
    return near, digits


def _first(y: np.ndarray) -> np.ndarray:
    return y if y.ndim == 1 else y[:, 0]


def _either(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.where(first >= 0, first, second)


def _counts(keys: np.ndarray) -> np.ndarray:
    codes = pd.factorize(keys)[0]
    return np.bincount(codes)[codes]


def _numbered(keys: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A key for the nth row of its features and target, and how far through such rows it is."""
    alike = keys + cell_hashes(pd.Series(targets))
    numbers = pd.Series(alike).groupby(alike).cumcount().to_numpy()
    return pd.util.hash_array(alike) + numbers.astype(np.uint64), (numbers + 0.5) / _counts(alike)


def _positions(keys: np.ndarray, known: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    order = np.argsort(~preferred, kind="stable")
    first = order[~pd.Index(known[order]).duplicated()]
    return np.append(first, -1)[pd.Index(known[first]).get_indexer(pd.Index(keys))]


def _columns(raw: RawRows, types: dict[str, str]) -> list[pd.Series] | None:
    try:
        return [raw.column(name, kind) for name, kind in types.items()]
    except InputError:
        return None
