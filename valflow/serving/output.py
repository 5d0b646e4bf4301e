"""Writes predictions as CSV or Parquet. A file appears whole or not at all."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from valflow.errors import InputError, ValflowError
from valflow.report.spreadsheets import without_formulas

BATCH_ROWS = 100_000


def check_output(output: Path, data: Path) -> None:
    """Refuses, before any work, a place that cannot or must not be written."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as {output / 'predicted.csv'}.")
    if not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: there is no folder {output.parent}. Create it.")
    is_input = output.is_file() and data.is_file() and output.samefile(data)
    if is_input or (data.is_dir() and data.resolve() in output.resolve().parents):
        raise InputError(f"Writing {output} would change the input, {data}. Choose another place.")


def write_table(table: pd.DataFrame, output: Path | None) -> None:
    if output is None:
        for text in _csv(table):
            sys.stdout.write(text)
        return
    try:
        with _replacing(output) as path:
            if output.suffix.lower() in (".parquet", ".pq"):
                table.to_parquet(path, index=False)
            else:
                with pa.output_stream(path) as file:  # compressed, if the name ends in .gz
                    for text in _csv(table):
                        file.write(text.encode())
    except OSError as error:
        raise ValflowError(f"Cannot write {output}: {error.strerror or error}") from None


@contextmanager
def _replacing(output: Path) -> Iterator[Path]:
    if output.exists() and not output.is_file():  # a pipe or a device
        yield output
        return
    output = output.resolve()
    partial = output.with_name(f".{uuid.uuid4().hex}{output.suffix}")
    try:
        partial.touch(output.stat().st_mode if output.exists() else 0o666)
        yield partial
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def _csv(table: pd.DataFrame) -> Iterator[str]:
    """pandas takes ten times as long over floats, and Arrow's own writer quotes every word."""
    yield ",".join(_cells(pd.Series(table.columns, dtype="str")).to_pylist()) + "\n"
    for start in range(0, len(table), BATCH_ROWS):
        batch = table.iloc[start : start + BATCH_ROWS]
        cells = [_cells(column) for _, column in batch.items()]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        # A reader would skip an empty line, and so lose a row.
        yield "".join((line or '""') + "\n" for line in lines.to_pylist())


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column).cast(pa.string())  # the shortest text that reads back the same
    text = without_formulas(pa.array(column.astype("str")))
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)
