"""Whether the target's level moves from one split in time to the next."""

import numpy as np

from valflow.data.dataset import Dataset
from valflow.results.folds import Split

DRIFT = 0.3  # a correlation
MOST_CLASSES = 10


def drifts(dataset: Dataset, splits: list[Split]) -> bool:
    """Whether each split's training mean, or class shares, follows its scored rows."""
    if dataset.times is None or len(splits) < 2:
        return False
    y = dataset.y.reshape(len(dataset), -1)
    if dataset.classes is not None:
        y = y == np.argsort(-np.bincount(dataset.y))[:MOST_CLASSES]
    scored = np.concatenate([y[each.scored] for each in splits]).astype(float)
    guesses = np.repeat(
        [y[each.train].mean(axis=0) for each in splits],
        [len(each.scored) for each in splits],
        axis=0,
    )
    scored, guesses = (each - each.mean(axis=0) for each in (scored, guesses))
    sizes = np.linalg.norm(scored, axis=0) * np.linalg.norm(guesses, axis=0)
    return bool(((scored * guesses).sum(axis=0) > DRIFT * sizes).any())
