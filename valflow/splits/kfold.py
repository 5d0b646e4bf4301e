"""`kfold`: every row is scored once in each repeat."""

import warnings

import numpy as np

from valflow.results.folds import Split
from valflow.splits.level import Extent, Level, members
from valflow.splits.units import deal_folds


def extent(level: Level) -> Extent:
    folds, units = level.settings.folds, int(level.units().max()) + 1
    if folds < 2:
        raise level.error(
            f"`kfold` needs at least 2 folds, not {folds}. For one split use `strategy: holdout`.",
            "folds",
        )
    if folds > units:
        raise level.error(
            f"{folds} folds are too many: the data has {level.counted_units(units)}. "
            "Lower `folds`, or use `strategy: loo`.",
            "folds",
        )
    return Extent(folds * level.repeats, len(level.pool) * level.repeats)


def describe(level: Level) -> str:
    repeated = f" repeated {level.repeats:,} times" * (level.repeats > 1)
    return f"{level.settings.folds:,}-fold cross-validation{repeated}"


def split(level: Level) -> list[Split]:
    return [
        Split(f"fold {index}", level.pool[scored], level.pool, index // level.settings.folds)
        for index, scored in enumerate(_scored(level))
    ]


def _scored(level: Level) -> list[np.ndarray]:
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    folds, labels, units = level.settings.folds, level.labels, level.units()
    if level.dataset.groups is None and (labels is None or np.bincount(labels).max() >= folds):
        kind = RepeatedKFold if labels is None else RepeatedStratifiedKFold
        splitter = kind(n_splits=folds, n_repeats=level.repeats, random_state=level.seed)
        with warnings.catch_warnings():  # the finding `rare-classes` says it once
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            return [scored for _, scored in splitter.split(units, labels)]
    random = np.random.default_rng(level.seed)
    return [
        scored
        for _ in range(level.repeats)
        for scored in members(deal_folds(units, labels, folds, random))
    ]
