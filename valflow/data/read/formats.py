"""Reads a source of any format into a table."""

import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from valflow.config.datasets import ReadSettings
from valflow.data.read.arff import read_arff
from valflow.data.read.delimited import read_delimited
from valflow.data.read.files import File, find_file
from valflow.data.read.frames import read_bundled, read_parquet
from valflow.data.read.header import Expected
from valflow.data.read.json_records import read_records
from valflow.data.read.table import Table
from valflow.data.read.workbook import read_workbook
from valflow.errors import InputError
from valflow.support.secrets import redact

Reader = Callable[[File, ReadSettings, Expected], Table]

_READERS: dict[str, Reader] = {
    ".arff": read_arff,
    **dict.fromkeys((".parquet", ".pq", ".parq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_records),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
}
# For a name that says nothing, such as a download link's.
_READERS_BY_START: dict[bytes, Reader] = {
    b"PAR1": read_parquet,
    b"PK\x03\x04": read_workbook,
    b'{"': read_records,
    b"@relation": read_arff,
    b"@RELATION": read_arff,
}
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def read_table(
    source: str, read: ReadSettings, base: Path, expected: Expected | None = None
) -> Table:
    """`Table.frame` holds the cells as written. `source` is relative to `base`."""
    if source.lower().startswith("sklearn:"):
        return read_bundled(source)
    expected = expected or Expected(headers=[read.columns] if read.columns else [])
    try:
        file = find_file(source, base)
        try:
            return _reader_of(file)(file, read, expected)
        except UnicodeError:
            raise file.undecodable(read.encoding) from None
    except _DAMAGED as error:
        shown = redact(source).partition("?")[0]
        raise InputError(f"Cannot read {shown}: {error}", "path") from None


def _reader_of(file: File) -> Reader:
    if isinstance(file.content, Path) and file.content.is_dir():
        return read_parquet
    if file.suffix in _READERS:
        return _READERS[file.suffix]
    with file.open() as stream:
        start = stream.read(16)
    known = (reader for magic, reader in _READERS_BY_START.items() if start.startswith(magic))
    return next(known, read_delimited)
