"""Spells the levels that an encoder's parameters list as the data do, where all levels are text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from valflow.data.dataset import Dataset
from valflow.data.filters import same_labels
from valflow.errors import InputError, Key
from valflow.estimators import adapter_for
from valflow.runtime.cells import as_text
from valflow.support.phrases import quoted


def match_listed_levels(steps: list[Any], columns: list[str], dataset: Dataset, key: Key) -> None:
    """`steps` run one after another on these columns. They are changed in place."""
    for part, names in _given_columns(steps, columns):
        levels = [_levels(dataset, name) for name in names]
        if isinstance(part, SimpleImputer) and all(each is not None for each in levels):
            _match_imputer(part)
        if not isinstance(part, OneHotEncoder | OrdinalEncoder | TargetEncoder):
            continue
        if _has_one_for_each(part.categories, names):
            gaps = [name in dataset.types and dataset.frame[name].hasnans for name in names]
            lists = zip(names, part.categories, levels, gaps, strict=True)
            part.categories = [_matched(part, *each, key) for each in lists]
        if _has_one_for_each(getattr(part, "drop", None), names):
            part.drop = [_spelt(*each) for each in zip(part.drop, levels, strict=True)]


def _given_columns(steps: list[Any], columns: list[str]) -> Iterator[tuple[Any, list[str]]]:
    """The parts that get columns with their levels as they came, and those columns."""
    for step in steps:
        if isinstance(step, ColumnTransformer):
            for _, part, picked in step.transformers:
                if isinstance(picked, list | tuple):
                    names = [columns[at] if at in range(len(columns)) else at for at in picked]
                    yield from _given_columns([part], names)
        elif hasattr(step, "steps"):
            yield from _given_columns([part for _, part in step.steps], columns)
        else:
            yield step, columns
        if not isinstance(step, SimpleImputer) and not adapter_for(step).has("keeps_levels"):
            return


def _levels(dataset: Dataset, name: str) -> list[str] | None:
    is_category = dataset.types.get(name) == "categorical"
    return dataset.frame[name].cat.categories.tolist() if is_category else None


def _has_one_for_each(value: Any, names: list[str]) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and len(value) == len(names)


def _match_imputer(imputer: SimpleImputer) -> None:
    if imputer.strategy == "constant" and imputer.fill_value is not None:
        imputer.fill_value = as_text(imputer.fill_value) or imputer.fill_value
    imputer.missing_values = as_text(imputer.missing_values) or imputer.missing_values


def _spelt(value: Any, levels: list[str] | None) -> Any:
    if levels is None:
        return value
    if not as_text(value):
        return np.nan
    return next(iter(same_labels(value, levels)), as_text(value))


def _matched(
    encoder: Any, name: str, given: Any, levels: list[str] | None, has_gaps: bool, key: Key
) -> Any:
    if levels is None:
        return given
    spelt = [_spelt(value, levels) for value in given]
    if isinstance(encoder, OrdinalEncoder) and has_gaps and not any(each != each for each in spelt):
        spelt.append(np.nan)  # or a gap would be an unseen level, and rank lowest
    unlisted = [level for level in levels if level not in spelt]
    # An ordinal encoder would rank them below all others, unless the user has said what to do.
    is_misranked = isinstance(encoder, OrdinalEncoder) and encoder.handle_unknown == "error"
    if unlisted and (is_misranked or len(unlisted) == len(levels)):
        raise InputError(
            f"The `categories` of {type(encoder).__name__} lack {quoted(unlisted)}, which "
            f"{name!r} holds. List every level, with one list for each column in its order.",
            *key,
        )
    return spelt
