"""Validates plain values into settings, with errors in a user's words."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError

from valflow.config.base import Section, UnknownKeyError
from valflow.config.display import as_written
from valflow.errors import InputError, Key, nearest

S = TypeVar("S", bound=Section)

_EXPECTED = {
    "dict_type": "names with their settings (`name: ...`, with a space after the colon)",
    "list_type": "a list, such as [a, b]",
    "string_type": "text (put it in quotes)",
    "too_short": "at least one entry",
}


def validated(section: type[S], values: Any, *key: str | int) -> S:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # Of a union's attempts, the one that got furthest is what the user meant.
        problems = [_problem(details, values) for details in error.errors()]
        first = problems[0][1]
        message, where = max(
            (problem for problem in problems if problem[1][: len(first)] == first),
            key=lambda problem: len(problem[1]),
        )
        raise InputError(message, *key, *where) from None


def _problem(details: Any, values: Any) -> tuple[str, Key]:
    key = _existing_part(details["loc"], values)
    kind, context = details["type"], details.get("ctx", {})
    received = repr(as_written(details["input"]))[:80]
    if isinstance(cause := context.get("error"), UnknownKeyError):
        return str(cause), (*key, str(cause.key))
    if kind == "value_error":
        return str(cause), key
    if kind == "missing":
        return f"The key `{details['loc'][-1]}` is missing.", key
    if kind == "literal_error":
        valid = re.findall(r"'([^']*)'", context["expected"])
        return f"{received} is not valid here. {nearest(details['input'], valid)}", key
    if kind.startswith("int_") and details["loc"][-1] == "int":  # the first of `int | float`
        return f"Expected a number, but got {received}.", key
    expected = _EXPECTED.get(kind) or re.sub(r"^\w+ should (be|have) ", "", details["msg"])
    return f"Expected {expected}, but got {received}.", key


def _existing_part(location: tuple[Any, ...], values: Any) -> Key:
    """The location without pydantic's own labels for unions and validators."""
    key: list[str | int] = []
    for part in location:
        if isinstance(values, dict) and part in values:
            key.append(str(part))
        elif isinstance(values, list) and isinstance(part, int) and part < len(values):
            key.append(part)
        else:
            continue
        values = values[part]
    return tuple(key)
