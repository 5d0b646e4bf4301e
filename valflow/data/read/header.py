"""Finds the header among the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from valflow.data.read.table import text_array
from valflow.errors import InputError
from valflow.results.study import Finding
from valflow.runtime.cells import folded
from valflow.runtime.numerals import is_number
from valflow.support.phrases import quoted

HEAD_ROWS = 100
CELLS_AT_ONCE = 500_000


class SourceRow(NamedTuple):
    """One of the first rows of a text file or a sheet."""

    line: int  # its first, counted from 1
    cells: list[str]


@dataclass(frozen=True)
class Expected:
    """What the caller knows about a file."""

    names: Collection[str] = ()  # some of the columns, by which the header is known
    as_written: Collection[str] = ()  # columns that stay text, even if they hold numbers
    # Ways to name the columns of a file with no header. The one that fits its width is taken.
    headers: list[list[str]] = field(default_factory=list)
    header_optional: bool = False  # with `headers`: the file may bring a header of its own


@dataclass(frozen=True)
class Layout:
    """Where a table's header and data start."""

    header: list[str]
    lines_above: int  # the data starts after this line
    findings: list[Finding] = field(default_factory=list)

    def is_row(self, row: SourceRow) -> bool:
        """A line with nothing on it is no row, unless the table has a single column."""
        blank = len(row.cells) < max(2, len(self.header)) and not _filled(row)
        return row.line > self.lines_above and not (blank and len(self.header) > 1)


def find_layout(source: str, head: list[SourceRow], expected: Expected, skipped: bool) -> Layout:
    """`skipped`: the user has said how many lines stand above the header, and they are gone."""
    rows = [row for row in head if _filled(row)]
    if not rows:
        raise InputError(f"{source} is empty.", "path")
    if expected.headers and (layout := _without_header(source, rows, expected)):
        return layout
    position = 0 if skipped else _header_position(rows, expected.names)
    header, body = rows[position], rows[position + 1 :]
    if not _holds_any(header, expected.names) and _is_data(header, body):
        raise InputError(
            f"{source}, line {header.line}, looks like data, not a header: {_shown(header)}. If "
            f"the file has no header, list its {len(header.cells)} column names in `read.columns`.",
            "read",
            "columns",
        )
    findings = []
    if position:
        message = f"Took line {header.line} for the header, and passed over the lines above it."
        cure = f"read: {{skip: {header.line - 1}}}"
        findings.append(Finding(code="title-lines", message=message, cure=cure, level="note"))
    names = _aligned(source, header, body)
    return Layout(names, header.line, findings)


def columns_of(source: str, rows: Iterable[SourceRow], layout: Layout) -> list[Any]:
    """The text columns under a header. A row of another width is refused."""
    width = len(layout.header)
    cells = (_fitted(source, row, width) for row in rows if layout.is_row(row))
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    for batch in _batches(cells, max(1, CELLS_AT_ONCE // width)):
        for chunk, column in zip(chunks, zip(*batch, strict=True), strict=True):
            chunk.append(pa.array([cell or None for cell in column], pa.large_string()))
    return [text_array(pa.chunked_array(chunk, pa.large_string())) for chunk in chunks]


def _batches(rows: Iterator[list[str]], size: int) -> Iterator[list[list[str]]]:
    while batch := list(islice(rows, size)):
        yield batch


def _fitted(source: str, row: SourceRow, width: int) -> list[str]:
    if len(row.cells) == width:
        return row.cells
    if not _filled(row):
        return [""] * width
    if _used_width(row) <= width < len(row.cells):
        return row.cells[:width]
    raise InputError(
        f"{source}, line {row.line}, has {len(row.cells)} fields where the table has {width}: "
        f"{_shown(row)}. Mend or delete that line; a value that holds the separator needs quotes. "
        "If the separator or the header was mistaken, set `read.sep` or `read.skip`.",
        "read",
    )


def _without_header(source: str, rows: list[SourceRow], expected: Expected) -> Layout | None:
    names = {folded(name) for name in expected.headers[0]}
    for row in rows[: 10 if expected.header_optional else 1]:
        cells = [folded(cell) for cell in row.cells if cell.strip()]
        shared = len(names.intersection(cells))
        if shared == len(names) or (expected.header_optional and 2 * shared > len(cells)):
            return None
    width = _usual_width(rows)
    for header in expected.headers:
        if len(header) == width:
            return Layout(header, 0)
    if max(map(_used_width, rows)) <= len(expected.headers[0]) <= width:
        return Layout(expected.headers[0], 0)
    if expected.header_optional and _holds_any(rows[0], expected.names):
        return None
    raise InputError(
        f"`read.columns` has {len(expected.headers[0])} names, but the rows of {source} have "
        f"{width} fields. Give one name for each; or set `read.sep`, if the fields are wrong.",
        "read",
        "columns",
    )


def _header_position(rows: list[SourceRow], names: Collection[str]) -> int:
    """A title or a note above the header fills fewer cells than the header does."""
    sizes = [_filled(row) for row in rows]
    usual = sorted(sizes)[len(sizes) // 2] if len(sizes) > 4 else max(sizes)
    width = _usual_width(rows)
    full = [position for position, size in enumerate(sizes) if 2 * size > usual]
    for position, row in enumerate(rows[:30]):
        if _holds_any(row, names) and all(_is_title(each, row, width) for each in rows[:position]):
            if 2 * sizes[position] > usual or not row.cells[0].strip():
                return position
            # A title may name the target too, but the header after it is fuller.
            later = (i for i in full if position < i < 30 and _holds_any(rows[i], names))
            return next(later, position)
    return full[0]


def _is_title(row: SourceRow, header: SourceRow, width: int) -> bool:
    other_width = len(row.cells) != len(header.cells) == width
    return other_width or _filled(row) < _filled(header) or row.cells[0].startswith("#")


def _aligned(source: str, header: SourceRow, body: list[SourceRow]) -> list[str]:
    """The header's names, one for each field of the rows."""
    names = header.cells
    width = _usual_width(body) if body else len(names)
    if names[0] == "#" and width == len(names) - 1 and names[-1].strip():
        return names[1:]  # as numpy.savetxt does it
    if _used_width(header) <= width <= len(names):
        return names[:width]
    if width < len(names):
        return names
    if not any(cell.strip() for row in body for cell in row.cells[len(names) :]):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 > 2 and _are_row_names([row.cells[0].strip() for row in body]):
        return ["", *names]  # as R's write.table does it
    raise InputError(
        f"{source}, line {header.line}, has {len(names)} names, but the rows under it have {width} "
        f"fields. Name all {width} in `read.columns` and set `read.skip: {header.line}`; or set "
        "`read.sep`, if the fields are wrong.",
        "read",
    )


def _are_row_names(cells: list[str]) -> bool:
    if all(cell.isdecimal() for cell in cells):
        return all(int(first) < int(second) for first, second in pairwise(cells))
    return len(set(cells)) == len(cells) and not any(map(is_number, cells))


def _is_data(header: SourceRow, body: list[SourceRow]) -> bool:
    """Whether the header has a number above every column of numbers."""
    above_numbers = []
    for position, name in enumerate(header.cells):
        below = [row.cells[position].strip() for row in body[:5] if position < len(row.cells)]
        if name.strip() and below and all(map(is_number, below)):
            if not is_number(name.strip()):
                return False
            above_numbers.append(name.strip())
    counted = [str(number) for number in range(len(above_numbers))]  # as pandas names columns
    return bool(above_numbers) and (len(counted) < 3 or above_numbers != counted)


def _holds_any(row: SourceRow, names: Collection[str]) -> bool:
    return not {folded(name) for name in names}.isdisjoint(map(folded, row.cells))


def _usual_width(rows: list[SourceRow]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _used_width(row: SourceRow) -> int:
    return max((i for i, cell in enumerate(row.cells, start=1) if cell.strip()), default=0)


def _filled(row: SourceRow) -> int:
    return sum(map(bool, map(str.strip, row.cells)))


def _shown(row: SourceRow) -> str:
    return quoted((cell[:30] for cell in row.cells), 4)
