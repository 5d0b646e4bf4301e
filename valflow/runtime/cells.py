"""Cells as text, the ways of writing that one is missing, and column names."""

import datetime
import math
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# In lower case. Missing among numbers, dates and booleans; levels in a column of text.
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n", "?", "."}
    | {"-", "--", "\u2013", "\u2014", "#n/a", "#na", "#null!", "#num!", "#div/0!", "#value!"}
)
TEXT = pd.StringDtype("pyarrow", np.nan)  # what pandas 3 calls `str`


class BadValueError(ValueError):
    """A cell that does not fit its column's type. The message continues "The value ..."."""

    def __init__(self, text: str, problem: str, setting: str | None = None) -> None:
        super().__init__(text, problem, setting)
        self.text = text
        self.problem = problem
        self.setting = setting  # the key of `read` that settles an ambiguous value

    def __str__(self) -> str:
        return f"{self.text[:60]!r} {self.problem}"


def as_text(value: Any) -> str:
    """One spelling for a value, whichever type it arrived in. A gap is the empty text."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and math.fabs(value) < 1e18 else str(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace").strip()
    return str(value)


def distinct(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's position in a list of texts, so that each is parsed only once."""
    if values.dtype == object or len(values) < 100:
        seen: dict[str, int] = {}
        codes = [seen.setdefault(as_text(value), len(seen)) for value in values.tolist()]
        return np.array(codes, dtype=np.intp), [_composed(text) for text in seen]
    positions, uniques = values.array.factorize(use_na_sentinel=False)
    return positions, [_composed(as_text(value)) for value in uniques.tolist()]


def _composed(text: str) -> str:
    """Texts that look the same are the same, however accents and spaces were typed."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def folded(name: object) -> str:
    """A name without its letter case, its padding or its way of composing accents."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def matches(name: str, columns: Iterable[Any]) -> list[Any]:
    """The columns that have exactly this name, or else those that nearly do."""
    listed = list(columns)
    wanted = folded(name)
    exact = [column for column in listed if str(column) == name]
    return exact or [column for column in listed if folded(column) == wanted]
