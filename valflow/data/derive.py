"""Runs the user's `derive`, makes sure that it works row by row, and learns what it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.imports import import_object
from valflow.errors import InputError
from valflow.runtime.cells import as_text
from valflow.runtime.inputs import derive

SAMPLE_ROWS = 50
SINGLE_ROWS = 8

Function = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Derived:
    function: Function
    made: pd.DataFrame  # the columns that it adds or changes
    dropped: list[str]
    needs: list[str]


def run_derive(path: Any, frame: pd.DataFrame, target: list[str]) -> Derived:
    function = import_object(path, "derive", "import")
    if not callable(function):
        raise InputError(f"{path!r} is not a function.", "derive", "import")
    try:
        result = derive(function, frame)
    except ValueError as error:
        reads_target = any(repr(name) in str(error) for name in target)
        hint = ". It never gets the target, which new rows lack." if reads_target else ""
        raise InputError(f"{error}{hint}", "derive") from None
    for name in set(target).intersection(result.columns):
        raise InputError(f"`derive` may not return the target {name!r}.", "derive")
    made = result[[name for name in result if not _is_unchanged(name, frame, result)]]
    # A function that returns none of its input gives just the additions.
    only_additions = len(made.columns) == len(result.columns)
    dropped = [] if only_additions else [name for name in frame if name not in result]
    sample = np.random.default_rng(0).permutation(len(frame))[: min(SAMPLE_ROWS, len(frame) // 2)]
    sample = sample if len(sample) else np.array([0])
    needs = _columns_read(function, frame, made, sample)
    for rows in _trials(frame[needs], sample):
        if problem := _difference(function, frame[needs], made, rows):
            raise InputError(
                f"`derive` must work row by row, but given {len(rows)} of the rows, {problem}. "
                "What depends on other rows, such as a mean, a rank, a lag or a set of dummies, "
                "leaks held-out rows into training and cannot be computed for one new row. Put "
                "it in `preprocess`, which is fitted in each fold.",
                "derive",
            )
    return Derived(function, made, dropped, needs)


def _is_unchanged(name: str, frame: pd.DataFrame, result: pd.DataFrame) -> bool:
    return name in frame and frame[name].equals(result[name])


def _trials(frame: pd.DataFrame, sample: np.ndarray) -> list[np.ndarray]:
    """Rows to try apart from the others. Gaps and extremes show filling and clipping."""
    gaps, extremes = [], []
    for _, values in frame.items():
        if values.hasnans:
            gaps.append(int(values.isna().argmax()))
        if values.dtype.kind in "fM" and values.count():
            extremes += [int(values.argmax()), int(values.argmin())]
    unusual = list(dict.fromkeys(gaps + extremes + [int(sample[0])]))
    return [sample, np.array(unusual), *(np.array([row]) for row in unusual[:SINGLE_ROWS])]


def _columns_read(
    function: Function, frame: pd.DataFrame, made: pd.DataFrame, sample: np.ndarray
) -> list[str]:
    """Takes away ever smaller blocks of columns, as long as the result stays the same."""
    few, expected = frame.iloc[sample], made.iloc[sample]
    if _difference(function, few, expected):
        return list(frame)
    needs, blocks = list(frame), [list(frame)]
    while blocks:
        block = blocks.pop()
        taken = set(block)
        rest = [name for name in needs if name not in taken]
        if not _difference(function, few[rest], expected):
            needs = rest
        elif len(block) > 1:
            blocks += [block[: len(block) // 2], block[len(block) // 2 :]]
    # A column may matter only in rows that the sample lacks.
    return list(frame) if _difference(function, frame[needs], made) else needs


def _difference(
    function: Function, frame: pd.DataFrame, made: pd.DataFrame, rows: np.ndarray | None = None
) -> str | None:
    if rows is not None:
        frame, made = frame.iloc[rows], made.iloc[rows]
    try:
        result = derive(function, frame.reset_index(drop=True))
    except ValueError as error:
        return str(error).removesuffix(".")
    for name, expected in made.items():
        if name not in result:
            return f"it returns no column {name!r}"
        if not _same_values(expected.reset_index(drop=True), result[name]):
            return f"it gives them other values of {name!r}"
    return None


def _same_values(first: pd.Series, second: pd.Series) -> bool:
    if first.equals(second):
        return True
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        numbers = [each.to_numpy("float64", na_value=np.nan) for each in (first, second)]
        return np.allclose(numbers[0], numbers[1], rtol=1e-9, atol=1e-12, equal_nan=True)
    return list(map(as_text, first.tolist())) == list(map(as_text, second.tolist()))
