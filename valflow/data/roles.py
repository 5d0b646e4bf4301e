"""Which columns are features, and the values of group, time and weight."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from valflow.config.datasets import DatasetSettings
from valflow.data.identifiers import STORED_INDEX, is_named_identifier, why_no_feature
from valflow.data.sheet import Sheet
from valflow.data.typing.calendar import ROW_ORDER, as_numbers, time_from
from valflow.data.typing.columns import instants_of
from valflow.errors import InputError
from valflow.runtime.cells import as_text
from valflow.support.phrases import quoted


def feature_named(sheet: Sheet, written: str, target: list[str], *key: str | int) -> str:
    if (name := sheet.named(written, *key)) in target:
        raise InputError(f"{name!r} is the target, so it cannot be used here as well.", *key)
    return name


def choose_features(
    sheet: Sheet,
    settings: DatasetSettings,
    target: list[str],
    with_role: Collection[str],
    places: np.ndarray,
) -> tuple[list[str], dict[str, str]]:
    """The features, and the reason for each column that is left out unasked."""
    excluded = {sheet.named(name, "exclude", i) for i, name in enumerate(settings.exclude)}
    left_out: dict[str, str] = {}
    if settings.features is not None:
        numbered = enumerate(settings.features)
        names = [feature_named(sheet, name, target, "features", i) for i, name in numbered]
        features = [name for name in dict.fromkeys(names) if name not in excluded]
    else:
        taken = {*excluded, *target, *with_role, *sheet.dropped_by_derive}
        free = [name for name in sheet.names if name not in taken]
        left_out = {name: why for name in free if (why := _why_left_out(sheet, name, places))}
        if len(left_out) == len(free):  # a lone column of 1, 2, 3 is what there is to learn from
            left_out = {name: why for name, why in left_out.items() if why == "empty"}
        features = [name for name in free if name not in left_out]
    if not features:
        raise InputError(
            f"No column is left as a feature. The columns are {quoted(list(sheet.names))}; each is "
            "the target, has another role, is excluded or is empty.",
            "features",
        )
    return features, left_out


def _why_left_out(sheet: Sheet, name: str, places: np.ndarray) -> str | None:
    if name in sheet.types:
        return None
    if name in sheet.table.index_columns or STORED_INDEX.fullmatch(name):
        return "pandas' index"
    if is_named_identifier(name, sheet.raw(name).iloc[: len(places)]):
        return "identifier"
    return why_no_feature(name, sheet.column(name), places)


def groups_of(sheet: Sheet, name: str, role: str = "group") -> np.ndarray:
    return pd.factorize(complete(sheet, name, role), sort=True)[0]


def time_columns(sheet: Sheet, written: list[str], target: list[str]) -> list[str]:
    """No column at all stands for the order of the rows."""
    if written == [ROW_ORDER] and sheet.find(ROW_ORDER) is None:
        return []
    return list(dict.fromkeys(feature_named(sheet, each, target, "time") for each in written))


def times_of(sheet: Sheet, names: list[str]) -> np.ndarray:
    if not names:
        return sheet.rows.astype(float)
    if len(names) == 1:
        return _one_time(sheet, names[0])
    parts = {name: complete(sheet, name, "time") for name in names}
    for name, values in parts.items():
        if values.dtype.kind != "M" and as_numbers(values) is None:
            raise InputError(
                f"A part of `time` needs dates, numbers or months, but {name!r} holds "
                f"{as_text(values.iloc[0])!r}.",
                "time",
            )
    return time_from(parts)


def _one_time(sheet: Sheet, name: str) -> np.ndarray:
    values = complete(sheet, name, "time")
    if values.dtype.kind not in "fM":
        raise InputError(
            f"`time` needs dates or numbers, but {name!r} holds {as_text(values.iloc[0])!r}. Give "
            f"its format in `read.date_format`, or its type in `types`.",
            "time",
        )
    clock = values.to_numpy()
    if values.dtype.kind == "f":
        return clock
    # Where it gives the same order, the clock keeps a day's length across daylight saving.
    instants = instants_of(sheet.raw(name), sheet.column(name))
    if np.array_equal(clock, instants):
        return clock
    shown, true = (np.unique(each, return_inverse=True)[1] for each in (clock, instants))
    return clock if np.array_equal(shown, true) else instants


def weights_of(sheet: Sheet, name: str) -> np.ndarray:
    values = complete(sheet, name, "weight")
    if values.dtype.kind != "f":
        message = f"`weight` needs numbers, but {name!r} holds {as_text(values.iloc[0])!r}."
        raise InputError(message, "weight")
    weights = values.to_numpy()
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"{sheet.table.place(sheet.rows[row])}: the weight {name!r} is {weights[row]:g}. Mend "
            f"it, or leave out negative weights with `where: {{{name}: {{min: 0}}}}`.",
            "weight",
        )
    if not weights.any():
        raise InputError(f"The weight {name!r} is 0 in every row.", "weight")
    return weights


def complete(sheet: Sheet, name: str, role: str) -> pd.Series:
    values = sheet.series(name)
    if len(gaps := np.flatnonzero(values.isna())):
        others = f", nor in {len(gaps) - 1:,} more rows" if len(gaps) > 1 else ""
        raise InputError(
            f"{sheet.table.place(sheet.rows[gaps[0]])}: the {role} {name!r} has no value{others}. "
            f"Fill it in, or keep the rows that have one with `where: {{{name}: {{}}}}`.",
            role,
        )
    return values
