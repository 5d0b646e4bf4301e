"""New rows with their labels, as a dataset with the classes and roles of a finished study."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from valflow.config.datasets import ColumnType, DatasetSettings, Interval
from valflow.data import notes
from valflow.data.baseline_column import predictions_in
from valflow.data.dataset import Dataset
from valflow.data.filters import same_labels
from valflow.data.new_rows import RawRows
from valflow.data.read.false_rows import refuse_repeated_header
from valflow.data.read.table import Table
from valflow.data.roles import groups_of, time_columns, times_of, weights_of
from valflow.data.sheet import Sheet
from valflow.data.target import has_target, read_target
from valflow.data.typing.calendar import ROW_ORDER
from valflow.errors import InputError
from valflow.results.study import Finding
from valflow.runtime.cells import distinct
from valflow.support.phrases import quoted


@dataclass(frozen=True)
class TargetSchema:
    """What a model predicts."""

    classes: list[Any] | None
    positive: int | None


def labelled_rows(
    name: str, table: Table, settings: DatasetSettings, schema: TargetSchema
) -> tuple[Dataset, RawRows]:
    """The rows that have a target and meet `where`. A role that the table lacks is left out."""
    sheet = Sheet(table, settings, [*filter(None, [settings.group]), *settings.segments])
    if not (total := len(sheet.rows)):
        raise InputError(f"There are no rows of data in {table.source}.")
    target = [sheet.named(each) for each in settings.target]
    sheet.keep(np.all([has_target(table, sheet.raw(n), settings.read) for n in target], axis=0))
    if not len(sheet.rows):
        raise InputError(f"No row of {table.source} has a value of {quoted(target)} to score by.")
    findings = notes.about_rows(
        total - len(sheet.rows), total, f"with no value of {quoted(target)}", asked_for=False
    )
    refuse_repeated_header(table, sheet.raw(target[0]))
    roles = [settings.group, settings.weight, *(settings.time or []), *settings.segments]
    if settings.derive and not all(map(sheet.find, [*filter(None, roles), *settings.where])):
        with contextlib.suppress(InputError):  # the columns that it would make are then missed
            sheet.derive(settings.derive.function, target)
    findings += _apply_where(sheet, settings, total)

    lacking: list[str] = []

    def column(written: str | None) -> str | None:
        found = written and sheet.find(written)
        lacking.extend([written] if written and not found else [])
        return found

    group, weight = column(settings.group), column(settings.weight or table.weight)
    segments = list(filter(None, map(column, settings.segments)))
    clock = None
    if settings.time == [ROW_ORDER] or (settings.time and all(list(map(column, settings.time)))):
        clock = time_columns(sheet, settings.time, target)
    if lacking:
        message = (
            f"The rows lack {quoted(dict.fromkeys(lacking))}, which the study had as a group, "
            "time, weight or segment. They are scored without."
        )
        findings.append(Finding(code="missing-role", message=message))
    raw_target = [sheet.raw(each) for each in target]
    dataset = Dataset(
        name=name,
        task="regression" if schema.classes is None else "classification",
        frame=pd.DataFrame({each: sheet.column(each).values for each in segments}),
        types={each: cast(ColumnType, sheet.column(each).rule.type) for each in segments},
        features=[],
        target=settings.target,
        y=read_target(table, raw_target, settings, "regression", sheet.types).y
        if schema.classes is None
        else _positions(table, raw_target[0], schema.classes),
        classes=None if schema.classes is None else np.array(schema.classes, dtype=object),
        positive=schema.positive,
        groups=groups_of(sheet, group) if group else None,
        times=None if clock is None else times_of(sheet, clock),
        weights=weights_of(sheet, weight) if weight else None,
        segments=segments,
        row_labels=pd.Index(sheet.rows),
        findings=findings,
    )
    if rival := settings.baseline and sheet.find(settings.baseline.column):
        dataset = replace(dataset, baseline=predictions_in(sheet, rival, dataset))
    return dataset, RawRows(table, sheet.rows, settings.read)


def _apply_where(sheet: Sheet, settings: DatasetSettings, total: int) -> list[Finding]:
    """A condition that no row meets is passed over: these may be another site's rows."""
    before, findings = len(sheet.rows), []
    for name, wanted in settings.where.items():
        meets = np.zeros(len(sheet.rows), dtype=bool)
        for part in [wanted] if isinstance(wanted, Interval) else [[each] for each in wanted]:
            with contextlib.suppress(InputError):
                meets |= sheet.matching({name: part}, "where")
        if meets.any():
            sheet.keep(meets)
        else:
            message = f"No row meets the study's `where` on {name!r}, so it was not applied."
            findings.append(Finding(code="missing-role", message=message))
    why = "that do not meet the study's `where`"
    return findings + notes.about_rows(before - len(sheet.rows), total, why, asked_for=True)


def _positions(table: Table, labels: pd.Series, classes: list[Any]) -> np.ndarray:
    codes, texts = distinct(labels)
    positions = []
    for code, text in enumerate(texts):
        if len(found := same_labels(text, classes)) != 1:
            raise InputError(
                f"{table.place(labels.index[np.argmax(codes == code)])}: the model has no class "
                f"{text!r}. Its classes are {quoted(classes)}. Mend the label, or remove such rows."
            )
        positions.append(classes.index(found[0]))
    return np.array(positions)[codes]
