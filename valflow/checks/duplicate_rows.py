"""`duplicate-rows`: copies of a row on both sides of a split."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.checks.setting import FEWEST_ROWS, Setting
from valflow.checks.wording import config_line
from valflow.results.study import Finding

LEAST_SHARE = 0.02
MOST_CELLS = 300_000
FEWEST_KEY_VALUES = 50


class Copies(NamedTuple):
    share: float  # of the scored rows
    key: str | None  # a column of many values: grouping by it keeps copies together


def check(setting: Setting) -> Finding | None:
    if not (copies := find(setting)):
        return None
    message = (
        f"{copies.share:.0%} of the scored rows have an exact copy among the training rows, so a "
        "model that memorises scores too well. Remove the copies from the data"
    )
    if copies.key is None:
        return Finding(code="duplicate-rows", message=f"{message}.")
    return Finding(
        code="duplicate-rows",
        message=f"{message}, or keep them together by grouping on `{copies.key}`, which stays a "
        "feature if `features` lists it.",
        cure=config_line("group", copies.key),
    )


def find(setting: Setting) -> Copies | None:
    dataset, columns = setting.dataset, setting.features
    if len(setting.rows) < FEWEST_ROWS or not columns:
        return None
    most = max(500, MOST_CELLS // len(columns))
    rows = setting.rows if len(setting.rows) <= most else _sample_with_copies(setting, most)
    table = setting.numbers(rows, columns)
    cells = pd.util.hash_array(table.ravel("F")).reshape(table.shape, order="F")
    repeated = _repeated(features := _row_hashes(cells))
    if repeated < LEAST_SHARE / 2:
        return None

    # Few or coarse features coincide by chance, and then their targets often differ.
    targets = pd.util.hash_array(dataset.y[rows].ravel()).reshape(len(rows), -1)
    whole = _row_hashes(np.column_stack([features, targets]))
    distinct = ~pd.Index(whole).duplicated()
    shuffled = np.random.default_rng(0).permuted(cells[distinct], axis=0)
    if _repeated(_row_hashes(shuffled)) > repeated / 10 or _repeated(whole) < 0.95 * repeated:
        return None
    share = _share_with_copy_in_training(setting, rows, whole)
    if share < LEAST_SHARE:
        return None
    key, values = _most_varied(setting, rows)
    can_group = dataset.groups is None and dataset.times is None and values >= FEWEST_KEY_VALUES
    return Copies(share, key if can_group and dataset.frame[key].notna().all() else None)


def _sample_with_copies(setting: Setting, most: int) -> np.ndarray:
    """Samples by one column's value, so that a row's copies come along with it."""
    key, _ = _most_varied(setting, setting.sample(500))
    hashes = pd.util.hash_array(setting.numbers(setting.rows, [key])[:, 0])
    return setting.rows[hashes <= np.partition(hashes, most)[most]][: 2 * most]


def _most_varied(setting: Setting, rows: np.ndarray) -> tuple[str, int]:
    table = setting.numbers(rows, setting.features)
    counts = (np.diff(np.sort(table, axis=0), axis=0) > 0).sum(0) + 1
    best = np.where(np.isnan(table).any(0), 0, counts).argmax()
    return setting.features[best], int(counts[best])


def _row_hashes(cells: np.ndarray) -> np.ndarray:
    odd = np.random.default_rng(0).integers(2**63, size=cells.shape[1], dtype=np.uint64) | 1
    return (cells * odd).sum(1)


def _repeated(hashes: np.ndarray) -> float:
    return 1 - len(pd.unique(hashes)) / len(hashes)


def _share_with_copy_in_training(setting: Setting, rows: np.ndarray, hashes: np.ndarray) -> float:
    if setting.plan.pooled:
        return float(pd.Series(hashes).duplicated(keep=False).mean())
    copied = [
        np.isin(hashes[np.isin(rows, split.scored)], hashes[np.isin(rows, split.train)])
        for split in setting.splits[:5]
    ]
    return sum(each.sum() for each in copied) / max(1, sum(len(each) for each in copied))
