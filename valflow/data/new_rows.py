"""Reads the rows to predict, by the rules and types of training."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.read.formats import read_table
from valflow.data.read.header import Expected
from valflow.data.read.table import Table
from valflow.data.typing.columns import check_date_format, decimal_of, refusal
from valflow.data.typing.plain import plain_dates, plain_numbers
from valflow.errors import InputError, nearest
from valflow.runtime.casting import ColumnRule
from valflow.runtime.cells import BadValueError, as_text, distinct, folded, matches
from valflow.runtime.dates import day_first_shown_by
from valflow.runtime.inputs import InputSchema
from valflow.runtime.numerals import decimal_shown_by, require_one_decimal_mark


@dataclass(frozen=True, eq=False)
class RawRows:
    """Some of a table's rows, untyped, for any model to read by its own rules."""

    table: Table
    rows: np.ndarray
    read: ReadSettings

    def has(self, name: str) -> bool:
        return len(matches(name, self.table.frame)) == 1

    def only(self, names: list[str]) -> "RawRows":
        """Without the other columns, and the memory that they take."""
        frame = self.table.frame
        return replace(
            self, table=replace(self.table, frame=frame[[n for n in names if n in frame]])
        )

    def typed(self, inputs: InputSchema) -> pd.DataFrame:
        """The columns that `inputs` needs, ready for its `prepare`."""
        table = self.table
        try:
            labels = inputs.labels_in(list(table.frame))
        except ValueError as error:
            raise InputError(f"{table.source}: {error}") from None
        _refuse_unusable(table, labels.values())
        frame = table.frame if len(self.rows) == len(table.frame) else table.frame.iloc[self.rows]
        columns = {
            name: _cast(table, frame[labels[name]], rule, self.read)
            for name, rule in inputs.rules.items()
        }
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def column(self, name: str, kind: str) -> pd.Series:
        return self.typed(InputSchema({name: ColumnRule(kind)}))[name]


def read_new_rows(
    source: str, inputs: InputSchema, keep: list[str], overrides: ReadSettings | None
) -> pd.DataFrame:
    """One row for each row of `source`, ready for `InputSchema.prepare`. `keep` stay as written."""
    given = overrides or ReadSettings()
    table = read_like_training(source, inputs, keep, given)
    typed = RawRows(table, np.arange(len(table.frame)), given).typed(inputs)
    kept = {name: _kept_label(table, name) for name in keep}
    _refuse_unusable(table, kept.values())
    for name, label in kept.items():
        typed[name] = table.frame[label]
    return typed


def _refuse_unusable(table: Table, labels: Iterable[str]) -> None:
    if label := min(table.unusable.keys() & labels, default=None):
        raise InputError(f"{table.source} has more than one column named {label!r}. Keep one.")


def read_like_training(
    source: str, inputs: InputSchema, keep: list[str], given: ReadSettings
) -> Table:
    """The file may be laid out like the training file, or be any file that needs no settings."""
    check_date_format(given)
    trained = ReadSettings(**inputs.read)
    headers = [given.columns] if given.columns else []
    if trained.columns and not headers:
        target = {folded(name) for name in inputs.target}
        unlabelled = [name for name in trained.columns if folded(name) not in target]
        headers = [trained.columns, unlabelled]
    expected = Expected(
        list(inputs.rules),
        as_written=[*keep, *(name for name, kind in inputs.columns.items() if kind != "numeric")],
        headers=headers,
        header_optional=not given.columns,
    )
    like_training = trained.model_copy(update=given.model_dump(exclude_defaults=True))
    # Any bytes are valid cp1252, and a skipped line may be a row, so the order matters.
    attempts = [given, like_training.model_copy(update={"encoding": given.encoding}), like_training]
    outcomes: list[Table | InputError] = []
    for position, read in enumerate(attempts):
        if read in attempts[:position]:
            continue
        try:
            table = read_table(source, read, Path(), expected)
        except InputError as error:
            outcomes.append(error)
            continue
        complete = all(name in table.frame or matches(name, table.frame) for name in inputs.rules)
        if complete and not (trained.skip and not read.skip and _starts_with_names(table, inputs)):
            return table
        outcomes.append(table)
    tables = [outcome for outcome in outcomes if isinstance(outcome, Table)]
    if tables:
        return tables[0]
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    raise min(errors, key=lambda error: error.key == ("read", "encoding"))


def _starts_with_names(table: Table, inputs: InputSchema) -> bool:
    """Whether its first row is a header, which `read.columns` replaced in training."""
    names = [name for name, kind in inputs.columns.items() if kind in ("numeric", "datetime")]
    first = table.frame.iloc[:1]
    for name in names:
        try:
            inputs.rules[name].cast(first[matches(name, first)[0]])
        except BadValueError:
            continue
        return False
    return bool(names) and bool(inputs.read["columns"])


def _kept_label(table: Table, name: str) -> str:
    if found := matches(name, table.frame):
        return found[0]
    raise InputError(f"{table.source} has no column {name!r} to keep. {nearest(name, table.frame)}")


def _cast(table: Table, values: pd.Series, rule: ColumnRule, given: ReadSettings) -> Any:
    rule = replace(rule, missing=(*rule.missing, *map(as_text, given.missing)))
    if given.date_format:
        rule = replace(rule, date_format=given.date_format, day_first=None)
    if rule.type == "numeric" and values.dtype.kind == "O":
        # A file with commas between its fields has points in its numbers.
        has_points = table.separator == "," and rule.decimal == "," and not rule.grouped
        trained = "." if has_points else rule.decimal

        def assumed() -> str | None:
            return decimal_of(table, given) or trained

        if plain := plain_numbers(values, lambda: assumed() or "."):
            return rule.finite(plain[0])
        rule = replace(rule, decimal=assumed())
    dates_are_plain = rule.type == "datetime" and not (rule.date_format or rule.missing)
    if dates_are_plain and (dates := plain_dates(values, rule.in_utc)) is not None:
        return dates
    try:
        return _as_the_file_shows(values, rule).cast(values)
    except BadValueError as error:
        remedy = f"Set `read.{error.setting}`." if error.setting else "Mend it, or leave it empty."
        raise refusal(table, values, error, remedy) from None


def _as_the_file_shows(values: pd.Series, rule: ColumnRule) -> ColumnRule:
    """A whole file is written one way, so one of its cells may settle how the others are read."""
    if rule.type not in ("numeric", "datetime") or values.dtype.kind != "O":
        return rule
    texts = rule.without_unit(rule.without_markers(distinct(values)[1]))
    if rule.type == "datetime":
        return (
            rule
            if rule.day_first is not None
            else replace(rule, day_first=day_first_shown_by(texts))
        )
    decimal = None if rule.clock else decimal_shown_by(texts)
    require_one_decimal_mark(texts, decimal)
    return replace(rule, decimal=decimal or rule.decimal)
