"""What all splits in time share."""

import numpy as np

SCORED_SHARE = 1 / 3  # of the groups that have rows on both sides of a cut


def latest(times: np.ndarray, wanted: int) -> np.ndarray:
    """A mask of about the latest `wanted` rows, of two or more distinct times."""
    distinct, counts = np.unique(times, return_counts=True)
    later = len(times) - np.cumsum(counts)[:-1]
    return times > distinct[np.abs(later - wanted).argmin()]


def keep_groups_apart(
    groups: np.ndarray | None, train: np.ndarray, scored: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Gives each group on both sides of a cut to one side, and drops its rows on the other.

    Giving them all to the same side would leave the other empty in a panel, where every group
    spans the whole period. A side still ends up empty when one group fills both.
    """
    if groups is None:
        return train, scored
    shared = random.permutation(np.intersect1d(groups[train], groups[scored]))
    count = round(SCORED_SHARE * len(shared))
    if count == 0 and np.isin(groups[scored], shared).all():
        count = 1
    return (
        train[~np.isin(groups[train], shared[:count])],
        scored[~np.isin(groups[scored], shared[count:])],
    )
