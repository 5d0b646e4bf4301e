"""`loo`: leave out one row at a time, or one group."""

from valflow.results.folds import Split
from valflow.splits.column import fold_for_each_value
from valflow.splits.request import Extent, SplitRequest, members


def extent(request: SplitRequest) -> Extent:
    units = int(request.units().max()) + 1
    if units < 2:
        raise request.error(
            f"`loo` needs 2 or more, but the data has {request.counted_units(units)}."
        )
    return Extent(units, len(request.pool))


def describe(request: SplitRequest) -> str:
    return "leave-one-group-out" if "group" in request.dataset.roles else "leave-one-out"


def split(request: SplitRequest) -> list[Split]:
    if "group" in request.dataset.roles:
        return fold_for_each_value(request, request.dataset.roles["group"], request.units())
    pool = request.pool
    return [
        Split(f"fold {index}", pool[own], pool)
        for index, own in enumerate(members(request.units()))
    ]
