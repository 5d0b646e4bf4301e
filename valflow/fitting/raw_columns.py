"""Names the columns at fault when an estimator is handed words where it needs numbers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from valflow.errors import FitError
from valflow.estimators import booster_of

# As scikit-learn, NumPy and the boosters put it.
_NEEDS_NUMBERS = re.compile(r"convert .*to float|must be int, float|could not be promoted")


@contextmanager
def naming_raw_columns(estimator: Any, X: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own class
        if not isinstance(X, pd.DataFrame) or not _NEEDS_NUMBERS.search(str(error)):
            raise
        taken = ["number", "bool", *(["category"] if booster_of(estimator) else [])]
        raw = list(X.select_dtypes(exclude=taken))
        if not raw:
            raise
        listed = ", ".join(map(repr, raw[:3])) + (f" and {len(raw) - 3} more" if raw[3:] else "")
        raise FitError(
            f"{type(estimator).__name__} needs numbers, but nothing encodes {listed}. Use "
            "`preprocess: auto`, give each type of column its steps, or leave the columns out."
        ) from error
