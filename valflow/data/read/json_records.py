"""JSON Lines, or one JSON list of objects."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.read.files import File
from valflow.data.read.header import Expected
from valflow.data.read.table import Table, make_table, text_array
from valflow.errors import InputError
from valflow.runtime.cells import as_text
from valflow.support.phrases import flattened


def read_records(file: File, read: ReadSettings, expected: Expected) -> Table:
    columns: dict[str, list[Any]] = {}
    places: list[str] = []
    for place, record in _records(file, read):
        if not isinstance(record, dict):
            message = f'{file.name}, {place}, is not a JSON object such as {{"age": 31}}.'
            raise InputError(message, "path")
        for name, value in flattened(record):
            column = columns.setdefault(name, [])
            if len(column) != len(places):
                column[len(places) :] = [None] * (len(places) - len(column))
            column.append(value)
        places.append(place)
    if not columns:
        raise InputError(f"{file.name} is empty.", "path")
    arrays = [_array(cells + [None] * (len(places) - len(cells))) for cells in columns.values()]
    return make_table(file.name, list(columns), arrays, lambda row: f"{file.name}, {places[row]}")


def _records(file: File, read: ReadSettings) -> Iterator[tuple[str, Any]]:
    number = 0
    with file.open_text(read.encoding) as lines:
        try:
            for number, line in enumerate(lines, start=1):
                if number <= (read.skip or 0) or not line.strip():
                    continue
                if line.lstrip().startswith("["):
                    for count, record in enumerate(json.loads(line + lines.read()), start=1):
                        yield f"record {count}", record
                else:
                    yield f"line {number}", json.loads(line.strip())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file.name}, line {number + error.lineno - 1}, is not valid JSON: {error.msg}. "
                "Write one object on each line.",
                "path",
            ) from None


def _array(cells: list[Any]) -> Any:
    kinds = set(map(type, cells)) - {type(None)}
    if float in kinds and kinds <= {int, float}:
        return pd.array(cells, dtype="float64")
    return text_array([as_text(cell) for cell in cells])
