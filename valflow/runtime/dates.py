"""Dates in their usual spellings. One with a time zone is read as its clock shows, or in UTC."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .cells import MISSING_MARKERS, BadValueError

DATETIME = "datetime64[us]"

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:T|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_NAME = rf"(?P<month>{'|'.join(MONTH_NUMBERS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?")
_EITHER_ORDER = re.compile(
    rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_YEAR}{_TIME}", re.IGNORECASE
)
_ONE_ORDER = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<year>\d{{4}})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){_TIME}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ](?P<day>\d\d?){_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME}(?:[-/ ]|, )?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_NAME}[-/ ]+{_DAY}(?:[-/ ]|, ?){_YEAR}{_TIME}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])",
        r"(?P<year>(?:19|20)\d\d)[- ]?Q(?P<quarter>[1-4])",
        r"(?P<month>0?[1-9]|1[0-2])/(?P<year>(?:19|20)\d\d)",
    )
]
ZONE = r"(T\d{6}|:\d\d(?:\.\d+)?)(?:Z|[+-]\d\d(?::?\d\d)?)$"  # after an ISO time, the first group
_ZONE = re.compile(ZONE)
_DIGITS_ONLY = re.compile(r"\d{4}|\d{8}(T\d{6}Z?)?")
_SERIAL = re.compile(r"\d{5}(\.\d+)?")  # a spreadsheet's count of days


def looks_like_date(text: str) -> bool:
    if found := _EITHER_ORDER.fullmatch(text):
        low, high = sorted((int(found["day"]), int(found["month"])))
        version = found["mark"] == "." and len(text) < len("01.02.03")
        return 1 <= low <= 12 and high <= 31 and not version
    return any(pattern.fullmatch(text) for pattern in _ONE_ORDER)


def day_first_shown_by(texts: Iterable[str]) -> bool | None:
    """The order of the first date that can be read in only one way."""
    dotted = None
    for text in texts:
        if found := _EITHER_ORDER.fullmatch(text):
            if found["mark"] == "-" and len(found["year"]) == 2:
                continue  # 21-03-15 may as well start with its year
            if (int(found["day"]) > 12) != (int(found["month"]) > 12):
                return int(found["day"]) > 12
            dotted = dotted or found["mark"] == "." or None  # dots go with the day first
    return dotted


def parse_dates(
    texts: list[str], date_format: str | None, day_first: bool | None, in_utc: bool = False
) -> np.ndarray:
    """Each text is read by itself. `date_format` is tried first.

    Without `day_first`, a text must show its own order.
    """
    dates = np.full(len(texts), "NaT", dtype=DATETIME)
    if date_format:
        dates = with_format(texts, date_format, in_utc)
    unread = [i for i in np.flatnonzero(np.isnat(dates)) if texts[i].lower() not in MISSING_MARKERS]
    others = [texts[i] for i in unread]
    written = [_as_iso(text, day_first) for text in others]
    written = written if in_utc else [_ZONE.sub(r"\1", text) for text in written]
    dates[unread] = with_format(written, "ISO8601", in_utc=True)
    if (is_bad := np.isnat(dates[unread])).any():
        position = int(is_bad.argmax())
        order = "day first" if day_first else "month first"
        has_order = day_first is not None and _EITHER_ORDER.fullmatch(others[position])
        raise BadValueError(
            others[position], "is not a date" + (f" with the {order}" if has_order else "")
        )
    return dates


def with_format(texts: list[str], date_format: str, in_utc: bool = False) -> np.ndarray:
    """NaT for a text that does not fit."""
    if in_utc or not re.search("%[zZ]|ISO8601|mixed", date_format):
        parsed = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    else:  # one column cannot hold several zones
        alone = (pd.to_datetime(text, format=date_format, errors="coerce") for text in texts)
        parsed = pd.DatetimeIndex([each.tz_localize(None) for each in alone])
    return parsed.tz_localize(None).to_numpy(DATETIME, copy=True)


def _as_iso(text: str, day_first: bool | None) -> str:
    if _ISO.fullmatch(text) or _DIGITS_ONLY.fullmatch(text):
        return text
    if _SERIAL.fullmatch(text):
        return str(np.datetime64("1899-12-30") + np.timedelta64(round(float(text) * 86400), "s"))
    if found := _EITHER_ORDER.fullmatch(text):
        parts = found.groupdict()
        day_first = day_first_shown_by([text]) if day_first is None else day_first
        if day_first is None and int(parts["day"]) != int(parts["month"]):
            raise BadValueError(text, "could have the day or the month first", "date_format")
        if not day_first:
            parts["day"], parts["month"] = parts["month"], parts["day"]
    elif found := next(filter(None, (each.fullmatch(text) for each in _ONE_ORDER)), None):
        parts = found.groupdict()
    else:
        return ""
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as strptime does
    if "quarter" in parts:
        return f"{year}-{3 * int(parts['quarter']) - 2:02}-01"
    month = MONTH_NUMBERS.get(parts["month"].lower()) or int(parts["month"])
    return f"{year:04}-{month:02}-{int(parts.get('day', 1)):02}{_iso_time(parts)}"


def _iso_time(parts: dict[str, str]) -> str:
    if not parts.get("hour"):
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "p" else 0)
    second = (parts["second"] or "").replace(",", ".")
    zone = "Z" if (parts["zone"] or "").isalpha() else parts["zone"] or ""
    return f"T{hour:02}:{parts['minute']}{second}{zone}"
