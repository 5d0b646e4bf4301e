"""`column`: a column of the data says which rows are held out."""

import numpy as np
import pandas as pd

from valflow.data.select import rows_with
from valflow.results.folds import Split
from valflow.splits.level import Extent, Level, members, written
from valflow.splits.predefined import require_roles_kept


def extent(level: Level) -> Extent:
    splits = _values(level).nunique() if level.settings.held_out is None else 1
    return Extent(splits, len(level.pool))


def describe(level: Level) -> str:
    if level.settings.held_out is None:
        return f"one fold for each {level.settings.column}"
    purpose = "test" if level.name == "test" else "validation"
    return f"{purpose} on {level.settings.column} = {_held_out_name(level)}"


def split(level: Level) -> list[Split]:
    splits = _each_value(level) if level.settings.held_out is None else [_listed_values(level)]
    require_roles_kept(level, splits, "column")
    return splits


def fold_for_each_value(level: Level, column: str, codes: np.ndarray) -> list[Split]:
    """One fold for each code from 0, named after its rows' value in `column`."""
    folds = [level.pool[positions] for positions in members(codes)]
    values = level.dataset.frame[column].iloc[[rows[0] for rows in folds]]
    return [
        Split(written(value), rows, level.pool) for value, rows in zip(values, folds, strict=True)
    ]


def _column(level: Level) -> str:
    return level.dataset.column_named(str(level.settings.column))


def _values(level: Level) -> pd.Series:
    return level.dataset.frame[_column(level)].iloc[level.pool]


def _held_out_name(level: Level) -> str:
    return ", ".join(written(value) for value in level.settings.held_out or [])


def _each_value(level: Level) -> list[Split]:
    column = _column(level)
    if level.dataset.times is not None:
        raise level.error(
            f"A fold for each value of `{column}` would train on rows later than those it scores, "
            "which `time` forbids. Name the latest value in `held_out`, or use `rolling`.",
            "column",
        )
    codes, distinct = pd.factorize(_values(level), sort=True)
    if missing := int((codes < 0).sum()):
        raise level.error(
            f"`{column}` is empty in {level.counted(missing, 'row')}, which no fold would score. "
            "Fill them in, drop them with `where`, or list the values to score in `held_out`.",
            "column",
        )
    if len(distinct) < 2:
        raise level.error(
            f"A fold for each value needs 2 or more, but `{column}` has "
            f"{level.counted(1, 'value')}: {written(distinct[0])!r}.",
            "column",
        )
    return fold_for_each_value(level, column, codes)


def _listed_values(level: Level) -> Split:
    column, values = _column(level), level.settings.held_out
    if not values:
        raise level.error("`held_out` is empty. List values, or remove the key.", "held_out")
    is_held = np.zeros(len(level.pool), dtype=bool)
    for value in values:
        key = ("split", level.name, "held_out")
        has_value = rows_with(level.dataset.frame[column], [value], *key)[level.pool]
        if not has_value.any():
            raise level.error(
                f"The test split leaves no row with {value!r} in `{column}` to validate on. "
                "Hold out other rows at one of the two levels, or set `test: none`.",
                "held_out",
            )
        is_held |= has_value
    if is_held.all():
        raise level.error(
            f"Holding out {_held_out_name(level)} in `{column}` leaves nothing to train on: "
            f"that is all of the {level.counted(len(is_held), 'row')}.",
            "held_out",
        )
    return Split(_held_out_name(level), level.pool[is_held], level.pool)
