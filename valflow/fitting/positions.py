"""Gives a parameter that names columns their positions, which differ from fold to fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from valflow.errors import FitError
from valflow.estimators import adapter_for
from valflow.estimators.introspection import given_the_same_columns, parameters

_MADE_FROM = ("=", " (", ": ", "_")  # what follows a column's name in those of its encodings


@dataclass(frozen=True)
class ByColumn:
    """A parameter's value by the names of features: signs, groups, or one group of categories."""

    kind: str
    columns: tuple[tuple[str, ...], ...]
    signs: tuple[int, ...] = ()  # one for each of `columns`


def addresses_by_name(estimator: Any) -> bool:
    parts = given_the_same_columns(estimator)
    return any(isinstance(v, ByColumn) for p in parts for v in parameters(p, deep=False).values())


def address_by_position(estimator: Any, outputs: list[str], features: Sequence[str]) -> None:
    """`outputs` name the columns that the estimator is about to be given."""
    for part in given_the_same_columns(estimator):
        for name, value in parameters(part, deep=False).items():
            if isinstance(value, ByColumn):
                placed = _positions(name, value, outputs, features)
                if value.kind != "categories":
                    placed = adapter_for(part).constraint(placed)
                part.set_params(**{name: placed})


def _positions(name: str, value: ByColumn, outputs: list[str], features: Sequence[str]) -> Any:
    def places(column: str) -> list[int]:
        if column in outputs:
            return [outputs.index(column)]
        made = [at for at, each in enumerate(outputs) if _origin(each, features) == column]
        if made and value.kind == "groups":
            return made
        raise FitError(f"`{name}` names {column!r}, which `preprocess` or `steps` has replaced.")

    groups = [[at for column in group for at in places(column)] for group in value.columns]
    if value.kind != "signs":
        return groups if value.kind == "groups" else groups[0]
    signs = {group[0]: sign for group, sign in zip(groups, value.signs, strict=True)}
    return [signs.get(at, 0) for at in range(len(outputs))]


def _origin(output: str, features: Sequence[str]) -> str | None:
    starts = (name for name in features for mark in _MADE_FROM if output.startswith(name + mark))
    return output if output in features else max(starts, key=len, default=None)
