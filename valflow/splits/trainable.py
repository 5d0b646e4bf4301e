"""`train_where`: rows that may be scored but never trained on."""

from dataclasses import dataclass, field, replace

import numpy as np

from valflow.errors import InputError
from valflow.results.folds import Split

MOST_LISTED = 5_000_000  # training rows over one level's splits


@dataclass(frozen=True, eq=False)
class FilteredSplit(Split):
    """Trains on the rest of `allowed`, which its siblings share, so memory stays linear."""

    allowed: np.ndarray = field(kw_only=True)  # the pool's rows that may train

    @property
    def train(self) -> np.ndarray:
        return np.setdiff1d(self.allowed, self.scored, assume_unique=True)

    @property
    def train_size(self) -> int:
        first, last = (np.searchsorted(self.allowed, self.scored, s) for s in ("left", "right"))
        return len(self.allowed) - int((last - first).sum())


def only_trainable(splits: list[Split], trainable: np.ndarray | None) -> list[Split]:
    """The same splits, of one pool, without the training rows that `train_where` drops."""
    if trainable is None or not splits:
        return splits
    allowed = splits[0].pool[trainable[splits[0].pool]]
    is_large = len(splits) * len(allowed) > MOST_LISTED
    filtered = [
        FilteredSplit(split.name, split.scored, split.pool, split.repeat, allowed=allowed)
        if is_large and split.listed_train is None
        else replace(split, listed_train=(train := split.train)[trainable[train]])
        for split in splits
    ]
    for split in filtered:
        if split.train_size == 0:
            raise InputError(
                f"`train_where` leaves no row to train on in the split {split.name!r}. Loosen it.",
                "train_where",
            )
    return filtered
