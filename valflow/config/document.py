"""Reads YAML into plain values, and remembers the line that each came from."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import yaml

from valflow import limits
from valflow.errors import InputError, Key

_TAG = "tag:yaml.org,2002:"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
# YAML 1.2: 1e-3 is a number, while yes, no, on and dates are text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": rf"[-+]?{_DIGITS}",
    "float": rf"[-+]?(?:\.[0-9]+|{_DIGITS}(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|[-+]?\.(?:inf|Inf|INF)"
    r"|\.(?:nan|NaN|NAN)",
    "merge": r"<<",
}
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "mapping values are not allowed": "Check the indentation, and quote text that holds ': '.",
    "expected ',' or": "Close every bracket, and quote text that holds ${NAME} or a comma.",
    "escape": "Write a path with backslashes in single quotes, or use forward slashes.",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _name, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})\\Z"), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value))  # 010 is ten, not eight


@dataclass(frozen=True)
class Place:
    """A file and a line in it."""

    label: str  # "study.yaml, line 4"
    folder: Path | None = None  # where a relative path written here starts


@dataclass
class Document:
    """A YAML file's values, with the line of each."""

    values: Any
    places: dict[Key, Place] = field(default_factory=dict)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(
            f"{path} is over {limits.CONFIG_BYTES:,} bytes, the limit for a config. "
            "If it is a data file, start with `valflow init`."
        )
    document = parse_document(content, str(path), path.resolve().parent)
    if not isinstance(document.values, dict):
        raise InputError(
            f"{path} is not a config: it needs the keys `datasets` and `models`. "
            "`valflow init DATA --target COLUMN` writes one."
        )
    return document


def parse_document(content: bytes | str, source: str, folder: Path | None = None) -> Document:
    try:
        loader = _Loader(content)
        root = loader.get_single_node()
        reader = _Reader(loader, source, folder)
        return Document(None if root is None else reader.value(root, ()), reader.places)
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error, source)) from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{source} is not UTF-8 text ({reason}). Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{source} is nested over {limits.CONFIG_DEPTH} levels deep.") from None


def _syntax_message(error: yaml.MarkedYAMLError, source: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = str(error.problem)
    hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "")
    if error.context and error.context_mark:
        problem = f"{error.context} from line {error.context_mark.line + 1}, {problem}"
    return f"{source}, line {line}: not valid YAML: {problem}. {hint}".strip()


class _Reader:
    def __init__(self, loader: _Loader, source: str, folder: Path | None) -> None:
        self.loader, self.source, self.folder = loader, source, folder
        self.places: dict[Key, Place] = {}
        self.count = 0

    def value(self, node: yaml.Node, key: Key) -> Any:
        self.count += 1
        if self.count > limits.CONFIG_VALUES:
            self.refuse(node, f"aliases expand to over {limits.CONFIG_VALUES:,} values, the limit.")
        if len(key) > limits.CONFIG_DEPTH:
            self.refuse(node, f"nested over {limits.CONFIG_DEPTH} levels deep, the limit.")
        if isinstance(node, yaml.ScalarNode):
            return self.scalar(node)
        if node.tag not in (_TAG + "map", _TAG + "seq"):
            self.refuse(node, f"the tag {node.tag} is not allowed.")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, key)
        for position, item in enumerate(node.value):
            self.places[(*key, position)] = self.place(item)
        return [self.value(item, (*key, position)) for position, item in enumerate(node.value)]

    def scalar(self, node: yaml.ScalarNode) -> Any:
        try:
            return self.loader.construct_object(node)
        except (ValueError, KeyError, AttributeError):
            self.refuse(node, f"{node.value[:40]!r} is not a valid {node.tag.removeprefix(_TAG)}.")

    def mapping(self, node: yaml.MappingNode, key: Key) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        for name_node, item in node.value:
            if name_node.tag == _TAG + "merge":
                others = self.value(item, (*key, "<<"))
                for other in others if isinstance(others, list) else [others]:
                    if not isinstance(other, dict):
                        self.refuse(item, "`<<` merges mappings only.")
                    merged = {**other, **merged}
                continue
            if not isinstance(name_node, yaml.ScalarNode):
                self.refuse(name_node, "a key must be plain text. Quote text that holds braces.")
            name = self.scalar(name_node)
            if name in own:
                first = self.places[(*key, str(next(each for each in own if each == name)))].label
                self.refuse(name_node, f"the key {name!r} is a duplicate ({first}). Keep one.")
            self.places[(*key, str(name))] = self.place(name_node)
            own[name] = self.value(item, (*key, str(name)))
        return {**merged, **own}

    def place(self, node: yaml.Node) -> Place:
        return Place(f"{self.source}, line {node.start_mark.line + 1}", self.folder)

    def refuse(self, node: yaml.Node, problem: str) -> NoReturn:
        raise InputError(f"{self.place(node).label}: {problem}")
