"""Lays configs over one another: `extends` below, `--set` on top."""

from pathlib import Path
from typing import Any

from valflow import limits
from valflow.config.document import Document, Place, parse_document, read_document
from valflow.config.environment import expand_text
from valflow.config.splits import KEYS_OF_STRATEGY
from valflow.errors import InputError, Key

# The key that a bare value stands for, by the name of its section or of the one above.
_SHORT_FOR = {"test": "strategy", "validate": "strategy", "select": "metric"}


def with_bases(document: Document, folder: Path, seen: list[Path] | None = None) -> Document:
    """The document laid over everything that it extends."""
    seen = [] if seen is None else seen
    own = dict(document.values)
    bases = own.pop("extends", None) or []
    where = document.places.get(("extends",), Place("the config")).label
    merged = Document({})
    for base in bases if isinstance(bases, list) else [bases]:
        path = folder / Path(expand_text(str(base), {})).expanduser()
        if not path.is_file():
            raise InputError(f"{where}: extends: there is no file {base}, seen from {folder}.")
        seen.append(path)
        if len(seen) > limits.CONFIG_DEPTH:
            raise InputError(f"{where}: extends: {base} leads back to itself. Break the circle.")
        merged = overlay(merged, with_bases(read_document(path), path.parent, seen))
    return overlay(merged, Document(own, document.places))


def assignment(text: str, option: str = "--set") -> Document:
    """`a.b=value` as a document."""
    dotted, equals, written = text.partition("=")
    key = tuple(part.strip() for part in dotted.split("."))
    place = Place(f"{option} {dotted}")
    if not equals or not all(key):
        raise InputError(f"{place.label}: write it as {option} key=value.")
    is_bare = written.startswith(("%", "@", "|", ">", ",", "?", "*", "#")) or written == "\t"
    return nested(key, written if is_bare else parse_document(written, place.label).values, place)


def nested(key: tuple[str, ...], value: Any, place: Place) -> Document:
    for name in reversed(key):
        value = {name: value}
    return Document(value, {key: place})


def overlay(below: Document, above: Document) -> Document:
    return Document(_merge(below.values, above.values, ()), {**below.places, **above.places})


def _merge(below: Any, above: Any, key: Key) -> Any:
    if not isinstance(above, dict):
        return above
    if isinstance(below, str) and key:
        short_for = "estimator" if key[-2:-1] == ("models",) else _SHORT_FOR.get(str(key[-1]))
        below = {short_for: below} if short_for else below
    if not isinstance(below, dict):
        return above
    if "split" in key and isinstance(strategy := above.get("strategy"), str):
        kept = KEYS_OF_STRATEGY.get(strategy.lower(), ())
        below = {name: value for name, value in below.items() if name in kept}
    merged = dict(below)
    for name, value in above.items():
        if value is None and name in below and key[-1:] != ("params",):
            del merged[name]
        else:
            merged[name] = _merge(below.get(name), value, (*key, name))
    return merged
