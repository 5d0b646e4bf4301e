"""Weka's and OpenML's ARFF. SciPy's reader takes no strings, sparse rows or non-ASCII values."""

import re
from typing import Any

import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.read.files import File
from valflow.data.read.header import Expected, Layout, SourceRow, columns_of
from valflow.data.read.table import Table, make_table, text_array
from valflow.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf" *((?:\d+ +)?(?:{_QUOTED})|[^,\t]*?) *(?:\s*,\s*|\t\s*)")
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=\S)%)*")  # 50% is a value
_WEIGHT = re.compile(r"[\s,]+\{\s*([-+.\deE]+)\s*\}$")
WEIGHT = "instance weight"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def read_arff(file: File, read: ReadSettings, expected: Expected) -> Table:
    names: list[str] = []
    nominal: list[bool] = []
    omitted: list[str] = []  # what a sparse row means by leaving a column out
    rows: list[SourceRow] = []
    weights: list[Any] = []
    in_data = False
    with file.open_text(read.encoding) as lines:
        for number, line in enumerate(map(str.strip, lines), start=1):
            if "%" in line and (kept := _UNCOMMENTED.match(line)):
                line = kept[0].rstrip()
            if not line:
                continue
            if in_data:
                weight = _WEIGHT.search(line) if line.endswith("}") else None
                weights.append(weight and weight[1])
                line = line[: weight.start()] if weight else line
                rows.append(SourceRow(number, _cells(line, omitted, f"{file.name}, line {number}")))
            elif found := _ATTRIBUTE.fullmatch(line):
                names.append(_unquoted(found[1]))
                nominal.append(found[2].startswith("{"))
                omitted.append(_unquoted(_split(found[2].strip("{}"))[0]) if nominal[-1] else "0")
            else:
                in_data = line.lower().startswith("@data")
    if not (in_data and names):
        raise InputError(f"{file.name} is not ARFF: it lacks @attribute or @data lines.", "path")
    texts = columns_of(file.name, rows, Layout(names, 0))
    columns = [
        pd.Categorical(column) if is_nominal else column
        for column, is_nominal in zip(texts, nominal, strict=True)
    ]
    if is_weighted := any(weights):
        names.append(WEIGHT)
        columns.append(text_array([each or "1" for each in weights]))

    def place(row: int) -> str:
        return f"{file.name}, line {rows[row].line}"

    return make_table(file.name, names, columns, place, weight=WEIGHT if is_weighted else None)


def _cells(line: str, omitted: list[str], place: str) -> list[str]:
    if not line.startswith("{"):
        return [_unquoted(value) for value in _split(line)]
    cells = list(omitted)
    for entry in filter(None, _split(line.strip("{}").replace("\t", " "))):
        try:
            position, value = entry.split(maxsplit=1)
            cells[int(position)] = _unquoted(value)
        except (ValueError, IndexError):
            message = f"{place}: {entry!r} is not a column's number and a value."
            raise InputError(message, "path") from None
    return cells


def _split(line: str) -> list[str]:
    if "'" in line or '"' in line or "\t" in line:
        return _VALUE.findall(f"{line},")
    return [value.strip() for value in line.split(",")]


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])
    return "" if value == "?" else value
