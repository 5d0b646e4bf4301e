"""`bootstrap`: train on rows, or groups, drawn with replacement, and score the rest."""

import numpy as np

from valflow.results.folds import Split
from valflow.splits.level import Extent, Level, members
from valflow.splits.units import strata_of

DEFAULT_REPEATS = 25


def extent(level: Level) -> Extent:
    if level.name == "test":
        raise level.error(
            "`bootstrap` is for `validate` only: its training rows repeat, and copies of one row "
            "would land on both sides of a validation fold. Use `holdout` with `repeats`.",
            "strategy",
        )
    if level.units().max() == 0:
        raise level.error(
            f"`bootstrap` needs 2 or more, but the data has {level.counted_units(1)}."
        )
    return Extent(_repeats(level), _repeats(level) * len(level.pool) * 7 // 5)


def describe(level: Level) -> str:
    return f"{_repeats(level):,} bootstrap samples scored out of bag"


def split(level: Level) -> list[Split]:
    units, pool = level.units(), level.pool
    count = units.max() + 1
    strata = members(strata_of(units, level.labels))
    if len(strata) == count:  # every unit would be drawn every time
        strata = [np.arange(count)]
    random = np.random.default_rng(level.seed)
    splits: list[Split] = []
    while (repeat := len(splits)) < _repeats(level):
        drawn = np.concatenate([random.choice(stratum, len(stratum)) for stratum in strata])
        copies = np.bincount(drawn, minlength=count)[units]
        if not copies.all():
            train = np.repeat(pool, copies)
            splits.append(Split(f"fold {repeat}", pool[copies == 0], pool, repeat, train))
    return splits


def _repeats(level: Level) -> int:
    return level.settings.repeats or DEFAULT_REPEATS
