"""What all settings share: no unknown keys, no changes once read, forgiving scalars."""

import re
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from valflow.errors import nearest

T = TypeVar("T")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_PART_OF_DURATION = re.compile(
    r"(\d+(?:\.\d+)?) *(seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|[smhd])(?![a-z])"
)


class UnknownKeyError(ValueError):
    """A key that its section does not have."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """A part of a config: frozen, and closed to unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,  # a column may be named 2024
        use_attribute_docstrings=True,
        defer_build=True,
    )

    other_keys: ClassVar[str] = ""  # where an unknown key may belong

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        """The mapping that a bare value stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if isinstance(value, cls):
            return value
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(value, dict):
            if isinstance(expanded := cls.shorthand(value), dict):
                return expanded
            raise ValueError(
                f"Expected keys and values, as in `{valid[0]}: ...`, but got {value!r:.60}. "
                f"The keys are {', '.join(valid)}."
            )
        for key in value:
            if key not in valid:
                hint = f"{nearest(key, valid)} {cls.other_keys}".strip()
                raise UnknownKeyError(key, f"Unknown key {key!r}. {hint}")
        # A key left empty, as when its lines are commented out, takes its default.
        return {key: item for key, item in value.items() if item is not None}


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _seconds(value: Any) -> Any:
    if not isinstance(value, str) or not re.search(r"[a-z]\s*$", value := value.lower()):
        return value
    parts = _PART_OF_DURATION.findall(value)
    if not parts or _PART_OF_DURATION.sub("", value).strip():
        raise ValueError("Give a time in seconds, or as in `90s`, `10m` or `1h30m`.")
    return sum(float(amount) * _SECONDS_IN[unit[0]] for amount, unit in parts)


OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
Word = Annotated[T, BeforeValidator(_lower_case)]
Scalar = bool | int | float | str
Count = Annotated[int, Field(ge=1)]
Duration = Annotated[
    float, Field(gt=0), BeforeValidator(_seconds), WithJsonSchema({"type": ["number", "string"]})
]


class Bounds(Section):
    """The lowest and highest value that a metric may have."""

    min: float | None = None
    """The lowest value allowed."""
    max: float | None = None
    """The highest value allowed."""

    @model_validator(mode="after")
    def _has_a_bound(self) -> "Bounds":
        if self.min is None and self.max is None:
            raise ValueError("Give `min`, `max` or both.")
        return self

    def admits(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)
