"""Hashes of cells and rows. Stored models' keys hold them, so they must never change."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

CHANCE = 0.02  # the share of new rows that may equal an old one by chance
RUN = 48  # rows. So many in a row are no chance, however coarse each is
BANDS, MOST_BANDED = 4, 16
_TRIED = 5_000  # made-up rows
_ODD = np.uint64(0x9E3779B97F4A7C15)


def cell_hashes(values: pd.Series) -> np.ndarray:
    """The same for a value in any file."""
    if values.dtype.kind == "M":
        return pd.util.hash_array(values.to_numpy("M8[us]").view(np.int64))
    if values.dtype.kind == "f":  # an export may have been through float32
        numbers = values.to_numpy()
        with np.errstate(over="ignore"):
            rounded = (
                np.where(np.floor(numbers) == numbers, numbers, numbers.astype(np.float32)) + 0.0
            )
        return pd.util.hash_array(np.where(np.isnan(rounded), np.inf, rounded))
    codes, texts = pd.factorize(values)
    return pd.util.hash_array(np.array([*texts, ""], dtype=object), categorize=False)[codes]


class RowHasher:
    """Rows' keys, and beside them those of made-up rows that take each column from another row."""

    def __init__(self, rows: int) -> None:
        self.keys, self._made_up = np.zeros((2, rows), dtype=np.uint64)
        self._random = np.random.default_rng(0)

    def add(self, columns: Iterable[pd.Series]) -> "RowHasher":
        for hashes in map(cell_hashes, columns):
            self.keys = self.keys * _ODD + hashes
            drawn = hashes[self._random.integers(len(hashes), size=min(len(hashes), _TRIED))]
            self._made_up = self._made_up[: len(drawn)] * _ODD + drawn
        return self

    @property
    def is_coarse(self) -> bool:
        return self.chance > CHANCE

    @property
    def chance(self) -> float:
        """Made-up rows meet real ones, and real ones meet each other, as a lone id's would not."""
        keys = pd.Series(self.keys)
        by_chance = np.isin(self._made_up, self.keys[keys.isin(self._made_up)]).mean()
        return float(min(by_chance, keys.duplicated(keep=False).mean()))


def near_keys(columns: list[pd.Series], digits: int) -> np.ndarray:
    """Keys of rounded values. Each lacks a quarter of the columns, so one outlasts any change."""
    columns = columns[:MOST_BANDED]
    bands = np.zeros((min(BANDS, len(columns)), len(columns[0])), dtype=np.uint64)
    for place, values in enumerate(columns):
        band = place % len(bands)
        bands[band] = pd.util.hash_array(bands[band] + cell_hashes(_rounded(values, digits)))
    return ((bands.sum(axis=0) - bands) >> np.uint64(32)).astype(np.uint32)


def _rounded(values: pd.Series, digits: int) -> pd.Series:
    """To steps of a share of each number. The edges are not round, where rounded values gather."""
    if values.dtype.kind != "f":
        return values
    numbers = values.to_numpy()
    with np.errstate(divide="ignore"):
        steps = np.floor(np.log(np.abs(numbers)) * 10.0 ** (digits - 1) * 2 + 0.382)
    return pd.Series(2 * steps + (numbers < 0))


def in_runs(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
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
