"""`kfold`: every row is scored once in each repeat."""

import warnings

import numpy as np

from valflow.results.folds import Split
from valflow.splits.request import Extent, SplitRequest, members
from valflow.splits.shuffling import deal_folds


def extent(request: SplitRequest) -> Extent:
    folds, units = request.settings.folds, int(request.units().max()) + 1
    if folds < 2:
        raise request.error(
            f"`kfold` needs at least 2 folds, not {folds}. For one split use `strategy: holdout`.",
            "folds",
        )
    if folds > units:
        raise request.error(
            f"{folds} folds are too many: the data has {request.counted_units(units)}. "
            "Lower `folds`, or use `strategy: loo`.",
            "folds",
        )
    return Extent(folds * request.repeats, len(request.pool) * request.repeats)


def describe(request: SplitRequest) -> str:
    repeated = f" repeated {request.repeats:,} times" if request.repeats > 1 else ""
    return f"{request.settings.folds:,}-fold cross-validation{repeated}"


def split(request: SplitRequest) -> list[Split]:
    return [
        Split(f"fold {index}", request.pool[scored], request.pool, index // request.settings.folds)
        for index, scored in enumerate(_scored(request))
    ]


def _scored(request: SplitRequest) -> list[np.ndarray]:
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    folds, labels, units = request.settings.folds, request.labels, request.units()
    if request.dataset.groups is None and (labels is None or np.bincount(labels).max() >= folds):
        kind = RepeatedKFold if labels is None else RepeatedStratifiedKFold
        splitter = kind(n_splits=folds, n_repeats=request.repeats, random_state=request.seed)
        with warnings.catch_warnings():  # the finding `rare-classes` says it once
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            return [scored for _, scored in splitter.split(units, labels)]
    random = np.random.default_rng(request.seed)
    return [
        scored
        for _ in range(request.repeats)
        for scored in members(deal_folds(units, labels, folds, random))
    ]
