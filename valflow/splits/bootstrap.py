"""`bootstrap`: train on rows, or groups, drawn with replacement, and score the rest."""

import numpy as np

from valflow.results.folds import Split
from valflow.splits.request import Extent, SplitRequest, members
from valflow.splits.shuffling import strata_of

DEFAULT_REPEATS = 25


def extent(request: SplitRequest) -> Extent:
    if request.name == "test":
        raise request.error(
            "`bootstrap` is for `validate` only: its training rows repeat, and copies of one row "
            "would land on both sides of a validation fold. Use `holdout` with `repeats`.",
            "strategy",
        )
    if request.units().max() == 0:
        raise request.error(
            f"`bootstrap` needs 2 or more, but the data has {request.counted_units(1)}."
        )
    return Extent(_repeats(request), _repeats(request) * len(request.pool) * 7 // 5)


def describe(request: SplitRequest) -> str:
    return f"{_repeats(request):,} bootstrap samples scored out of bag"


def split(request: SplitRequest) -> list[Split]:
    units, pool = request.units(), request.pool
    count = units.max() + 1
    strata = members(strata_of(units, request.labels))
    if len(strata) == count:  # every unit would be drawn every time
        strata = [np.arange(count)]
    random = np.random.default_rng(request.seed)
    splits: list[Split] = []
    while (repeat := len(splits)) < _repeats(request):
        drawn = np.concatenate([random.choice(stratum, len(stratum)) for stratum in strata])
        copies = np.bincount(drawn, minlength=count)[units]
        if not copies.all():
            train = np.repeat(pool, copies)
            splits.append(Split(f"fold {repeat}", pool[copies == 0], pool, repeat, train))
    return splits


def _repeats(request: SplitRequest) -> int:
    return request.settings.repeats or DEFAULT_REPEATS
