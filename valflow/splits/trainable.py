"""`train_where`: rows that may be scored but never trained on."""

from dataclasses import replace

import numpy as np

from valflow.errors import InputError
from valflow.results.folds import Split


def only_trainable(splits: list[Split], trainable: np.ndarray | None) -> list[Split]:
    """The same splits, of one pool, without the training rows that `train_where` drops."""
    if trainable is None or not splits:
        return splits
    allowed = splits[0].pool[trainable[splits[0].pool]]
    filtered = [
        replace(split, allowed=allowed)
        if (train := split.listed_train) is None
        else replace(split, allowed=allowed, listed_train=train[trainable[train]])
        for split in splits
    ]
    for split in filtered:
        if split.train_size == 0:
            raise InputError(
                f"`train_where` leaves no row to train on in the split {split.name!r}. Loosen it.",
                "train_where",
            )
    return filtered
