"""Lists, counts, figures and keys as users read them, and notices on stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def listed(items: Iterable[str], most: int = 5) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = list(items)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(values: Iterable[object], most: int = 8) -> str:
    """A list of users' names or values, each as Python writes it."""
    return listed(map(repr, values), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float | None) -> str:
    """A number to four digits, or all its whole digits."""
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def notify(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def flattened(nested: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of nested mappings, under its dotted key."""
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def one_line(value: Any) -> str:
    """A config's value in the manner of YAML, for reading only."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(one_line, value)) + "]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
