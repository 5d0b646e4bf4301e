"""`loo`: leave out one row at a time, or one group."""

from valflow.results.folds import Split
from valflow.splits.column import fold_for_each_value
from valflow.splits.level import Extent, Level, members


def extent(level: Level) -> Extent:
    units = int(level.units().max()) + 1
    if units < 2:
        raise level.error(f"`loo` needs 2 or more, but the data has {level.counted_units(units)}.")
    return Extent(units, len(level.pool))


def describe(level: Level) -> str:
    return "leave-one-group-out" if "group" in level.dataset.roles else "leave-one-out"


def split(level: Level) -> list[Split]:
    if "group" in level.dataset.roles:
        return fold_for_each_value(level, level.dataset.roles["group"], level.units())
    pool = level.pool
    return [
        Split(f"fold {index}", pool[own], pool) for index, own in enumerate(members(level.units()))
    ]
