"""Random splits of units: sets of rows, such as groups, that must stay together.

`units` holds a code from 0 for each row, and `labels` each row's class, or is None.
"""

import numpy as np

BUNDLES_PER_FOLD = 40
MOST_STRATA = 100  # bounds the table of bundles by class


def strata_of(units: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """For each unit, a code from 0 for the class that it holds the largest share of."""
    if labels is None:
        return np.zeros(units.max() + 1, dtype=np.intp)
    totals = np.bincount(labels)
    pairs, counts = np.unique(units * len(totals) + labels, return_counts=True)
    unit, label = np.divmod(pairs, len(totals))
    order = np.lexsort((-counts / totals[label], unit))
    firsts = np.flatnonzero(np.diff(unit, prepend=-1))
    return np.unique(label[order[firsts]], return_inverse=True)[1]


def deal_folds(
    units: np.ndarray, labels: np.ndarray | None, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Folds are alike in rows and classes, and none is empty."""
    if labels is None or labels.max() >= MOST_STRATA:
        labels = np.zeros(len(units), dtype=np.intp)
    bundles = _bundle(units, labels, folds, random)[units]
    classes = labels.max() + 1
    counts = np.bincount(bundles * classes + labels, minlength=(bundles.max() + 1) * classes)
    counts = counts.reshape(-1, classes)
    shares = np.column_stack([counts / counts.sum(0).clip(min=1), counts.sum(1) / len(units)])

    # Heaviest first, each to the fold where it adds least to the sum of squared shares.
    loads = np.zeros((folds, shares.shape[1]))
    fold_of = np.empty(len(shares), dtype=np.intp)
    for bundle in np.argsort(-_blurred(shares.max(1), random)):
        fold_of[bundle] = fold = (loads @ shares[bundle]).argmin()
        loads[fold] += shares[bundle]
    return random.permutation(folds)[fold_of][bundles]


def draw_holdout(
    units: np.ndarray, labels: np.ndarray | None, wanted: int, random: np.random.Generator
) -> np.ndarray:
    """A mask of about `wanted` rows, never none and never all."""
    sizes, strata = np.bincount(units), strata_of(units, labels)
    order = np.lexsort((random.random(len(sizes)), strata))
    sizes, strata = sizes[order], strata[order]
    before = _before_in_stratum(sizes, strata)
    # Strata are interleaved by how far each has got, so that any prefix is stratified.
    progress = (before + sizes / 2) / np.bincount(strata, sizes)[strata]
    least = 1
    if strata[-1] == 1 and np.bincount(strata).min() > 1 and wanted > 1:
        progress[before == 0], least = 0, 2  # with one of two classes, little can be scored
    queue = np.lexsort((random.random(len(sizes)), progress))
    taken = np.abs(np.cumsum(sizes[queue])[:-1] - wanted).argmin() + 1
    return np.isin(units, order[queue[: max(taken, least)]])


def _bundle(
    units: np.ndarray, labels: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Ties small units of one stratum together, so that dealing has few things to place."""
    sizes, strata = np.bincount(units), strata_of(units, labels)
    order = np.lexsort((-_blurred(sizes, random), strata))
    sizes, strata = sizes[order], strata[order]
    starts = np.diff(strata, prepend=-1) > 0
    for amounts in (sizes, np.ones_like(sizes)):
        totals = np.bincount(strata, amounts)[strata]
        slot = _before_in_stratum(amounts, strata) * (BUNDLES_PER_FOLD * folds) // totals
        starts |= np.diff(slot, prepend=-1) != 0
    bundles = np.empty_like(order)
    bundles[order] = np.cumsum(starts) - 1
    return bundles


def _before_in_stratum(amounts: np.ndarray, sorted_strata: np.ndarray) -> np.ndarray:
    before = np.cumsum(amounts) - amounts
    return before - before[np.searchsorted(sorted_strata, sorted_strata)]


def _blurred(sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Sorting by exact size would give every seed and repeat the same folds."""
    return sizes * random.uniform(0.4, 1.6, len(sizes))
