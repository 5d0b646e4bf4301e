"""The target: which rows have one, and what its numbers or classes are."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from valflow import limits
from valflow.config.datasets import ColumnType, DatasetSettings, ReadSettings, Task
from valflow.data.filters import same_labels
from valflow.data.positive import NO_AND_YES, positive_by_name
from valflow.data.read.table import Table
from valflow.data.typing.columns import (
    Column,
    has_long_integers,
    holds_strings,
    refusal,
    type_column,
)
from valflow.errors import InputError, nearest
from valflow.runtime.cells import MISSING_MARKERS, BadValueError, as_text, distinct
from valflow.runtime.dates import looks_like_date
from valflow.runtime.numerals import BOOLEANS, is_number
from valflow.support.phrases import quoted

MOST_INFERRED_CLASSES = 20
FEW_CODES = 5
_ALSO_CLASSES = {"none", "-", "--"}  # as in None, Mild and Severe, or + and -


@dataclass(frozen=True)
class Target:
    """The target's values, with its task and classes."""

    task: Task
    y: np.ndarray
    classes: np.ndarray | None = None
    positive: int | None = None


def has_target(table: Table, values: pd.Series, read: ReadSettings) -> np.ndarray:
    own = {as_text(marker) for marker in read.missing}
    if values.dtype.kind in "biuf" or any(map(is_number, own)):
        try:
            column = type_column(table, values, read, "numeric")
        except InputError:
            pass  # they are labels; or a stray word, which is named once the rows are settled
        else:
            if "infinite" not in column.remarks:
                return ~np.isnan(column.values)
    codes, texts = distinct(values)
    labels = {text.lower() for text in texts} - MISSING_MARKERS
    worded = not all(map(is_number, list(labels)[:1000])) and labels not in map(set, NO_AND_YES)
    markers = MISSING_MARKERS - _ALSO_CLASSES if worded else MISSING_MARKERS
    return np.array([text not in own and text.lower() not in markers for text in texts])[codes]


def read_target(
    table: Table,
    columns: list[pd.Series],
    settings: DatasetSettings,
    task: Task | None,
    types: dict[str, ColumnType],
) -> Target:
    if len(columns) > 1 and task == "classification":
        message = "A list of targets needs regressors. To classify, give each a dataset of its own."
        raise InputError(message, "target")
    first, declared = columns[0], types.get(str(columns[0].name))
    if len(columns) == 1 and task != "regression":
        column = type_column(table, first, settings.read, _label_type(first, declared))
        if (
            has_long_integers(column)
            and first.dtype.kind != "f"
            and (task or _holds_classes(first, column))
        ):
            column = type_column(table, first, settings.read, "categorical")
        _check_finite(table, first, column)
        if task or _holds_classes(first, column):
            classes, y = _labels(first, column, table.typed and holds_strings(first))
            _check_classes(str(first.name), classes, len(y), vouched=declared == "categorical")
            return Target(
                "classification", y, classes, _positive(classes.tolist(), y, settings.positive)
            )
    if settings.positive is not None:
        raise InputError("`positive` names a class, but this is a regression.", "positive")
    numbers = [_numbers(table, values, settings.read) for values in columns]
    return Target("regression", numbers[0] if len(numbers) == 1 else np.column_stack(numbers))


def _label_type(values: pd.Series, declared: ColumnType | None) -> ColumnType | None:
    if declared == "numeric":
        return declared
    sample = distinct(values.iloc[:: max(1, len(values) // 1000)])[1]
    return None if declared is None and any(map(is_number, sample)) else "categorical"


def _holds_classes(values: pd.Series, column: Column) -> bool:
    if column.rule.type != "numeric":
        return True
    different = pd.unique(column.values)
    few = len(different) <= min(MOST_INFERRED_CLASSES, max(2, len(values) // 3))
    # Classes are numbered one after another, or nearly. Hours such as 8, 16 and 120 are not.
    is_amount = len(different) > FEW_CODES and np.ptp(different) > 2 * len(different)
    return few and not is_amount and bool((different % 1 == 0).all())


def _numbers(table: Table, values: pd.Series, read: ReadSettings) -> np.ndarray:
    sample = distinct(values[:200])[1]
    if not any(map(_is_quantity, sample)):
        raise InputError(
            f"A regressor needs numbers, but the target {values.name!r} holds {quoted(sample, 3)}. "
            "Use classifiers, or another target.",
            "target",
        )
    column = type_column(table, values, read, "numeric")
    _check_finite(table, values, column)
    return column.values


def _is_quantity(text: str) -> bool:
    with_unit = text[0].isdigit() and not looks_like_date(text)
    return with_unit or is_number(text) or text.lower() in BOOLEANS


def _check_finite(table: Table, values: pd.Series, column: Column) -> None:
    if column.rule.type == "numeric" and (gaps := np.isnan(column.values)).any():
        error = BadValueError(as_text(values.iloc[gaps.argmax()]), "is not a finite number")
        raise refusal(table, values, error, "Mend it, or drop such rows with `read.missing`.")


def _check_classes(name: str, classes: np.ndarray, rows: int, vouched: bool) -> None:
    """`vouched`: `types` says that the target is categorical."""
    shown = classes.tolist()
    continuous = classes.dtype.kind == "f" or len(classes) > max(50, rows / 2)
    if len(classes) > limits.CLASSES or (continuous and not vouched):
        remedy = "Use regressors" if classes.dtype.kind in "if" else "Choose another target"
        if len(classes) > limits.CLASSES:
            remedy += f": the limit is {limits.CLASSES:,} classes"
        else:
            remedy += f"; or, if they are classes, set `types: {{{name}: categorical}}`"
        raise InputError(
            f"A classifier needs classes, but the target {name!r} looks "
            f"continuous: it has {len(classes):,} values, {quoted(shown, 3)}. {remedy}.",
            "target",
        )
    if len(classes) < 2:
        message = f"The target {name!r} is {shown[0]!r} in every row. A classifier needs 2 classes."
        raise InputError(message, "target")
    cases = Counter(str(label).casefold() for label in shown)
    if (alike := [label for label in shown if cases[str(label).casefold()] > 1]) and not vouched:
        raise InputError(
            f"The target {name!r} has labels that differ only in letter case: {quoted(alike)}. "
            f"Spell each class one way; or, if they differ, set `types: {{{name}: categorical}}`.",
            "target",
        )


def _labels(values: pd.Series, column: Column, is_text: bool) -> tuple[np.ndarray, np.ndarray]:
    """The classes, in the type that they are written in, and each row's position among them."""
    if column.rule.type == "numeric":
        y, classes = pd.factorize(column.values, sort=True)
        whole = (classes % 1 == 0).all() and np.abs(classes).max() < 2**63
        return classes.astype(np.int64) if whole else classes, y
    codes, texts = distinct(values)
    labels: list[Any] = texts
    dtype: type = object
    if not is_text and all(text.lower() in BOOLEANS for text in texts):
        labels, dtype = [text.lower() == "true" for text in texts], bool
    elif not is_text and all(map(_is_integer, texts)):
        labels, dtype = [int(text) for text in texts], np.int64
    classes, positions = np.unique(np.array(labels, dtype=dtype), return_inverse=True)
    return classes, positions[codes]


def _is_integer(text: str) -> bool:
    is_whole = text.removeprefix("-").isdecimal() and len(text) < 21 and str(int(text)) == text
    return is_whole and abs(int(text)) < 2**63


def _positive(labels: list[Any], y: np.ndarray, named: Any) -> int | None:
    if named is not None:
        if len(labels) > 2:
            raise InputError(
                f"`positive` needs two classes, but the target has {len(labels)}: "
                f"{quoted(labels)}. Remove it, or keep two classes with `where`.",
                "positive",
            )
        if not (found := same_labels(named, labels)):
            raise InputError(
                f"The target has no class {named!r}. {nearest(named, labels)}", "positive"
            )
        return labels.index(found[0])
    if len(labels) > 2:
        return None
    if (by_name := positive_by_name([str(label) for label in labels])) is not None:
        return by_name
    counts = np.bincount(y)
    return int(counts[1] <= counts[0])
