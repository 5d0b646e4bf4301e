"""The type that a column of text has, judged by most of its values."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from valflow.config.datasets import ColumnType
from valflow.runtime.cells import MISSING_MARKERS
from valflow.runtime.dates import looks_like_date
from valflow.runtime.numerals import BOOLEANS, is_number, read_clock

SAMPLE = 2_000  # of the distinct values
MANY = 10  # more distinct numbers than this are no set of categories
_CODE = re.compile(r"0\d+")
_QUANTITY = re.compile(r"([+-]?\d[\d.,]*) ?([^\d\s.,+-][^\d\s]{0,11}[23]?)")


class Guess(NamedTuple):
    """The type that most of a column's values have."""

    type: ColumnType
    remark: str | None = None
    unit: str = ""


def guess_type(texts: list[str], counts: np.ndarray, meant_as_text: bool) -> Guess:
    """`counts` are the rows of each text. Casting then refuses the few values that do not fit."""
    step = max(1, len(texts) // SAMPLE)
    rows: dict[str, int] = {}
    for text, count in zip(texts[::step], counts[::step].tolist(), strict=True):
        if text.lower() not in MISSING_MARKERS:
            rows[text] = rows.get(text, 0) + count
    if not rows:
        return Guess("categorical" if len(set(texts)) > 1 else "numeric")
    if _mostly(rows, lambda text: text.lower() in BOOLEANS):
        return Guess("numeric")
    numbers = set(filter(is_number, rows))
    if _mostly(rows, numbers.__contains__):
        if any(map(_CODE.fullmatch, texts)) and all(text.isalnum() for text in rows):
            return Guess("categorical", "codes")
        if meant_as_text and all(text.isdecimal() for text in texts if text):
            return Guess("categorical", "digits")
        return Guess("numeric", "parsed" if meant_as_text else None)
    if all(read_clock(text) is not None for text in rows) and not all(map(looks_like_date, rows)):
        return Guess("numeric")
    if _mostly(rows, looks_like_date) and not _are_seasons(list(rows)):
        return Guess("datetime")
    quantities = [found for text in rows if (found := _QUANTITY.fullmatch(text))]
    units = {found[2] for found in quantities}
    if len(units) == 1 and MANY < len(quantities) >= 0.9 * (len(rows) - len(numbers)):
        return Guess("numeric", "units", units.pop())
    if _is_free_text(list(rows), len(texts), counts.sum()):
        return Guess("text")
    if len(numbers) + len(quantities) > max(MANY, 0.8 * len(rows)):
        return Guess("categorical", "mixed")
    worded = len(numbers) > 1 and sum(rows[text] for text in numbers) > 0.8 * sum(rows.values())
    return Guess("categorical", "words" if worded else None)


def _mostly(rows: dict[str, int], fits: Callable[[str], bool]) -> bool:
    """Whether the values that do not fit look like slips, as "3+" among 0, 1 and 2 does not."""
    others = [count for text, count in rows.items() if not fits(text)]
    fitting, share = len(rows) - len(others), sum(others) / sum(rows.values())
    if fitting > MANY:
        return share <= 0.1 or (len(others) <= 3 and share < 0.7)
    return share <= 0.01 or (sum(others) == 1 and share <= 0.25)


def _are_seasons(texts: list[str]) -> bool:
    """2010-11, 2011-12 and 2012-13 are no months."""
    spans = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts]
    return all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def _is_free_text(sample: list[str], different: int, rows: int) -> bool:
    def words(text: str) -> float:
        ideographs = 0 if text.isascii() else sum(ord(letter) >= 0x2E80 for letter in text)
        return len(text.split()) + ideographs / 2

    length = sum(map(words, sample)) / len(sample)
    varied = different >= 20 and different > rows / 2
    return (length >= 2.5 and varied) or (length >= 6 and different > 100)
