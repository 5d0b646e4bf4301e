"""Finds the rows that are copies of one another, so that splits can keep them together."""

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset

# Fewer copies than this move no score, and splits then stay exactly scikit-learn's.
FEWEST_COPIES = 5
LEAST_SHARE = 0.01  # of all rows
LEAST_SHARE_OF_A_CLASS = 0.05
MOST_COLUMNS_RETRIED = 300
_FIRST_COLUMNS = 4  # which most rows differ in, so that the rest need not be read


def copies_in(dataset: Dataset, columns: list[str]) -> np.ndarray | None:
    """A code for each row, shared by rows with equal features. None if few are true copies."""
    if (copies := _copies_by(dataset, columns)) is not None or len(columns) > MOST_COLUMNS_RETRIED:
        return copies
    # A copy may have been given a number or a time of its own.
    head = dataset.frame[columns].iloc[:: len(dataset) // 5_000 + 1]
    shared = [name for name in columns if not head[name].is_unique]
    has_few_others = 0 < len(columns) - len(shared) <= min(2, len(shared) / 2)
    return _copies_by(dataset, shared, doubt=5) if has_few_others else None


def _copies_by(dataset: Dataset, columns: list[str], doubt: int = 1) -> np.ndarray | None:
    """`doubt` multiplies the share of copies that it takes."""
    rows = _rows_with_a_match(dataset, columns)
    if len(rows) < 2 * FEWEST_COPIES:
        return None
    codes = np.arange(len(dataset))
    _, first, same = np.unique(row_hashes(_cells(dataset, columns, rows)), True, True)
    codes[rows] = rows[first][same]
    # Within a group, equal rows are on one side already.
    apart = (
        np.arange(len(codes)) if dataset.groups is None else _first_in_group(codes, dataset.groups)
    )
    is_copy = pd.Series(codes[apart]).duplicated().to_numpy()
    if not _are_many(dataset, apart, is_copy, doubt) or _are_chance(
        dataset, columns, apart, codes, is_copy
    ):
        return None
    return codes


def kept_together(copies: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A code from 0 for each row. Groups that share a copy become one."""
    if groups is not None:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count = groups.max() + 1
        links = coo_array((np.ones(len(groups)), (groups, groups[copies])), shape=(count, count))
        copies = connected_components(links, directed=False)[1][groups]
    return np.unique(copies, return_inverse=True)[1]


def row_hashes(cells: np.ndarray) -> np.ndarray:
    """One hash for each row of a table of hashes."""
    odd = np.random.default_rng(0).integers(2**63, size=cells.shape[1], dtype=np.uint64) | 1
    return (cells * odd).sum(1)


def _cells(dataset: Dataset, columns: list[str], rows: np.ndarray) -> np.ndarray:
    cells = np.empty((len(rows), len(columns)), dtype=np.uint64, order="F")
    for place, name in enumerate(columns):
        values = dataset.frame[name].take(rows)
        if values.dtype.kind == "f":  # a copy may have been through float32
            with np.errstate(over="ignore"):
                values = values.where(np.trunc(values) == values, values.astype(np.float32))
        cells[:, place] = pd.util.hash_pandas_object(values, index=False)
    return cells


def _rows_with_a_match(dataset: Dataset, columns: list[str]) -> np.ndarray:
    rows, hashes = np.arange(len(dataset)), np.zeros(len(dataset), dtype=np.uint64)
    for start in range(0, len(columns), _FIRST_COLUMNS):
        cells = _cells(dataset, columns[start : start + _FIRST_COLUMNS], rows)
        hashes = row_hashes(np.column_stack([hashes, cells]))
        has_match = pd.Series(hashes).duplicated(keep=False).to_numpy()
        rows, hashes = rows[has_match], hashes[has_match]
        if not len(rows):
            break
    return rows


def _first_in_group(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~pd.Series(groups * len(codes) + codes).duplicated())


def _are_many(dataset: Dataset, rows: np.ndarray, is_copy: np.ndarray, doubt: int) -> bool:
    if dataset.classes is not None:
        copied, counts = np.bincount(dataset.y[rows], is_copy), np.bincount(dataset.y[rows])
        if (copied >= np.maximum(FEWEST_COPIES, doubt * LEAST_SHARE_OF_A_CLASS * counts)).any():
            return True
    return bool(is_copy.sum() >= max(FEWEST_COPIES, doubt * LEAST_SHARE * len(rows)))


def _are_chance(
    dataset: Dataset, columns: list[str], rows: np.ndarray, codes: np.ndarray, is_copy: np.ndarray
) -> bool:
    """Few or coarse features coincide, and then their targets often differ."""
    copies, y = rows[is_copy], dataset.y.reshape(len(dataset), -1)
    if (y[copies] == y[codes[copies]]).all(axis=1).mean() < 0.9:
        return True
    # As many rows again, with each column drawn by itself from the distinct rows.
    distinct, random = rows[~is_copy], np.random.default_rng(0)
    targets = pd.util.hash_pandas_object(pd.DataFrame(y[distinct]), index=False).to_numpy()
    cells = np.column_stack([_cells(dataset, columns, distinct), targets])
    drawn = cells[np.arange(len(rows)) % len(cells)]
    by_chance = pd.Series(row_hashes(random.permuted(drawn, axis=0))).duplicated().mean()
    return bool(by_chance > is_copy.mean() / 4)
