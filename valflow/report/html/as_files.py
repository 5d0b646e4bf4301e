"""A report's figures and tables, each as a file of its own."""

import re
from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from valflow.report.charts.images import images_of
from valflow.report.html.sections import PageSection
from valflow.report.listings import Listing
from valflow.report.spreadsheets import csv_text
from valflow.runtime.cells import TEXT


def files_of(sections: list[PageSection]) -> Iterator[tuple[str, bytes]]:
    """Names and contents. `captions.txt` has what stands under each in the report."""
    captions = []
    figures = [(each, section) for section in sections for each in section.figures]
    for number, (figure, section) in enumerate(figures, 1):
        name = _name("figure", number, figure.title or section.title)
        captions.append(f"{name}: {figure.title or section.title}. {figure.caption}")
        yield from ((f"{name}.{kind}", content) for kind, content in images_of(figure).items())
    tables = [(each, section) for section in sections for each in section.tables]
    for number, (table, section) in enumerate(tables, 1):
        name = _name("table", number, table.title or section.title)
        captions.append(
            " ".join([f"{name}: {table.title or section.title}.", *table.listing.notes])
        )
        yield f"{name}.csv", _as_csv(table.listing)
    yield "captions.txt", "".join(f"{each.strip()}\n" for each in captions).encode()


def _name(kind: str, number: int, title: str) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", title.lower())[:50]
    return f"{kind}-{number:02}-{words.strip('-')}".rstrip("-")


def _as_csv(listing: Listing) -> bytes:
    """Without the columns that are drawings, or are empty."""
    columns = zip(*(each.cells for each in listing.rows), strict=True)
    kept = [
        (name, cells)
        for name, cells in zip(listing.header, columns, strict=True)
        if any(cells) and not any(isinstance(each, Markup) for each in cells)
    ]
    table = pd.DataFrame([cells for _, cells in kept], [name for name, _ in kept], dtype=TEXT).T
    return "".join(csv_text(table)).encode("utf-8-sig")  # the mark tells Excel the encoding
