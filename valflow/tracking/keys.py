"""Names that MLflow accepts as the key of a metric, param or tag."""

import re
from functools import lru_cache

from valflow.support.digests import short_digest

LONGEST_KEY = 250
OWN_PARAMS = frozenset({"candidate", "model", "estimator", "fold", "repeat", "split", "test_split"})

_ILLEGAL = re.compile(r"[^/\w.\- ]")  # a colon is illegal on Windows


@lru_cache(maxsize=8192)
def safe_key(text: str) -> str:
    """`text` itself where that is legal, else a legal likeness of it that ends in its digest."""
    is_plain_path = not text.startswith("..") and not {"", ".", ".."} & set(text.split("/"))
    if is_plain_path and len(text) <= LONGEST_KEY and not _ILLEGAL.search(text):
        return text
    digest = short_digest(text)[:10]
    likeness = _ILLEGAL.sub("_", text).replace("/", "_").lstrip(".")
    return f"{likeness[: LONGEST_KEY - len(digest) - 1]}-{digest}"


def param_key(name: str) -> str:
    """A hyperparameter's key: its name as written, unless valflow logs a param of that name."""
    return safe_key(f"hyperparameter.{name}" if name in OWN_PARAMS else name)
