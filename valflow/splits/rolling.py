"""`rolling`: train on the past and score what follows, from several origins."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from valflow.data.length import Length
from valflow.results.folds import Split
from valflow.runtime.cells import as_text
from valflow.splits.forward import keep_groups_apart, length_of
from valflow.splits.request import Extent, SplitRequest
from valflow.support.phrases import counted

LENGTHS = ("horizon", "step", "gap", "window")


def extent(request: SplitRequest) -> Extent:
    if request.dataset.times is None:
        raise request.error(
            "`rolling` needs to know the order of the rows. Add `time: COLUMN` to the dataset.",
            "strategy",
        )
    folds, window = request.settings.folds, length_of(request, "window")
    if window is None:
        return Extent(folds, folds * len(request.pool))
    times, ranks = _timeline(request)
    return Extent(folds, folds * int((ranks >= _end(times, window.before(times[-1], times))).sum()))


def describe(request: SplitRequest) -> str:
    values = {key: getattr(request.settings, key) for key in LENGTHS}
    lengths = ", ".join(f"{key} {value}" for key, value in values.items() if value is not None)
    folds = request.settings.folds
    purpose = " test" if request.name == "test" else ""
    return counted(folds, f"rolling{purpose} fold") + (f" ({lengths})" if lengths else "")


def split(request: SplitRequest) -> list[Split]:
    times, ranks = _timeline(request)
    folds = request.settings.folds
    spans = list(islice(_spans(request, times), folds))
    if len(spans) < folds:
        raise request.error(
            f"There is room for {len(spans)} of the {folds} rolling folds: "
            f"`{request.dataset.roles['time']}` has "
            f"{request.counted(len(times), 'distinct time')}, "
            f"from {as_text(times[0])} to {as_text(times[-1])}, and every fold needs earlier rows "
            "to train on. Lower `folds`, `horizon`, `step` or `gap`.",
            "folds",
        )
    by_time = request.pool[np.argsort(ranks, kind="stable")]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(ranks))])
    random = np.random.default_rng(request.seed)
    splits = []
    for index, span in enumerate(reversed(spans)):
        train, scored = (np.sort(by_time[offsets[start] : offsets[stop]]) for start, stop in span)
        if not len(train):
            raise request.error(
                f"The window of {request.settings.window} before {as_text(times[span[1][0]])} "
                "holds no rows to train on. Lengthen `window`.",
                "window",
            )
        train, scored = keep_groups_apart(request.dataset.groups, train, scored, random)
        splits.append(Split(f"fold {index}", scored, request.pool, listed_train=train))
    return splits


def _timeline(request: SplitRequest) -> tuple[pd.Index, np.ndarray]:
    """The distinct times in order, and each row's place among them."""
    times, ranks = np.unique(np.asarray(request.dataset.times)[request.pool], return_inverse=True)
    return pd.Index(times), ranks


def _end(times: pd.Index, moment: Any) -> int:
    """How many of the times are at or before a moment."""
    return 0 if moment is None else int(times.searchsorted(moment, "right"))


def _spans(
    request: SplitRequest, times: pd.Index
) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The training and scored ranges of `times` for as many folds as fit, latest first."""
    horizon, step, gap, window = (length_of(request, key) for key in LENGTHS)
    horizon = horizon or step or Length(max(1, len(times) // (request.settings.folds + 1)))
    step, gap = step or horizon, gap or Length(0)
    end, previous = times[-1], None
    while end is not None:
        origin = horizon.before(end, times)
        cutoff = gap.before(origin, times)
        if cutoff is None:
            return
        scored = (_end(times, origin), _end(times, end))
        if scored[0] == scored[1]:  # a hole in the data, such as a weekend
            end = times[scored[1] - 1]
        elif scored == previous:  # a step shorter than the distance between times
            end = Length(1).before(end, times)
        else:
            start = _end(times, window.before(cutoff, times)) if window else 0
            yield (start, _end(times, cutoff)), scored
            end, previous = step.before(end, times), scored
