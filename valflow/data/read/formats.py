"""Reads a source of any format into a table."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from valflow.config.datasets import ReadSettings
from valflow.data.read.arff import read_arff
from valflow.data.read.delimited import read_delimited
from valflow.data.read.files import File, find_file, is_web_address
from valflow.data.read.frames import parquet_files_in, read_bundled, read_feather, read_parquet
from valflow.data.read.header import Expected
from valflow.data.read.json_records import read_records
from valflow.data.read.parts import find_parts, is_pattern
from valflow.data.read.stacking import stacked
from valflow.data.read.statistical import SUFFIXES, read_spss_or_sas, read_stata
from valflow.data.read.table import Table
from valflow.data.read.workbook import read_workbook
from valflow.errors import InputError
from valflow.support.secrets import redact

Reader = Callable[[File, ReadSettings, Expected], Table]

_READERS: dict[str, Reader] = {
    ".arff": read_arff,
    ".dta": read_stata,
    **dict.fromkeys(SUFFIXES, read_spss_or_sas),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), read_feather),
    **dict.fromkeys((".parquet", ".pq", ".parq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_records),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
}
# For a name that says nothing, such as a download link's.
_READERS_BY_START: dict[bytes, Reader] = {
    b"PAR1": read_parquet,
    b"ARROW1": read_feather,
    b"<stata_dta>": read_stata,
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
        if not _names_parts(source, base):
            return _read(find_file(source, base), read, expected)
        return _read_parts(source, find_parts(source, base), read, expected)
    except _DAMAGED as error:
        shown = redact(source).partition("?")[0]
        raise InputError(f"Cannot read {shown}: {error}", "path") from None


def _names_parts(source: str, base: Path) -> bool:
    if "://" in source:
        return not is_web_address(source)
    if (path := base / Path(source).expanduser()).is_dir():
        return not parquet_files_in(path)
    return is_pattern(source) and not path.exists()


def _read(file: File, read: ReadSettings, expected: Expected) -> Table:
    try:
        return _reader_of(file)(file, read, expected)
    except UnicodeError:
        raise file.undecodable(read.encoding) from None


def _read_parts(
    source: str, parts: list[tuple[File, dict[str, str]]], read: ReadSettings, expected: Expected
) -> Table:
    tables = [_read(file, read, expected) for file, _ in parts]
    for table, (_, values) in zip(tables, parts, strict=True):
        for name in (each for each in values if each not in table.frame):
            text = unquote(values[name])
            is_whole = table.typed and re.fullmatch(r"0|-?[1-9]\d{0,14}", text)
            table.frame[name] = int(text) if is_whole else text
    findings = [each for table in tables for each in table.findings]
    return replace(stacked(tables), source=redact(source), findings=findings[:1])


def _reader_of(file: File) -> Reader:
    if isinstance(file.content, Path) and file.content.is_dir():
        return read_parquet
    if file.suffix in _READERS:
        return _READERS[file.suffix]
    with file.open() as stream:
        start = stream.read(16)
    if start.startswith(b"SQLite format 3") or start[8:12] == b"DUCK":
        kind = "sqlite" if start.startswith(b"SQLite") else "duckdb"
        raise InputError(
            f"{file.name} is a database. In place of `path`, write `sql: {{uri: "
            f'"{kind}:///{file.name}", query: "select * from TABLE"}}`.',
            "path",
        )
    known = (reader for magic, reader in _READERS_BY_START.items() if start.startswith(magic))
    return next(known, read_delimited)
