"""Text with one row a line: CSV, TSV and their like."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from valflow.config.datasets import ReadSettings
from valflow.data.read.files import File, is_utf8
from valflow.data.read.header import HEAD_ROWS, Expected, Layout, SourceRow, columns_of, find_layout
from valflow.data.read.table import Table, make_table, text_array
from valflow.data.typing.plain import holds
from valflow.errors import InputError
from valflow.runtime.cells import folded
from valflow.runtime.numerals import decimal_shown_by

SEPARATORS = "\t;|,"  # in the order preferred, where a line holds several
_NAMED_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " ", "whitespace": " ", "\\s+": " "}
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?")
_GAPS = ["", "NA", "NaN", "nan", "null", "NULL", "?"]


class QuotingError(InputError):
    """A quote that is never closed, or stands within a cell."""


@dataclass(frozen=True)
class Text:
    """A decoded text file, and how its cells are separated."""

    file: File
    read: ReadSettings
    separator: str
    quoted: bool = True

    def rows(self) -> Iterator[SourceRow]:
        skip = self.read.skip or 0
        padding = re.compile(rf'(?<=[^"\s]") +(?=[{re.escape(self.separator)}\r\n]|$)')
        with self.file.open_text(self.read.encoding) as file:
            lines: Iterator[str] = islice(file, skip, None)
            if self.separator == " ":
                lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
            else:
                lines = (padding.sub("", line) if '" ' in line else line for line in lines)
            reader = csv.reader(
                (line for line in lines if line != "\x1a"),  # the end of a file, under DOS
                delimiter=self.separator,
                skipinitialspace=True,
                strict=True,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            )
            line = skip + 1
            try:
                for cells in reader:
                    yield SourceRow(line, cells)
                    line = skip + reader.line_num + 1
            except csv.Error as error:
                raise QuotingError(
                    f"{self.file.name}, line {line}, has a quote that is not closed where its "
                    f'field ends ({error}). Within quotes, write a quote as "". If the separator '
                    "was mistaken, set `read.sep`.",
                    "read",
                ) from None


def read_delimited(file: File, read: ReadSettings, expected: Expected) -> Table:
    with file.open_text(read.encoding) as opened:
        head = "".join(islice(opened, read.skip or 0, (read.skip or 0) + HEAD_ROWS))
    if "\0" in head:
        raise file.undecodable(read.encoding)
    if head.lstrip()[:14].lower().startswith(("<!doctype html", "<html", "<?xml")):
        raise InputError(f"{file.name} is a web page or XML, not a table of data.", "path")
    text = Text(file, read, _given_separator(read) or _find_separator(head, expected))
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        return _read(text, head, expected)
    except QuotingError:
        if text.separator != "\t":
            raise
        return _read(replace(text, quoted=False), head, expected)  # TSV proper has no quoting
    finally:
        csv.field_size_limit(usual_limit)


def _read(text: Text, head: str, expected: Expected) -> Table:
    source = text.file.name
    with closing(text.rows()) as rows:  # type: ignore[type-var]
        first = list(islice(rows, HEAD_ROWS))
    layout = find_layout(source, first, expected, skipped=text.read.skip is not None)
    columns = None
    if len(first) == HEAD_ROWS and _suits_arrow(text, head, layout):
        columns = _read_with_arrow(text, layout, first, expected.as_written)
    if columns is None:
        columns = columns_of(source, _without_last_blanks(text.rows()), layout)

    def place(position: int) -> str:
        try:
            row = next(islice(filter(layout.is_row, text.rows()), position, None))
        except (QuotingError, StopIteration):
            return f"{source}, row {position + 1}"
        return f"{source}, line {row.line}"

    details = {"separator": text.separator, "findings": layout.findings}
    return make_table(source, layout.header, columns, place, **details)


def _without_last_blanks(rows: Iterator[SourceRow]) -> Iterator[SourceRow]:
    blanks: list[SourceRow] = []
    for row in rows:
        if row.cells:
            yield from blanks
            blanks.clear()
            yield row
        else:
            blanks.append(row)


def _given_separator(read: ReadSettings) -> str | None:
    if read.sep is None:
        return None
    separator = _NAMED_SEPARATORS.get(read.sep.lower(), read.sep.strip(" ") or " ")
    if len(separator) != 1 or separator in '"\r\n':
        message = f'`read.sep` is {read.sep!r}. Give one character, such as ";", or tab or space.'
        raise InputError(message, "read", "sep")
    return separator


def _find_separator(head: str, expected: Expected) -> str:
    lines = [line for line in re.split(r"[\r\n]+", _QUOTED.sub("q", head)) if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if not lines or (len(expected.names) == 1 and _is_lone_name(lines, expected)):
        return "\t"  # a single column, whose values may hold commas and spaces
    common = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) >= len(lines)]
    if not common:
        spaced = sum(" " in line.strip() for line in lines)
        return " " if " " in lines[0].strip() and 2 * spaced > len(lines) else ","
    names = set(map(folded, expected.names))
    common = [mark for mark in common if _sets_apart(mark, lines[0], names)] or common
    counts = [max(map(line.count, common)) for line in lines]
    enough = max(1, median(counts) / 2)  # a title has fewer
    header = next(line for line, count in zip(lines, counts, strict=True) if count >= enough)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    return sniffer.sniff(header.replace("'", "").replace('"', ""), "".join(common)).delimiter


def _sets_apart(separator: str, line: str, names: set[str]) -> bool:
    return separator in line and not names.isdisjoint(map(folded, line.split(separator)))


def _is_lone_name(lines: list[str], expected: Expected) -> bool:
    (name,) = map(folded, expected.names)
    return folded(lines[0]) == name and not any(name in folded(line) for line in lines[1:5])


def _suits_arrow(text: Text, head: str, layout: Layout) -> bool:
    """Arrow's reader is many times faster, but knows nothing of padding around quotes."""
    separator = text.separator
    padded = r"  |\t|^ | \r?$" if separator == " " else rf'(^|{re.escape(separator)}) +"'
    irregular = " " in head and re.search(padded, head, re.MULTILINE)
    broken_header = any("\n" in name or "\r" in name for name in layout.header)
    return len(layout.header) > 1 and separator.isascii() and not (irregular or broken_header)


def _read_with_arrow(
    text: Text, layout: Layout, first: list[SourceRow], as_written: Collection[str]
) -> list[Any] | None:
    """None where the file is irregular, for the slower reader to take or to explain."""
    width, stay_text = len(layout.header), set(map(folded, as_written))
    sample = [row.cells for row in first if layout.is_row(row) and len(row.cells) == width]
    types = {str(position): pa.large_string() for position in range(width)}
    # Decimals take most of a file's bytes, and their text is of no use.
    decimals = {
        str(position): pa.float64()
        for position, cells in enumerate(zip(*sample[:20], strict=True))
        if folded(layout.header[position]) not in stay_text and _are_decimals(cells)
    }
    for column_types in [types | decimals, types] if decimals else [types]:
        try:
            columns = _arrow_table(text, layout, column_types).columns
        except pa.ArrowInvalid:
            continue
        for position, column in enumerate(columns):
            if column.type == pa.float64():
                columns[position] = column.to_numpy()
            elif holds(column, "\n") or holds(column, "\r"):
                return None  # it may be a quote left open, which Arrow lets swallow rows
            else:
                columns[position] = text_array(_with_gaps(column))
        return columns
    return None


def _are_decimals(cells: tuple[str, ...]) -> bool:
    filled = [cell for cell in cells if cell not in _GAPS]
    return all(map(_NUMBER.fullmatch, filled)) and decimal_shown_by(filled) == "."


def _with_gaps(column: pa.ChunkedArray) -> pa.ChunkedArray:
    empty = pc.invert(pc.binary_length(column).cast(pa.bool_()))
    return pc.if_else(empty, None, column) if pc.any(empty).as_py() else column


def _arrow_table(text: Text, layout: Layout, types: dict[str, pa.DataType]) -> pa.Table:
    encoding = text.read.encoding
    with text.file.open() as stream:
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                column_names=list(types),
                skip_rows=max(layout.lines_above, text.read.skip or 0),
                encoding="utf8" if is_utf8(encoding) else encoding,
                block_size=max(1 << 22, 4096 * len(types)),
                use_threads=True,
            ),
            arrow_csv.ParseOptions(
                delimiter=text.separator, quote_char='"' if text.quoted else False
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=_GAPS),
        )
