"""From a dataset's settings to its typed rows and roles."""

import contextlib
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from valflow.config.datasets import ColumnType, DatasetSettings, Task
from valflow.config.splits import SplitterSettings
from valflow.data import notes
from valflow.data.baseline_column import predictions_in
from valflow.data.dataset import Dataset, digest_of
from valflow.data.held_out import refuse_other_labels, with_held_out_files
from valflow.data.identifiers import PERSON_WORDS
from valflow.data.new_rows import RawRows
from valflow.data.read.false_rows import refuse_repeated_header, refuse_second_header, refuse_totals
from valflow.data.read.formats import read_table
from valflow.data.read.frames import table_of_frame
from valflow.data.read.header import Expected
from valflow.data.read.sql import read_sql
from valflow.data.read.table import Table
from valflow.data.roles import (
    choose_features,
    feature_named,
    groups_of,
    time_columns,
    times_of,
    weights_of,
)
from valflow.data.sheet import Sheet
from valflow.data.target import has_target, read_target
from valflow.data.typing.calendar import ROW_ORDER, is_named_as_clock, words_of
from valflow.errors import InputError, Key
from valflow.results.study import Finding
from valflow.runtime.inputs import InputSchema
from valflow.support.phrases import quoted

ROLES = ("group", "time", "weight", "series", "baseline")
MOST_UNUSED = 30  # columns that are typed only for the checks


def load_dataset(
    name: str,
    settings: DatasetSettings,
    *,
    task: Task | None,
    base: Path,
    frame: pd.DataFrame | None = None,
    splitters: Mapping[str, SplitterSettings] = {},
    also: Mapping[str, Key] = {},
) -> tuple[Dataset, InputSchema, RawRows]:
    """Without `task`, it follows from the target. `also` are the columns that models name.

    Columns keep the header's spelling. `Dataset.column_named` finds one by the config's.
    """
    split_columns: dict[str, Key] = {
        splitter.column: ("split", level, "column")
        for level, splitter in splitters.items()
        if splitter.column is not None
    }
    written = {
        "group": settings.group,
        "weight": settings.weight,
        "series": settings.series,
        "baseline": settings.baseline.column if settings.baseline else None,
    }
    if settings.series and not settings.time:
        raise InputError("`series` needs the order of its rows. Add `time: COLUMN`.", "series")
    mentioned = [
        *filter(None, written.values()),
        *(settings.time or []),
        *split_columns,
        *also,
        *settings.segments,
    ]
    table, spans = _read(name, settings, base, frame, splitters, mentioned)
    written["weight"] = settings.weight or table.weight
    keys = [*filter(None, [settings.group, settings.series]), *split_columns, *settings.segments]
    sheet = Sheet(table, settings, keys)
    filled = sheet.rows
    target = _target_names(sheet, settings)
    findings = [*table.findings, *_settle_rows(sheet, settings, target)]
    for column in settings.types:
        sheet.named(column, "types", column)
    raw_target = [sheet.raw(column) for column in target]
    labels = read_target(table, raw_target, settings, task or settings.task, sheet.types)

    roles = {
        role: sheet.named(column, role)
        if role == "weight"
        else feature_named(sheet, column, target, role)
        for role, column in written.items()
        if column is not None
    }
    clock = time_columns(sheet, settings.time, target) if settings.time else []
    with_role = [*(column for role, column in roles.items() if role != "series"), *clock]
    if settings.time:
        roles["time"] = ", ".join(clock) or ROW_ORDER
    roles = {role: roles[role] for role in ROLES if role in roles}
    for_splits = [
        feature_named(sheet, column, target, *key) for column, key in split_columns.items()
    ]
    for_models = [feature_named(sheet, column, target, *key) for column, key in also.items()]
    segments = [sheet.named(each, "segments", i) for i, each in enumerate(settings.segments)]
    main_rows = min((span.start for span in spans.values()), default=len(table.frame))
    places = np.searchsorted(filled, sheet.rows[sheet.rows < main_rows])
    with_role += for_splits
    features, left_out = choose_features(sheet, settings, target, with_role, places)
    in_use = {*features, *with_role, *filter(None, [roles.get("series")]), *for_models, *segments}
    used = {column: sheet.column(column) for column in sheet.names if column in in_use}
    left_out = {column: why for column, why in left_out.items() if column not in for_models}

    dataset = Dataset(
        name=name,
        task=labels.task,
        frame=pd.DataFrame({column: each.values for column, each in used.items()}, copy=False),
        types={column: cast(ColumnType, each.rule.type) for column, each in used.items()},
        features=features,
        target=target,
        y=labels.y,
        classes=labels.classes,
        positive=labels.positive,
        groups=groups_of(sheet, roles["group"]) if "group" in roles else None,
        times=times_of(sheet, clock) if "time" in roles else None,
        time_columns=clock,
        weights=weights_of(sheet, roles["weight"]) if "weight" in roles else None,
        series=groups_of(sheet, roles["series"], "series") if "series" in roles else None,
        trainable=_trainable(sheet, settings),
        roles=roles,
        segments=list(dict.fromkeys(segments)),
        held_out_files={
            path: np.flatnonzero((sheet.rows >= span.start) & (sheet.rows < span.stop))
            for path, span in spans.items()
        },
        row_labels=_row_labels(frame, main_rows, spans)[sheet.rows],
        left_out=left_out,
        source_columns={} if frame is None else _source_columns(frame),
        findings=findings + notes.about_left_out(left_out) + notes.about_columns(used),
    )
    refuse_other_labels(dataset)
    if "baseline" in roles:
        dataset = replace(dataset, baseline=predictions_in(sheet, roles["baseline"], dataset))
    inputs = sheet.inputs({each: used[each] for each in (*features, *for_models)}, target)
    dataset = replace(dataset, digest=digest_of(dataset))
    settled = {*in_use, *target, *left_out}
    unused = [column for column in sheet.names if column not in settled]
    unused.sort(key=lambda column: not _may_name_a_role(column))
    return (
        _with_unused(dataset, sheet, unused[:MOST_UNUSED]),
        inputs,
        RawRows(table, sheet.rows, settings.read),
    )


def _may_name_a_role(column: str) -> bool:
    return is_named_as_clock(column) or not {"id", *PERSON_WORDS}.isdisjoint(words_of(column))


def _with_unused(dataset: Dataset, sheet: Sheet, names: list[str]) -> Dataset:
    """Excluding a subject's id or a date does not stop a leak, so the checks must see them."""
    kept = {}
    for name in names:
        with contextlib.suppress(InputError):  # nothing in an unused column has to be readable
            column = sheet.column(name)
            is_amount = column.rule.type == "numeric" and (column.values % 1 > 0).any()
            if column.rule.type != "text" and (not is_amount or is_named_as_clock(name)):
                kept[name] = column
    if not kept:
        return dataset
    frame = pd.DataFrame({name: each.values for name, each in kept.items()}, copy=False)
    return replace(
        dataset,
        frame=pd.concat([dataset.frame, frame], axis=1),
        types=dataset.types | {name: cast(ColumnType, c.rule.type) for name, c in kept.items()},
        unused=list(kept),
    )


def _read(
    name: str,
    settings: DatasetSettings,
    base: Path,
    frame: pd.DataFrame | None,
    splitters: Mapping[str, SplitterSettings],
    mentioned: list[str],
) -> tuple[Table, dict[str, range]]:
    read = settings.read
    expected = Expected(
        settings.target,
        as_written=[column for column, kind in settings.types.items() if kind != "numeric"],
        headers=[read.columns] if read.columns else [],
    )
    if frame is not None:
        table = table_of_frame(frame, [*mentioned, *settings.target, *(settings.features or [])])
    elif settings.path is not None:
        table = read_table(settings.path, read, base, expected)
    elif settings.sql is not None:
        table = read_sql(settings.sql, base)
    else:
        raise InputError(
            f"The dataset {name!r} needs a `path` or `sql`; or, from Python, a DataFrame in "
            f"`data={{{name!r}: frame}}`.",
            "path",
        )
    return with_held_out_files(table, splitters, read, base, expected)


def _target_names(sheet: Sheet, settings: DatasetSettings) -> list[str]:
    if not len(sheet.rows):
        raise InputError(f"There are no rows of data in {sheet.table.source}.", "path")
    target = [sheet.named(name, "target") for name in settings.target]
    if len(set(target)) < len(target):
        raise InputError(f"`target` lists a column twice: {quoted(target)}.", "target")
    return target


def _settle_rows(sheet: Sheet, settings: DatasetSettings, target: list[str]) -> list[Finding]:
    """Applies `where`, drops the rows with no target, and runs `derive`."""
    total = len(sheet.rows)

    def keep(mask: np.ndarray, problem: str, key: str) -> int:
        if not mask.any():
            raise InputError(f"No row is left: {problem}.", key)
        sheet.keep(mask)
        return len(mask) - len(sheet.rows)

    # What can be filtered first is, so that nothing in those rows has to be readable.
    early = {name: each for name, each in settings.where.items() if sheet.find(name)}
    late = {name: each for name, each in settings.where.items() if name not in early}
    unwanted = f"none of the {total:,} meets `where`"
    filtered = keep(sheet.matching(early, "where"), unwanted, "where")
    known = [has_target(sheet.table, sheet.raw(name), settings.read) for name in target]
    shown = quoted(target)
    unlabelled = keep(np.all(known, axis=0), f"the target {shown} is missing in all", "target")
    refuse_repeated_header(sheet.table, sheet.raw(target[0]))
    for rows in np.split(sheet.rows, np.searchsorted(sheet.rows, sheet.table.starts[1:])):
        refuse_second_header(sheet.table, rows, target[0], sheet.types)
        refuse_totals(sheet.table, rows, settings.read, sheet.types)
    if settings.derive:
        sheet.derive(settings.derive.function, target)
    filtered += keep(sheet.matching(late, "where"), unwanted, "where")
    return [
        *notes.about_rows(filtered, total, "that do not meet `where`", asked_for=True),
        *notes.about_rows(unlabelled, total, f"with no value of {shown}", asked_for=False),
    ]


def _trainable(sheet: Sheet, settings: DatasetSettings) -> np.ndarray | None:
    if not settings.train_where:
        return None
    mask = sheet.matching(settings.train_where, "train_where")
    if not mask.any():
        raise InputError("No row is left to train on: none meets `train_where`.", "train_where")
    return mask


def _row_labels(frame: pd.DataFrame | None, main_rows: int, spans: Mapping[str, range]) -> pd.Index:
    labels = pd.RangeIndex(main_rows) if frame is None else frame.index
    appended = [pd.RangeIndex(len(span)) for span in spans.values()]
    return labels.to_flat_index().append(appended) if appended else labels


def _source_columns(frame: pd.DataFrame) -> dict[str, tuple[Hashable, str]]:
    return {str(name).strip(): (name, str(dtype)) for name, dtype in frame.dtypes.items()}
