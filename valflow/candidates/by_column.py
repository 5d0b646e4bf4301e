"""Parameters that address columns, such as constraints, follow them through preprocessing.

Encoding moves and multiplies columns, and does so differently in each fold. So such a parameter
is kept by the names of its columns, and gets its positions just before each fit.
"""

import ast
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key, nearest
from valflow.estimators import adapter_for, parameters_that
from valflow.estimators.introspection import given_the_same_columns, parts_of
from valflow.fitting.positions import ByColumn
from valflow.runtime.cells import matches

_KINDS = ("signs", "groups", "categories", "by_position")
_KEYWORDS = ("auto", "from_dtype", "pairwise", "no_interactions", "")
_BY_NAME = {
    "signs": "{income: 1, debt: -1}",
    "groups": "[[income, debt], [region]]",
    "categories": "[region]",
}


@dataclass(frozen=True)
class Preprocessed:
    """What preprocessing does to the order of a model's features."""

    mode: str
    features: list[str]
    order: list[str]  # of the blocks that it gives
    is_one_to_one: bool
    is_direct: bool  # no step of the model's own follows it


def address_by_name(
    steps: list[Any], estimator: Any, given: Preprocessed, dataset: Dataset, key: Key
) -> None:
    """Changes the estimator in place. Refuses what would reach other columns than were meant."""
    direct = {id(part) for part in given_the_same_columns(estimator)}
    pickers = (part for part in parts_of(estimator) if adapter_for(part).has("picks_columns"))
    picked_for = {id(part): type(each).__name__ for each in pickers for part in parts_of(each)}
    for part in [each for whole in (*steps, estimator) for each in parts_of(whole)]:
        for name, kind in _parameters().items():
            value = adapter_for(part).value(name)
            if value is None or (isinstance(value, str) and value in _KEYWORDS):
                continue
            if id(part) in picked_for:
                picker = picked_for[id(part)]
                message = f"`{name}` cannot follow its columns, as {picker} picks among them."
                raise InputError(message, *key)
            parameter = _Parameter(name, kind, given, dataset, key)
            if named := parameter.by_column(value, can_follow=id(part) in direct):
                adapter_for(part).assign(name, named)


def names_by_column(given: Preprocessed) -> list[str]:
    """The parameters that valflow must see, if they are to reach the columns that were meant."""
    is_moved = given.order != given.features or (given.mode == "auto" and not given.is_one_to_one)
    return list(_parameters()) if is_moved else []


def _parameters() -> dict[str, str]:
    return {name: kind for kind in _KINDS for name in parameters_that(kind)}


@dataclass(frozen=True)
class _Parameter:
    name: str
    kind: str
    given: Preprocessed
    dataset: Dataset
    key: Key

    def by_column(self, value: Any, can_follow: bool) -> ByColumn | None:
        """None where the value reaches the right columns as it is."""
        given, is_automatic = self.given, self.given.mode == "auto"
        if self.kind == "categories" and is_automatic:
            self.refuse("lists categories, but `preprocess: auto` has encoded and scaled them")
        groups, signs = self._parsed(value) if self.kind != "by_position" else (None, ())
        listed = [each for group in groups or () for each in group]
        is_by_name = bool(listed) and all(isinstance(each, str) for each in listed)
        if is_by_name and can_follow:
            if not is_automatic and not all(matches(each, given.features) for each in listed):
                return None  # they are the names that the user's own steps give
            return self._named(groups, signs)
        if (
            self.kind == "categories"
            and given.mode == "none"
            and given.is_direct
            and listed
            and can_follow
        ):
            return self._named(self._at_positions(value, groups or []), signs)
        if is_by_name or given.mode == "none" or (is_automatic and given.is_one_to_one):
            return None
        if not is_automatic:
            self._refuse_ambiguous(value, listed)
            return None
        if groups is None or not can_follow:
            self.refuse("goes by the columns' positions, which `preprocess: auto` changes")
        return self._named(self._at_positions(value, groups), signs)

    def _parsed(self, value: Any) -> tuple[list[list[Any]] | None, tuple[int, ...]]:
        """Groups of names or positions; for signs, a group for each column that has one."""
        try:
            value = _literal(value)
            if self.kind == "signs":
                pairs = value.items() if isinstance(value, dict) else enumerate(value)
                signed = {column: int(sign) for column, sign in pairs if int(sign)}
                return [[column] for column in signed], tuple(signed.values())
            if self.kind == "groups":
                return [list(group) for group in value], ()
            is_mask = all(isinstance(each, bool) for each in value)
            return [np.flatnonzero(value).tolist() if is_mask else list(value)], ()
        except (ValueError, TypeError, SyntaxError):
            return None, ()

    def _at_positions(self, value: Any, groups: list[list[Any]]) -> list[list[str]]:
        features, written = self.given.features, _literal(value)
        is_short = (
            self.kind == "signs"
            and isinstance(written, list | tuple)
            and len(written) != len(features)
        )
        if is_short or not all(each in range(len(features)) for group in groups for each in group):
            self.refuse(f"does not match the {len(features)} features")
        return [[features[each] for each in group] for group in groups]

    def _refuse_ambiguous(self, value: Any, positions: list[Any]) -> None:
        features, order = self.given.features, self.given.order
        if self.kind == "signs" and positions:
            written = _literal(value)
            if isinstance(written, list | tuple) and len(written) != len(features):
                return  # it counts the outputs
        for at in positions:
            if at in range(len(features)) and features[at] != order[at]:
                self.refuse(
                    f"may mean {features[at]!r} or {order[at]!r} by the position {at}, as "
                    "`preprocess` changes the order"
                )

    def _named(self, groups: Any, signs: tuple[int, ...]) -> ByColumn:
        columns = tuple(tuple(map(self._feature, group)) for group in groups)
        for column, *_ in columns if self.kind == "signs" and self.given.mode == "auto" else ():
            if self.dataset.types[column] != "numeric":
                self.refuse(f"constrains {column!r}, which `preprocess: auto` splits into several")
        for column in (
            columns[0] if self.name == "cat_features" and self.given.mode == "none" else ()
        ):
            if self.dataset.types[column] == "numeric":
                raise InputError(
                    f"`cat_features` names {column!r}, which is read as numbers. Set "
                    f"`types: {{{column}: categorical}}` in the dataset.",
                    *self.key,
                )
        return ByColumn(self.kind, columns, signs)

    def _feature(self, written: str) -> str:
        if found := matches(written, self.given.features):
            return str(found[0])
        hint = nearest(written, self.given.features)
        raise InputError(f"`{self.name}` names {written!r}, which is no feature. {hint}", *self.key)

    def refuse(self, problem: str) -> NoReturn:
        remedy = "Set `preprocess: none` for this model"
        can_name = self.kind in ("signs", "groups") or self.given.mode != "auto"
        if can_name and self.kind in _BY_NAME:
            remedy += f", or name the columns, as in `{self.name}: {_BY_NAME[self.kind]}`"
        raise InputError(f"`{self.name}` {problem}. {remedy}.", *self.key)


def _literal(value: Any) -> Any:
    """Libraries also take these as text, such as "(0,1,-1)" or "[0,1],[2]"."""
    if isinstance(value, str):
        if value.startswith("name:"):  # LightGBM's way
            return value.removeprefix("name:").split(",")
        parsed = ast.literal_eval(value)
        return [parsed] if isinstance(parsed, int) else parsed
    return value.tolist() if isinstance(value, np.ndarray) else value
