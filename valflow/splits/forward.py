"""What all splits in time share."""

import re

import numpy as np

from valflow.data.length import Length
from valflow.splits.request import SplitRequest

SCORED_SHARE = 1 / 3  # of the groups that have rows on both sides of a cut
SPELLINGS = {
    "seconds": "s sec secs second seconds",
    "minutes": "min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
    "weeks": "w wk week weeks",
    "months": "mo month months",
    "quarters": "q quarter quarters",
    "years": "y yr year years",
}
UNITS = {word: unit for unit, words in SPELLINGS.items() for word in words.split()}


def latest(times: np.ndarray, wanted: int) -> np.ndarray:
    """A mask of about the latest `wanted` rows, of two or more distinct times."""
    distinct, counts = np.unique(times, return_counts=True)
    later = len(times) - np.cumsum(counts)[:-1]
    return times > distinct[np.abs(later - wanted).argmin()]


def keep_groups_apart(
    groups: np.ndarray | None, train: np.ndarray, scored: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Gives each group on both sides of a cut to one side, and drops its rows on the other.

    Giving them all to the same side would leave the other empty in a panel, where every group
    spans the whole period. A side still ends up empty when one group fills both.
    """
    if groups is None:
        return train, scored
    shared = random.permutation(np.intersect1d(groups[train], groups[scored]))
    count = round(SCORED_SHARE * len(shared))
    if count == 0 and np.isin(groups[scored], shared).all():
        count = 1
    return (
        train[~np.isin(groups[train], shared[:count])],
        scored[~np.isin(groups[scored], shared[count:])],
    )


def length_of(request: SplitRequest, key: str) -> Length | None:
    """The length under one of a split's keys, if it is set."""
    value = getattr(request.settings, key)
    if value is None:
        return None
    if request.dataset.times is None:
        raise request.error(f"`{key}` needs the order of the rows. Add `time` to the dataset.", key)
    match = re.fullmatch(r"(\d{1,18})\s*([a-z]*)", str(value).strip().lower())
    if not match or (match[2] and match[2] not in UNITS):
        raise request.error(
            f"`{key}` is {value!r}. Give a count of distinct times, or a whole number with one of "
            "the units s, min, h, d, w, mo, q and y, such as `14d`.",
            key,
        )
    length = Length(int(match[1]), UNITS.get(match[2]))
    if length.amount == 0 and key != "gap":
        raise request.error(f"`{key}` is {value!r}, but must be above 0.", key)
    if length.unit and np.asarray(request.dataset.times).dtype.kind != "M":
        raise request.error(
            f"`{key}` is the duration {value!r}, but `{request.dataset.roles['time']}` holds "
            f"numbers, not dates. Give a count of distinct times, such as {length.amount}.",
            key,
        )
    return length
