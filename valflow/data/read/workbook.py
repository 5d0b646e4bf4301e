"""Excel and OpenDocument workbooks."""

import fnmatch
import io
import re
import zipfile
from typing import Any

import numpy as np

from valflow import limits
from valflow.config.datasets import ReadSettings
from valflow.data.read.files import File
from valflow.data.read.header import HEAD_ROWS, Expected, SourceRow, columns_of, find_layout
from valflow.data.read.table import Table, make_table
from valflow.errors import InputError, nearest
from valflow.runtime.cells import as_text, folded, matches
from valflow.support.phrases import quoted

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*><(?!/)')


def read_workbook(file: File, read: ReadSettings, expected: Expected) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    with file.open() as stream:
        content = io.BytesIO(stream.read())
    if zipfile.is_zipfile(content):
        _refuse_too_large(file, content)
    content.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        sheet = _choose_sheet(file.name, workbook, read.sheet, expected)
        cells = sheet.to_python(skip_empty_area=False) if sheet.height else []
    except CalamineError as error:
        raise InputError(f"{file.name} is not a readable workbook: {error}", "path") from None
    source = f"{file.name}, sheet {sheet.name!r}"
    rows = [SourceRow(line, list(map(as_text, row))) for line, row in enumerate(cells, start=1)]
    while rows and not any(rows[-1].cells):
        rows.pop()
    rows = rows[read.skip or 0 :]
    layout = find_layout(source, rows[:HEAD_ROWS], expected, skipped=read.skip is not None)
    lines = [row.line for row in rows if layout.is_row(row)]
    columns = columns_of(source, rows, layout)
    # Numbers stay numbers, so that 1.234 is never taken for 1234 beside text such as 2,5.
    for position, column in enumerate(zip(*(cells[line - 1] for line in lines), strict=True)):
        numbers = [cell for cell in column if cell != ""]
        if all(type(cell) in (int, float) for cell in numbers) and any(n % 1 for n in numbers):
            columns[position] = np.array([np.nan if cell == "" else cell for cell in column])
    return make_table(
        source,
        layout.header,
        columns,
        lambda position: f"{source}, line {lines[position]}",
        findings=layout.findings,
    )


def _refuse_too_large(file: File, content: io.BytesIO) -> None:
    """The reader would make room for every cell up to the last that holds anything."""
    with zipfile.ZipFile(content) as archive:
        file.require_room(sum(each.file_size for each in archive.infolist()))
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            cells = _FILLED_CELL.findall(archive.read(name))
            letters = max(
                {each for each, _ in cells}, key=lambda each: (len(each), each), default=b""
            )
            width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            span = width * int(cells[-1][1]) if cells else 0
            if span > max(limits.SHEET_CELLS, 20 * len(cells)):
                raise InputError(
                    f"{file.name} has a sheet of {len(cells):,} values that reaches to column "
                    f"{letters.decode()} and row {int(cells[-1][1]):,}, past the limit of "
                    f"{limits.SHEET_CELLS:,} cells. Clear the stray cells there, spaces too.",
                    "path",
                )


def _holds_data(sheet: Any, expected: Expected) -> bool:
    """Whether it is more than a page of notes, which has one column or none of the names."""
    if expected.headers or not expected.names:
        return sheet.width > 1
    cells = {folded(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row}
    return sheet.width > 1 and not cells.isdisjoint(map(folded, expected.names))


def _choose_sheet(source: str, workbook: Any, wanted: int | str | None, expected: Expected) -> Any:
    names = workbook.sheet_names

    def load(name: str) -> Any:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    if wanted is None:
        sheets = list(map(load, names))
        filled = [sheet for sheet in sheets if sheet.height > 1] or sheets[:1]
        if len(filled) > 1:
            filled = [sheet for sheet in filled if _holds_data(sheet, expected)] or filled
        if len(filled) > 1:
            listed = quoted(sheet.name for sheet in filled)
            message = f"{source} has data on several sheets: {listed}. Name one in `read.sheet`."
            raise InputError(message, "read", "sheet")
        return filled[0]
    if found := matches(str(wanted), names):
        return load(found[0])
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        return load(names[wanted])
    raise InputError(f"{source} has no sheet {wanted!r}. {nearest(wanted, names)}", "read", "sheet")
