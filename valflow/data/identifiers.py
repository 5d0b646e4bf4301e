"""Recognises the columns that only name or count the rows. The target is never consulted."""

import re

import numpy as np
import pandas as pd

from valflow.data.read.table import UNNAMED
from valflow.data.typing.columns import Column
from valflow.runtime.cells import distinct
from valflow.runtime.dates import looks_like_date
from valflow.runtime.numerals import read_number

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_THINGS = (
    "row|record|serial|case|sample|obs|customer|client|account|order|invoice|patient|subject|"
    "employee|user|item|product|ticket|transaction|policy|member|student|passenger|loan|s|sl|sr"
)
_IDENTIFIER = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|({_THINGS}) ?(id|no|nr|num|number|key|code|#)"
)
# The names that pandas and Dask give an index, each time a table is saved and read again.
STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0(\.\d+)+")
PERSON_WORDS = set(
    """
    animal client customer donor employee family household individual member mrn participant
    patient person pid player respondent speaker student subj subject uid user
    """.split()
)
_COUNTER = re.compile(r"unnamed \d+|index( level \d+)?|level 0|idx|row( ?names?| index)?")
# A column may count 1, 2, 3 because that is what was measured, or set in an experiment.
_MEASURE = re.compile(
    r"[a-z]( ?\d+)?|(.* )?(time|year|quarter|month|week|day|hour|minute|second|period|step|"
    r"trend|age|dose|size|level|rank|degree|epoch|count|feature|value)s?( .*)?"
)


def is_named_identifier(name: str, values: pd.Series) -> bool:
    """By its name, and a different value in nearly every row. Works on untyped values."""
    words = _words(name)
    if not (_IDENTIFIER.fullmatch(words) or _COUNTER.fullmatch(words)):
        return False
    sample = distinct(values.iloc[:100])[1]
    numbers = [number for text in sample if (number := read_number(text, ".")) is not None]
    if any(number % 1 for number in numbers) or any(map(looks_like_date, sample)):
        return False
    if name == f"{UNNAMED}0" and numbers:  # the index of stacked frames repeats
        return True
    if values.dtype == object:
        return len(distinct(values)[1]) >= 0.9 * len(values)
    some = values.iloc[:100_000]
    return some.nunique() >= 0.9 * len(some)


def is_named_as_id(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(_words(name)))


def why_no_feature(name: str, column: Column, places: np.ndarray) -> str | None:
    """`places` count the rows of the main file, which come first; some may have been dropped."""
    if column.rule.type == "numeric":
        if np.isnan(column.values[0]) and np.isnan(column.values).all():
            return "empty"
        return "row number" if _counts_rows(name, column.values[: len(places)], places) else None
    if column.rule.type == "categorical":
        filled = np.count_nonzero(column.values.codes >= 0)
        different = len(column.rule.levels)
        if different >= max(20, 0.95 * filled, 0.5 * len(column.values)):
            return "identifier"
    return None


def _counts_rows(name: str, numbers: np.ndarray, places: np.ndarray) -> bool:
    if len(numbers) < 10 or numbers[-1] - numbers[0] != places[-1] - places[0]:
        return False
    from_the_start = numbers[0] - places[0] in (0, 1) or len(numbers) >= 500
    measured = _MEASURE.fullmatch(_words(name)) and name != "X"  # R's name for row names
    counts = np.array_equal(numbers - numbers[0], places - places[0])
    return counts and from_the_start and not measured


def _words(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()
