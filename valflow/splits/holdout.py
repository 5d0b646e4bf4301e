"""`holdout`: a random share of the rows, or with `time` the latest."""

import math

import numpy as np

from valflow.results.folds import Split
from valflow.splits.forward import keep_groups_apart, latest
from valflow.splits.level import Extent, Level
from valflow.splits.units import draw_holdout


def extent(level: Level) -> Extent:
    return Extent(level.repeats, level.repeats * _wanted(level))


def describe(level: Level) -> str:
    size = level.settings.size
    amount = f"{size * 100:g}%" if size < 1 else f"{int(size):,}-row"
    repeated = f" repeated {level.repeats:,} times" * (level.repeats > 1)
    return f"{amount} {'test' if level.name == 'test' else 'validation'} holdout{repeated}"


def split(level: Level) -> list[Split]:
    if level.dataset.times is not None:
        return [_latest(level, level.dataset.times[level.pool])]
    return [
        Split(f"fold {repeat}", level.pool[np.sort(scored)], level.pool, repeat)
        for repeat, scored in enumerate(_shuffled(level))
    ]


def _wanted(level: Level) -> int:
    size, rows = level.settings.size, len(level.pool)
    if isinstance(size, float) and size >= 1 and (size == 1 or not size.is_integer()):
        raise level.error(
            f"`size` is {size}. Give a share below 1, such as 0.2, or a whole number of rows.",
            "size",
        )
    wanted = math.ceil(size * rows) if size < 1 else int(size)
    if wanted >= rows:
        raise level.error(
            f"A holdout of {size} leaves nothing to train on: the data has "
            f"{level.counted(rows, 'row')}. Lower `size`.",
            "size",
        )
    return wanted


def _shuffled(level: Level) -> list[np.ndarray]:
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

    wanted, labels, units = _wanted(level), level.labels, level.units()
    if level.dataset.groups is None and (labels is None or _every_class_fits(labels, wanted)):
        kind = ShuffleSplit if labels is None else StratifiedShuffleSplit
        splitter = kind(level.repeats, test_size=wanted, random_state=level.seed)
        # A copy, since a view would keep the whole permutation alive.
        return [scored.copy() for _, scored in splitter.split(units, labels)]
    if units.max() == 0:
        raise level.error(f"A holdout needs 2 groups, but the data has {level.counted_units(1)}.")
    random = np.random.default_rng(level.seed)
    return [
        np.flatnonzero(draw_holdout(units, labels, wanted, random)) for _ in range(level.repeats)
    ]


def _every_class_fits(labels: np.ndarray, wanted: int) -> bool:
    """What StratifiedShuffleSplit demands."""
    counts = np.unique(labels, return_counts=True)[1]
    return counts.min() > 1 and len(counts) <= min(wanted, len(labels) - wanted)


def _latest(level: Level, times: np.ndarray) -> Split:
    if level.repeats > 1:
        raise level.error(
            f"With `time`, a holdout is the latest rows, so its {level.repeats} repeats would be "
            "the same split. Use `strategy: rolling` for several.",
            "repeats",
        )
    if times.min() == times.max():
        raise level.error(
            f"A holdout in time needs 2 distinct times, but `{level.dataset.roles['time']}` has "
            f"{level.counted(1, 'value')}."
        )
    is_late, random = latest(times, _wanted(level)), np.random.default_rng(level.seed)
    train, scored = keep_groups_apart(
        level.dataset.groups, level.pool[~is_late], level.pool[is_late], random
    )
    return Split("fold 0", scored, level.pool, listed_train=train)
