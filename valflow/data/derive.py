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
VARIED_ROWS = 400
Function = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Derived:
    """The columns that `derive` added, and what it read for them."""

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
    if name := next((each for each in target if each in result.columns), None):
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
    """The columns whose absence changes the result, and those whose values could."""
    few, expected = frame.iloc[sample], made.iloc[sample]
    if _difference(function, few, expected):
        return list(frame)
    needs = _fewest_columns(function, few, expected, [])
    # A column may matter only in rows that the sample lacks.
    if _difference(function, frame[needs], made):
        needs = _fewest_columns(function, frame, made, needs)
    # A column that is 0 throughout adds nothing to a sum today, but it will in new rows.
    needs = _with_those_that_could_matter(function, frame, made, sample, needs)
    # Another may stand in only where a needed one has a gap, as training's never had.
    varied = _varied(function, frame, sample, needs)
    has_gap = np.random.default_rng(0).random((VARIED_ROWS, len(needs))) < 0.3
    varied[needs] = varied[needs].mask(has_gap)
    try:
        return _fewest_columns(function, varied, derive(function, varied)[list(made)], needs)
    except (ValueError, KeyError):  # it takes no gaps
        return needs


def _with_those_that_could_matter(
    function: Function,
    frame: pd.DataFrame,
    made: pd.DataFrame,
    sample: np.ndarray,
    needs: list[str],
) -> list[str]:
    varied = _varied(function, frame, sample, needs)
    try:
        return _fewest_columns(function, varied, derive(function, varied)[list(made)], needs)
    except (ValueError, KeyError):  # it read a made-up value, and refused it
        same = made.iloc[np.resize(sample, VARIED_ROWS)]
        trials = {name: [each for each in frame if each == name or each in needs] for name in frame}
        return [
            name
            for name in frame
            if name in needs or _difference(function, varied[trials[name]], same)
        ]


def _fewest_columns(
    function: Function, rows: pd.DataFrame, expected: pd.DataFrame, kept: list[str]
) -> list[str]:
    """Takes away ever smaller blocks of columns, as long as the result stays the same."""
    needs, blocks = list(rows), [[name for name in rows if name not in kept]]
    while blocks:
        block = blocks.pop()
        taken = set(block)
        rest = [name for name in needs if name not in taken]
        if not _difference(function, rows[rest], expected):
            needs = rest
        elif len(block) > 1:
            blocks += [block[: len(block) // 2], block[len(block) // 2 :]]
    return needs


def _varied(
    function: Function, frame: pd.DataFrame, sample: np.ndarray, needs: list[str]
) -> pd.DataFrame:
    """Sampled rows, whose other columns hold what the needed ones do, extremes and gaps."""
    random = np.random.default_rng(0)
    rows = frame.iloc[np.resize(sample, VARIED_ROWS)].reset_index(drop=True)
    code = getattr(function, "__code__", None)
    written = [each for each in code.co_consts if type(each) in (int, float, str)] if code else []
    unusual: dict[str, list[Any]] = {
        "f": [
            np.nan,
            0.0,
            1.0,
            -1e6,
            1e6,
            *(each for each in written if not isinstance(each, str)),
        ],
        "O": [None, "other", *(each for each in written if isinstance(each, str))],
        "M": [pd.NaT, pd.Timestamp("1900-01-01"), pd.Timestamp("2200-01-01")],
    }
    usual: dict[str, list[Any]] = {kind: [] for kind in unusual}
    for name in needs:
        usual[frame[name].dtype.kind] += frame[name].drop_duplicates()[:VARIED_ROWS].tolist()
    columns = dict(rows.items())
    for name in [name for name in rows if name not in needs]:
        kind = rows[name].dtype.kind
        drawn = [
            random.choice(np.array(values, dtype=object), VARIED_ROWS // 2)
            for values in (unusual[kind], usual[kind] or unusual[kind])
        ]
        columns[name] = pd.Series(np.concatenate(drawn)).astype(rows[name].dtype)
    return pd.DataFrame(columns)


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
