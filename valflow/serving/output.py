"""Writes predictions as CSV or Parquet. A file appears whole or not at all."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from valflow.errors import InputError, ValflowError
from valflow.report.spreadsheets import csv_text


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
        for text in csv_text(table):
            sys.stdout.write(text)
        return
    try:
        with _replacing(output) as path:
            if output.suffix.lower() in (".parquet", ".pq"):
                table.to_parquet(path, index=False)
            else:
                with pa.output_stream(path) as file:  # compressed, if the name ends in .gz
                    for text in csv_text(table):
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
