"""Reads the lengths of time in a split's settings, such as `14` or `14d`."""

import re

import numpy as np

from valflow.data.length import Length
from valflow.splits.request import SplitRequest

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
