"""Config values as they are shown and stored."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from valflow.config.environment import Expanded


def as_written(value: Any) -> Any:
    """A JSON value, with `${NAME}` unexpanded and live objects named."""
    if isinstance(value, Expanded):
        return value.written
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = [name for name in fields if name in value.model_fields_set]
        return {fields[name].alias or name: as_written(getattr(value, name)) for name in given}
    if isinstance(value, Mapping):
        return {str(name): as_written(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_written(item) for item in value]
    if hasattr(value, "tolist") and not isinstance(value, type):  # NumPy's arrays and scalars
        return as_written(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, PurePath):
        return str(value)
    if name := getattr(value, "__qualname__", None):
        return f"{getattr(value, '__module__', '')}.{name}"
    return " ".join(repr(value).split())
