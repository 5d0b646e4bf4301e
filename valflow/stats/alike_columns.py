"""The sets of columns that carry much the same information."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from valflow.data.dataset import Dataset

ALIKE = 0.8
MOST_ROWS = 2_000
MOST_LEVELS = 30
MOST_CELLS = 3_000  # columns, with a category counted once for each level


def alike_columns(dataset: Dataset, features: list[str], rows: np.ndarray) -> list[list[str]]:
    """By rank correlation; with a category, by how far its levels settle the other column."""
    rows = np.random.default_rng(0).choice(rows, min(len(rows), MOST_ROWS), replace=False)
    blocks = {name: _standardised(dataset.frame[name].iloc[rows]) for name in features}
    room = np.cumsum([each.shape[1] for each in blocks.values()]) <= MOST_CELLS
    names = [name for name, fits in zip(blocks, room, strict=True) if fits and blocks[name].size]
    if len(names) < 2:
        return []
    table, widths = (
        np.hstack([blocks[each] for each in names]),
        np.array([blocks[each].shape[1] for each in names]),
    )
    starts = np.cumsum(widths) - widths
    shared = np.add.reduceat(np.add.reduceat((table.T @ table) ** 2, starts), starts, axis=1)
    # This is Spearman's rho, the correlation ratio or Cramer's V, squared, less what chance gives.
    shared = (shared - np.outer(widths, widths) / len(rows)) / np.minimum.outer(widths, widths)
    count, sets = connected_components(shared >= ALIKE**2, directed=False)
    found = ([names[at] for at in np.flatnonzero(sets == each)] for each in range(count))
    return [each for each in found if len(each) > 1]


def _standardised(column: pd.Series) -> np.ndarray:
    """Centred columns of length 1 at right angles: one of ranks, or one less than the levels."""
    if column.dtype.kind in "fM":
        ranks = column.rank()
        centred = (ranks - ranks.mean()).fillna(0).to_numpy()[:, None]
    else:
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        is_usable = len(levels) <= min(MOST_LEVELS, len(column) / 5)
        flags = codes[:, None] == np.arange(1, len(levels) if is_usable else 1)
        centred = flags - flags.mean(axis=0)
    return np.linalg.qr(centred)[0] if centred.any() else centred[:, :0]
