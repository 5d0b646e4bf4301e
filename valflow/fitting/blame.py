"""Tells a candidate's failure from a fault in valflow's own code, and names its cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb
from typing import Any

import pandas as pd

from valflow.errors import FitError
from valflow.estimators import adapter_for
from valflow.support.phrases import quoted
from valflow.support.tracebacks import describe

_OWN_TRANSFORMERS = ("valflow.runtime.transformers", "valflow.runtime.encoders")
# As scikit-learn, NumPy and the boosters put it.
_NEEDS_NUMBERS = re.compile(r"convert .*to float|must be int, float|could not be promoted")


@contextmanager
def candidates_code() -> Iterator[None]:
    """Surrounds a call to an estimator or a step: what it raises becomes a FitError."""
    try:
        yield
    except FitError:
        raise
    except (Exception, SystemExit) as error:
        frames = walk_tb(error.__traceback__)
        is_ours = any(frame.f_globals.get("__name__") in _OWN_TRANSFORMERS for frame, _ in frames)
        if is_ours and isinstance(error, Exception):
            raise
        raise FitError(describe(error)) from error


@contextmanager
def naming_raw_columns(estimator: Any, X: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own class
        if not isinstance(X, pd.DataFrame) or not _NEEDS_NUMBERS.search(str(error)):
            raise
        taken = ["number", "bool", *(["category"] if adapter_for(estimator).takes_eval_set else [])]
        raw = list(X.select_dtypes(exclude=taken))
        if not raw:
            raise
        raise FitError(
            f"{type(estimator).__name__} needs numbers, but nothing encodes {quoted(raw, 3)}. "
            "Use `preprocess: auto`, give each type of column its steps, or leave the columns out."
        ) from error
