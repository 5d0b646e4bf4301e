"""Tells a store that is away for now from one that refuses, and puts either into words."""

import re
import sqlite3
from collections.abc import Iterator

import requests
import sqlalchemy.exc

from valflow.errors import ValflowError
from valflow.support.secrets import redact

_FULL = re.compile(r"No space left|disk is full|not enough space|quota exceeded", re.IGNORECASE)
_NETWORK = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.RetryError,  # a 429 or a 5xx
    requests.exceptions.ChunkedEncodingError,
    ConnectionError,
    TimeoutError,
)


class Stopped(Exception):
    """The study was interrupted in the middle of a write."""


def is_outage(error: BaseException) -> bool:
    if isinstance(error, ValflowError) or _is_full(error):
        return False
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, sqlite3.Error):
            return "locked" in str(cause)
    dropped = (sqlalchemy.exc.OperationalError, sqlalchemy.exc.InterfaceError)
    return any(isinstance(cause, _NETWORK + dropped) or _is_busy(cause) for cause in causes)


def reason_for(error: BaseException) -> str:
    """The innermost cause, which is the one that says what happened. A bare key does not."""
    *_, cause = error, *(each for each in _causes(error) if not isinstance(each, KeyError))
    first_line = redact(str(cause).strip().partition("\n")[0])[:1000]
    return first_line or type(cause).__name__


def explain(error: BaseException) -> str:
    """A message for the user, with `{uri}` where the store's address goes."""
    if isinstance(error, ValflowError):
        return str(error)
    reason = reason_for(error).rstrip(".")
    if _is_full(error):
        return f"The disk is full ({reason}). Free some space for the store at {{uri}}."
    if is_outage(error):
        return (
            f"Cannot reach the tracking store at {{uri}}: {reason}. "
            "Start it, or correct tracking.uri or MLFLOW_TRACKING_URI. If it is slow to start, "
            "set VALFLOW_STORE_START to the seconds to wait."
        )
    if isinstance(error, ImportError):
        return f"The tracking store at {{uri}} needs a package that is not installed: {reason}."
    return f"The tracking store at {{uri}} cannot be used: {reason}."


def _is_full(error: BaseException) -> bool:
    return any(_FULL.search(str(cause)) for cause in _causes(error))


def _is_busy(error: BaseException) -> bool:
    response = error.response if isinstance(error, requests.HTTPError) else None
    if response is not None:
        return response.status_code in (408, 429, 500, 502, 503, 504)
    return getattr(error, "error_code", None) in (
        "TEMPORARILY_UNAVAILABLE",
        "REQUEST_LIMIT_EXCEEDED",
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
