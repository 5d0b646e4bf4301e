"""`column`: a column of the data says which rows are held out."""

import numpy as np
import pandas as pd

from valflow.data.filters import rows_with
from valflow.results.folds import Split
from valflow.runtime.cells import as_text
from valflow.splits.predefined import require_roles_kept
from valflow.splits.request import Extent, SplitRequest, members


def extent(request: SplitRequest) -> Extent:
    splits = _values(request).nunique() if request.settings.held_out is None else 1
    return Extent(splits, len(request.pool))


def describe(request: SplitRequest) -> str:
    if request.settings.held_out is None:
        return f"one fold for each {request.settings.column}"
    purpose = "test" if request.name == "test" else "validation"
    return f"{purpose} on {request.settings.column} = {_held_out_name(request)}"


def split(request: SplitRequest) -> list[Split]:
    splits = (
        _each_value(request) if request.settings.held_out is None else [_listed_values(request)]
    )
    require_roles_kept(request, splits, "column")
    return splits


def fold_for_each_value(request: SplitRequest, column: str, codes: np.ndarray) -> list[Split]:
    """One fold for each code from 0, named after its rows' value in `column`."""
    folds = [request.pool[positions] for positions in members(codes)]
    values = request.dataset.frame[column].iloc[[rows[0] for rows in folds]]
    return [
        Split(as_text(value), rows, request.pool) for value, rows in zip(values, folds, strict=True)
    ]


def _column(request: SplitRequest) -> str:
    return request.dataset.column_named(str(request.settings.column))


def _values(request: SplitRequest) -> pd.Series:
    return request.dataset.frame[_column(request)].iloc[request.pool]


def _held_out_name(request: SplitRequest) -> str:
    return ", ".join(as_text(value) for value in request.settings.held_out or [])


def _each_value(request: SplitRequest) -> list[Split]:
    column = _column(request)
    if request.dataset.times is not None:
        raise request.error(
            f"A fold for each value of `{column}` would train on rows later than those it scores, "
            "which `time` forbids. Name the latest value in `held_out`, or use `rolling`.",
            "column",
        )
    codes, distinct = pd.factorize(_values(request), sort=True)
    if missing := int((codes < 0).sum()):
        raise request.error(
            f"`{column}` is empty in {request.counted(missing, 'row')}, which no fold would score. "
            "Fill them in, drop them with `where`, or list the values to score in `held_out`.",
            "column",
        )
    if len(distinct) < 2:
        raise request.error(
            f"A fold for each value needs 2 or more, but `{column}` has "
            f"{request.counted(1, 'value')}: {as_text(distinct[0])!r}.",
            "column",
        )
    return fold_for_each_value(request, column, codes)


def _listed_values(request: SplitRequest) -> Split:
    column, values = _column(request), request.settings.held_out
    if not values:
        raise request.error("`held_out` is empty. List values, or remove the key.", "held_out")
    is_held = np.zeros(len(request.pool), dtype=bool)
    for value in values:
        key = ("split", request.name, "held_out")
        has_value = rows_with(request.dataset.frame[column], [value], *key)[request.pool]
        if not has_value.any():
            raise request.error(
                f"The test split leaves no row with {value!r} in `{column}` to validate on. "
                "Hold out other rows at one of the two levels, or set `test: none`.",
                "held_out",
            )
        is_held |= has_value
    if is_held.all():
        raise request.error(
            f"Holding out {_held_out_name(request)} in `{column}` leaves nothing to train on: "
            f"that is all of the {request.counted(len(is_held), 'row')}.",
            "held_out",
        )
    return Split(_held_out_name(request), request.pool[is_held], request.pool)
