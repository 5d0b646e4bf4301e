"""Raw columns in, the columns that the model was trained on out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import pandas as pd

from .casting import ColumnRule
from .cells import TEXT, BadValueError, matches


@dataclass(frozen=True)
class Derivation:
    """The user's `derive`, with the columns that it reads and makes."""

    function: Callable[[pd.DataFrame], pd.DataFrame]
    needs: list[str]  # the raw columns that it reads
    rules: dict[str, ColumnRule]  # of the columns that it adds or changes


@dataclass(frozen=True)
class InputSchema:
    """The raw columns that a model needs, and how each is typed."""

    rules: dict[str, ColumnRule]  # of the raw columns
    derivation: Derivation | None = None
    read: dict[str, Any] = field(default_factory=dict)  # the training file's `read` settings
    target: list[str] = field(default_factory=list)

    @property
    def columns(self) -> dict[str, str]:
        """The raw columns needed, and their types."""
        return {name: rule.type for name, rule in self.rules.items()}

    def prepare(self, raw: pd.DataFrame) -> pd.DataFrame:
        """Typed columns, on `raw`'s index. A ValueError names a missing column or a bad value."""
        labels = self.labels_in(raw.columns.tolist())
        typed = {name: _cast(name, rule, raw[labels[name]]) for name, rule in self.rules.items()}
        if self.derivation:
            needed = {name: typed[name] for name in self.derivation.needs}
            derived = derive(self.derivation.function, plain_frame(needed, len(raw)))
            for name, rule in self.derivation.rules.items():
                if name not in derived:
                    raise ValueError(f"`derive` did not return the column {name!r}.")
                typed[name] = _cast(name, rule, derived[name])
        return pd.DataFrame(typed, index=raw.index, copy=False)

    def narrowed(self, features: list[str]) -> "InputSchema":
        """Only what these features need."""
        wanted = set(features)
        derivation = None
        if self.derivation and wanted & self.derivation.rules.keys():
            made = {name: rule for name, rule in self.derivation.rules.items() if name in wanted}
            derivation = replace(self.derivation, rules=made)
            wanted = wanted - made.keys() | set(derivation.needs)
        rules = {name: rule for name, rule in self.rules.items() if name in wanted}
        return replace(self, rules=rules, derivation=derivation)

    def labels_in(self, columns: list[Any]) -> dict[str, Any]:
        """Each needed column's label among `columns`, where its case or padding may differ."""
        present = set(columns)
        unique = len(present) == len(columns)
        spare = [column for column in columns if column not in self.rules]
        labels, absent = {}, []
        for name in self.rules:
            if name in present:
                found = [name] if unique else matches(name, columns)
            else:
                found = matches(name, spare)
            if len(found) > 1:
                raise ValueError(f"The data has {len(found)} columns named {name!r}. Keep one.")
            if found:
                labels[name] = found[0]
            else:
                absent.append(name)
        if absent:
            names = ", ".join(map(repr, absent[:10])) + (" and more" if len(absent) > 10 else "")
            close = get_close_matches(absent[0], [str(column) for column in spare], n=1)
            hint = f" Is {close[0]!r} meant to be {absent[0]!r}?" if close else ""
            raise ValueError(f"The model needs columns that the data lacks: {names}.{hint}")
        return labels


def plain_frame(typed: dict[str, Any], rows: int) -> pd.DataFrame:
    """What `derive` gets: categories are plain text, so that string code works on them."""
    frame = pd.DataFrame(typed, index=pd.RangeIndex(rows))
    categories = [name for name, values in typed.items() if isinstance(values, pd.Categorical)]
    return frame.astype(dict.fromkeys(categories, TEXT)) if categories else frame


def derive(function: Callable[[pd.DataFrame], Any], frame: pd.DataFrame) -> pd.DataFrame:
    try:
        derived = function(frame.copy(deep=False))
    except Exception as error:
        raise ValueError(f"`derive` raised {type(error).__name__}: {error}") from error
    if not isinstance(derived, pd.DataFrame):
        raise ValueError(f"`derive` returned {type(derived).__name__}. Return a DataFrame.")
    if not derived.index.equals(frame.index):
        raise ValueError(
            f"`derive` got {len(frame):,} rows and returned {len(derived):,}, or changed their "
            "order or index. Return the same rows, and leave rows out with `where`."
        )
    derived = derived.set_axis([str(name) for name in derived.columns], axis="columns")
    if not derived.columns.is_unique:
        name = derived.columns[derived.columns.duplicated()][0]
        raise ValueError(f"`derive` returned more than one column named {name!r}.")
    return derived


def _cast(name: str, rule: ColumnRule, values: pd.Series) -> Any:
    try:
        return rule.cast(values)
    except BadValueError as error:
        raise ValueError(f"In the column {name!r}, {error}.") from None
