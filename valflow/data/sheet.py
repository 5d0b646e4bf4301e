"""The rows of a table that are still kept, and its columns, typed when first asked for."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.datasets import ColumnType, DatasetSettings, Interval, RowFilter
from valflow.data.derive import run_derive
from valflow.data.filters import rows_equal_to, rows_with, rows_within
from valflow.data.read.frames import simplest
from valflow.data.read.table import Table
from valflow.data.typing.columns import Column, check_date_format, has_long_integers, type_column
from valflow.errors import InputError, nearest
from valflow.runtime.casting import ColumnRule
from valflow.runtime.cells import matches
from valflow.runtime.inputs import Derivation, InputSchema, plain_frame


class Sheet:
    """A table being loaded. A column is typed only when asked for, so an unused one never fails."""

    def __init__(self, table: Table, settings: DatasetSettings, keys: Iterable[str]) -> None:
        """`keys` are the columns whose values only tell rows apart, such as the group."""
        check_date_format(settings.read)
        self.table = table
        self.rows = table.filled_rows()
        self._raw: dict[str, pd.Series] = dict(table.frame.items())
        self.names = self._raw.keys()
        self.dropped_by_derive: list[str] = []
        self._settings = settings
        self._keys = list(keys)
        self._typed: dict[str, Column] = {}
        self._made: set[str] = set()
        self._function: Any = None
        self._read_by_derive: dict[str, ColumnRule] = {}
        self._resolve_settings()

    def find(self, name: str) -> str | None:
        """The column that a name in the config stands for."""
        found = [name] if name in self.names else matches(name, self.names)
        return found[0] if len(found) == 1 else None

    def named(self, name: str, *key: str | int) -> str:
        if (found := self.find(name)) is None:
            hint = nearest(name, self.names)
            if key == ("target",) and self.table.separator and hint.startswith("Choose"):
                hint += " If those are data, not a header, name the columns in `read.columns`."
            raise InputError(f"There is no column {name!r} in {self.table.source}. {hint}", *key)
        return found

    def raw(self, name: str) -> pd.Series:
        values = self._raw[name]
        return values if len(values) == len(self.rows) else values.loc[self.rows]

    def column(self, name: str) -> Column:
        if name not in self._typed:
            self._typed[name] = self._type(name)
        return self._typed[name]

    def series(self, name: str) -> pd.Series:
        return pd.Series(self.column(name).values, name=name, copy=False)

    def keep(self, mask: np.ndarray) -> None:
        if not mask.all():
            self.rows = self.rows[mask]
            self._typed.clear()  # types and levels follow from the rows that are kept

    def matching(self, conditions: RowFilter, key: str) -> np.ndarray:
        mask = np.ones(len(self.rows), dtype=bool)
        for written, wanted in conditions.items():
            column = self.series(self.named(written, key, written))
            if isinstance(wanted, Interval):
                mask &= rows_within(column, wanted, key, written)
            elif column.dtype.kind in "fM":
                found = [rows_equal_to(column, value, key, written) for value in wanted]
                mask &= np.any(found, axis=0)
            else:
                mask &= rows_with(column, wanted, key, written)  # a level may be misspelt
        return mask

    def derive(self, path: Any, target: list[str]) -> None:
        given = {
            name: self._as_it_comes(name)
            for name in self.names
            if name not in target and name not in self.table.unusable
        }
        frame = plain_frame({name: each.values for name, each in given.items()}, len(self.rows))
        derived = run_derive(path, frame, target)
        self._function = derived.function
        self._read_by_derive = {name: given[name].rule for name in derived.needs}
        self._made = set(derived.made)
        self.dropped_by_derive = derived.dropped
        for name, values in derived.made.set_axis(self.rows).items():
            self._raw[name] = simplest(values)
            self._typed.pop(name, None)
        self._resolve_settings()

    def inputs(self, used: Mapping[str, Column], target: list[str]) -> InputSchema:
        made = {name: column.rule for name, column in used.items() if name in self._made}
        rules = {name: column.rule for name, column in used.items() if name not in made}
        derivation = None
        if made:
            rules = self._read_by_derive | rules
            derivation = Derivation(self._function, list(self._read_by_derive), made)
        in_order = {name: rules[name] for name in self.names if name in rules}
        return InputSchema(in_order, derivation, self._settings.read.model_dump(), target)

    def _resolve_settings(self) -> None:
        declared = ((self.find(name), kind) for name, kind in self._settings.types.items())
        self.types: dict[str, ColumnType] = {name: kind for name, kind in declared if name}
        self._key_columns: Collection[str | None] = {self.find(name) for name in self._keys}

    def _type(self, name: str) -> Column:
        table, read, declared = self.table, self._settings.read, self.types.get(name)
        if name in self._made:
            table, read = replace(table, typed=True, separator=None), type(read)()
        values = self.raw(name)
        if declared or name not in self._key_columns:
            return type_column(table, values, read, declared)
        try:
            column = type_column(table, values, read)
        except InputError as error:
            if error.key[0] != "types":
                raise
        else:
            if not has_long_integers(column) and column.rule.type != "text":
                return column
        return type_column(table, values, read, "categorical")

    def _as_it_comes(self, name: str) -> Column:
        """A column with no clear type reaches `derive` as text, for it to clean."""
        try:
            return self.column(name)
        except InputError:
            return type_column(self.table, self.raw(name), self._settings.read, "text")
