"""The values that a grid or a search space gives one parameter."""

import math
from typing import Any

import numpy as np

from valflow import limits
from valflow.config.models import Range
from valflow.config.validation import validated
from valflow.errors import InputError, Key

_RANGE_KEYS = {"from", "to", "num", "log"}


def parse_dimension(written: Any, key: Key) -> Range | list[Any]:
    if isinstance(written, dict) and _RANGE_KEYS & set(written):
        return validated(Range, written, *key)
    if isinstance(written, range | np.ndarray | list | tuple):
        if not 0 < len(written) <= limits.CANDIDATES:
            raise InputError(f"Give 1 to {limits.CANDIDATES:,} values, not {len(written):,}.", *key)
        return written.tolist() if isinstance(written, np.ndarray) else list(written)
    if isinstance(written, str) and "," in written:
        raise InputError(f"Put the values in brackets: [{written}].", *key)
    return [written]


def is_whole(span: Range, default: Any) -> bool:
    """Whether a range stands for whole numbers. `{from: 0, to: 1}` of a share does not."""
    if not span.is_whole or isinstance(span.step, float):
        return False
    if type(default) is int:
        return True
    return not isinstance(default, float | str) and span.stop - span.start + 1 >= (span.num or 3)


def grid_values(dimension: Range | list[Any], default: Any, key: Key) -> list[Any]:
    if isinstance(dimension, list):
        return dimension
    span = dimension
    if span.num is None and (span.log or not (span.step or span.is_whole)):
        raise InputError("Say how many values this range has, such as `num: 5`.", *key)
    step = span.step or 1
    count = span.num or math.floor(min((span.stop - span.start) / step, 1e18) + 1e-9) + 1
    if count > limits.CANDIDATES:
        raise InputError(
            f"This range has {count:,} values, and the limit is {limits.CANDIDATES:,} candidates. "
            "Set `num`, or use `search`.",
            *key,
        )
    if span.num is None:
        return [tidy(span.start + step * position) for position in range(count)]
    spaced = (np.geomspace if span.log else np.linspace)(float(span.start), float(span.stop), count)
    whole = is_whole(span, default)
    return list(dict.fromkeys(round(each) if whole else tidy(each) for each in spaced.tolist()))


def tidy(number: float, digits: int = 12) -> float:
    """0.3, not 0.30000000000000004."""
    return number if isinstance(number, int) else float(f"{number:.{digits}g}")
