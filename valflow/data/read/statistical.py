"""Stata, SPSS and SAS files."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.read.files import File
from valflow.data.read.frames import typed_table
from valflow.data.read.header import Expected
from valflow.data.read.table import Table
from valflow.errors import InputError

_OF_READSTAT = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}
SUFFIXES = tuple(_OF_READSTAT)


def read_stata(file: File, read: ReadSettings, expected: Expected) -> Table:
    with file.open() as stream:
        content = stream.read()
    return _labelled(
        file, lambda labels: pd.read_stata(io.BytesIO(content), convert_categoricals=labels)
    )


def read_spss_or_sas(file: File, read: ReadSettings, expected: Expected) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"To read {file.name}, run: pip install pyreadstat", "path") from None
    kind = _OF_READSTAT[file.suffix]

    def frame(labels: bool) -> pd.DataFrame:
        options: dict[str, object] = {"dates_as_pandas_datetime": True}
        options |= {"apply_value_formats": labels} if kind in ("sav", "por") else {}
        options |= {"encoding": read.encoding} if read.encoding and kind != "por" else {}
        return getattr(pyreadstat, f"read_{kind}")(str(copy), **options)[0]

    with tempfile.TemporaryDirectory() as folder, file.open() as stream:
        (copy := Path(folder, "data")).write_bytes(stream.read())
        return _labelled(file, frame)


def _labelled(file: File, frame: Callable[[bool], pd.DataFrame]) -> Table:
    """A column becomes its labels only if every value has one. An age may label just its 99."""
    try:
        numbers, labelled = frame(False), frame(True)
    except Exception as error:  # a damaged file raises nearly anything
        raise InputError(f"Cannot read {file.name}: {str(error).strip()}", "path") from None
    for name, column in labelled.select_dtypes("category").items():
        if all(isinstance(each, str) for each in column.dropna().unique()):
            numbers[name] = column.cat.remove_unused_categories()
    return typed_table(file.name, numbers)
