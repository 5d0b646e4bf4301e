"""`holdout`: a random share of the rows, or with `time` the latest."""

import math

import numpy as np

from valflow.results.folds import Split
from valflow.splits.forward import keep_groups_apart, latest
from valflow.splits.request import Extent, SplitRequest
from valflow.splits.shuffling import draw_holdout


def extent(request: SplitRequest) -> Extent:
    return Extent(request.repeats, request.repeats * _wanted(request))


def describe(request: SplitRequest) -> str:
    size = request.settings.size
    amount = f"{size * 100:g}%" if size < 1 else f"{int(size):,}-row"
    repeated = f" repeated {request.repeats:,} times" if request.repeats > 1 else ""
    return f"{amount} {'test' if request.name == 'test' else 'validation'} holdout{repeated}"


def split(request: SplitRequest) -> list[Split]:
    if request.dataset.times is not None:
        return [_latest(request, request.dataset.times[request.pool])]
    return [
        Split(f"fold {repeat}", request.pool[np.sort(scored)], request.pool, repeat)
        for repeat, scored in enumerate(_shuffled(request))
    ]


def _wanted(request: SplitRequest) -> int:
    size, rows = request.settings.size, len(request.pool)
    if isinstance(size, float) and size >= 1 and (size == 1 or not size.is_integer()):
        raise request.error(
            f"`size` is {size}. Give a share below 1, such as 0.2, or a whole number of rows.",
            "size",
        )
    wanted = math.ceil(size * rows) if size < 1 else int(size)
    if wanted >= rows:
        raise request.error(
            f"A holdout of {size} leaves nothing to train on: the data has "
            f"{request.counted(rows, 'row')}. Lower `size`.",
            "size",
        )
    return wanted


def _shuffled(request: SplitRequest) -> list[np.ndarray]:
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

    wanted, labels, units = _wanted(request), request.labels, request.units()
    if request.dataset.groups is None and (labels is None or _every_class_fits(labels, wanted)):
        kind = ShuffleSplit if labels is None else StratifiedShuffleSplit
        splitter = kind(request.repeats, test_size=wanted, random_state=request.seed)
        # A copy, since a view would keep the whole permutation alive.
        return [scored.copy() for _, scored in splitter.split(units, labels)]
    if units.max() == 0:
        raise request.error(
            f"A holdout needs 2 groups, but the data has {request.counted_units(1)}."
        )
    random = np.random.default_rng(request.seed)
    return [
        np.flatnonzero(draw_holdout(units, labels, wanted, random)) for _ in range(request.repeats)
    ]


def _every_class_fits(labels: np.ndarray, wanted: int) -> bool:
    """What StratifiedShuffleSplit demands."""
    counts = np.unique(labels, return_counts=True)[1]
    return counts.min() > 1 and len(counts) <= min(wanted, len(labels) - wanted)


def _latest(request: SplitRequest, times: np.ndarray) -> Split:
    if request.repeats > 1:
        raise request.error(
            f"With `time`, a holdout is the latest rows, so its {request.repeats} repeats would be "
            "the same split. Use `strategy: rolling` for several.",
            "repeats",
        )
    if times.min() == times.max():
        raise request.error(
            f"A holdout in time needs 2 distinct times, but `{request.dataset.roles['time']}` has "
            f"{request.counted(1, 'value')}."
        )
    is_late, random = latest(times, _wanted(request)), np.random.default_rng(request.seed)
    train, scored = keep_groups_apart(
        request.dataset.groups, request.pool[~is_late], request.pool[is_late], random
    )
    return Split("fold 0", scored, request.pool, listed_train=train)
