"""Numbers as people write them: 1,234.5, 1.234,5, $12, 7%, (30), true, 18:30."""

import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from .cells import MISSING_MARKERS, BadValueError

BOOLEANS = {"true": 1.0, "false": 0.0}
LARGEST_EXACT_INTEGER = 2**53  # as a float
_UNIT = re.compile(r"\s*((?:US|R|A|C)?\$|[%€£¥₹₩₽₺])\s*")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_CLOCK = re.compile(
    r"(\d\d?)(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?|\.(\d\d)\.(\d\d))\s*(?:([ap])\.?m\.?)?",
    re.IGNORECASE,
)
_SPACING = " '\u2019\u00a0\u202f\u2009"


def _grammar(decimal: str, thousands: str) -> tuple[re.Pattern[str], dict[int, int | None]]:
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if thousands == "," else ""
    whole = rf"\d+|[1-9]\d{{0,2}}([{thousands}{_SPACING}]\d{{3}})+{indian}"
    pattern = rf"[+-]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    return re.compile(pattern, re.ASCII), str.maketrans(decimal, ".", thousands + _SPACING)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def unit_of(text: str) -> str:
    """The currency or percent sign that goes with a number."""
    found = _UNIT.search(text)
    return found[1] if found else ""


def read_number(text: str, decimal: str) -> float | None:
    pattern, plain = _GRAMMARS[decimal]
    if pattern.fullmatch(text):
        return float(text.translate(plain))
    bare = _UNIT.sub("", text, count=1)
    if not bare.isascii():  # full-width digits, and the typographer's minus
        bare = "".join(map(_narrow, bare)).replace("\u2212", "-")
    if bare.startswith("(") and bare.endswith(")"):  # an accountant's minus
        bare = f"-{bare[1:-1]}"
    elif bare.endswith("-"):
        bare = f"-{bare[:-1]}"
    if pattern.fullmatch(bare):
        return float(bare.translate(plain))
    return float(bare) if _INFINITY.fullmatch(bare) else None


def _narrow(letter: str) -> str:
    is_wide = unicodedata.east_asian_width(letter) == "F"
    return unicodedata.normalize("NFKC", letter) if is_wide else letter


def is_number(text: str) -> bool:
    return read_number(text, ".") is not None or read_number(text, ",") is not None


def read_clock(text: str) -> float | None:
    """A time of day, in hours since midnight."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hours, minutes = int(found[1]), int(found[2] or found[4])
    seconds = float((found[3] or found[5] or "0").replace(",", "."))
    if found[6] and hours <= 12:
        hours = hours % 12 + (12 if found[6].lower() == "p" else 0)
    return hours + minutes / 60 + seconds / 3600 if hours <= 24 and minutes < 60 else None


def decimal_shown_by(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can be read in only one way."""
    for text in texts:
        if "." in text or "," in text:
            point, comma = read_number(text, "."), read_number(text, ",")
            if (point is None) != (comma is None):
                return "." if comma is None else ","
    return None


def parse_numbers(texts: list[str], decimal: str | None, clock: bool = False) -> np.ndarray:
    """Each text is read by itself. `decimal` settles those that go both ways, such as 1,234."""
    usual, other = (",", ".") if decimal == "," else (".", ",")
    numbers = np.empty(len(texts))
    for position, text in enumerate(texts):
        number = read_number(text, usual)
        if number is None:
            lower = text.lower()
            number = math.nan if lower in MISSING_MARKERS else BOOLEANS.get(lower)
        elif decimal is None and "," in text and read_number(text, other) is not None:
            raise ambiguous_number(text)
        if number is None:
            number = read_clock(text) if clock else None
            number = read_number(text, other) if number is None else number
        if number is None:
            raise BadValueError(text, "is not a time of day" if clock else "is not a number")
        numbers[position] = number
    return numbers


def require_one_decimal_mark(texts: list[str], decimal: str | None) -> None:
    """In a file, 12,5 beside 1,234.5 is a slip, or makes every 1,234 doubtful."""
    other = "." if decimal == "," else ","
    for text in texts if decimal else ():
        if other in text and read_number(text, str(decimal)) is None and is_number(text):
            raise BadValueError(text, f"is not a number with the decimal mark {decimal!r}")


def ambiguous_number(text: str) -> BadValueError:
    readings = " or ".join(f"{read_number(text, mark):g}" for mark in ".,")
    return BadValueError(text, f"could be {readings}", "decimal")
