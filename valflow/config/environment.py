"""Expands `${NAME}`, and keeps what was written so that the value itself is never shown."""

import os
import re
from collections.abc import Iterator
from typing import Any

from valflow.errors import InputError, Key

_REFERENCE = re.compile(r"\$(\$?)\{(\w+)\}")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d+)?")


class Expanded:
    """A value that came from the environment."""

    written: str


class _Text(Expanded, str): ...


class _Whole(Expanded, int): ...


class _Real(Expanded, float): ...


def expand(value: Any, secrets: dict[str, str], key: Key = ()) -> Any:
    """A copy with every reference expanded. `secrets` collects each value with its reference."""
    if isinstance(value, dict):
        return {name: expand(item, secrets, (*key, str(name))) for name, item in value.items()}
    if isinstance(value, list):
        return [expand(item, secrets, (*key, position)) for position, item in enumerate(value)]
    if not isinstance(value, str) or not _REFERENCE.search(value):
        return value
    text = expand_text(value, secrets, key)
    number = _NUMBER.fullmatch(text)
    kind = _Text if not number or key[-1] == "path" else _Real if any(number.groups()) else _Whole
    expanded = kind(text)
    expanded.written = value
    return expanded


def expand_text(text: str, secrets: dict[str, str], key: Key = ()) -> str:
    def value_of(reference: re.Match[str]) -> str:
        escaped, name = reference.groups()
        if escaped:
            return reference[0][1:]
        if not os.environ.get(name):
            raise InputError(f"The environment variable {name} is not set, or is empty.", *key)
        secrets[os.environ[name]] = reference[0]
        return os.environ[name]

    return _REFERENCE.sub(value_of, text)


def expansions(value: Any, key: Key = ()) -> Iterator[tuple[Key, str]]:
    """Every expanded value within `value`, with its key."""
    if isinstance(value, Expanded):
        yield key, str(plain(value))
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from expansions(item, (*key, name))


def plain(value: Any) -> Any:
    """An expanded value as the built-in type that estimators expect."""
    kind = {_Text: str, _Whole: int, _Real: float}.get(type(value))
    return kind(value) if kind else value
