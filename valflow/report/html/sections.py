"""The sections of a page, and those that a study's report and a later score's share."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from valflow.report import insights, listings
from valflow.report.charts import variation
from valflow.report.charts.classifier import classifier_figures
from valflow.report.charts.explaining import decision_figure
from valflow.report.charts.regressor import regressor_figures
from valflow.report.charts.svg import Figure
from valflow.report.charts.thresholds import Thresholds
from valflow.report.listings import Listing, Row
from valflow.results.digits import COUNTS
from valflow.results.study import Evaluation

MOST_ROWS = 50
OPEN_ROWS = 14
MOST_COLUMNS = 9


@dataclass
class PageTable:
    """A table in the report."""

    listing: Listing
    title: str = ""
    folded: bool = False

    @property
    def parts(self) -> list[Listing]:
        """The table, in as many parts as a sheet of paper needs. Each repeats the first column."""
        listing, count = self.listing, len(self.listing.header)
        if count <= MOST_COLUMNS:
            return [listing]
        parts = []
        for own in np.array_split(np.arange(1, count), math.ceil((count - 1) / (MOST_COLUMNS - 2))):
            kept = [0, *own.tolist()]
            rows = [Row([cells[each] for each in kept], kind) for cells, kind in listing.rows]
            words = tuple(place for place, each in enumerate(kept) if each in listing.words)
            parts.append(Listing([listing.header[each] for each in kept], rows, [], words))
        parts[-1].notes = listing.notes
        return parts


@dataclass
class PageSection:
    """A section of the report."""

    title: str
    intro: str = ""
    figures: list[Figure] = field(default_factory=list)
    tables: list[PageTable] = field(default_factory=list)
    stands_alone: bool = False  # its intro is worth showing without a figure or a table


def filled(sections: list[PageSection]) -> list[PageSection]:
    for section in sections:
        section.tables = [table for table in section.tables if table.listing.rows]
    return [
        each
        for each in sections
        if each.figures or each.tables or (each.stands_alone and each.intro)
    ]


def predictions_section(
    result: Evaluation, rows: pd.DataFrame, title: str, intro: str, known: Thresholds
) -> PageSection:
    if result.task == "regression":
        return PageSection(title, intro, regressor_figures(result, rows))
    is_long = len(result.by_class) > OPEN_ROWS
    by_class = PageTable(listings.classes(result, MOST_ROWS), "By class", is_long)
    return PageSection(
        title, intro, classifier_figures(result, rows, known) + decision_figure(result), [by_class]
    )


def segments_section(result: Evaluation, intro: str) -> PageSection:
    others = [name for name in result.directions if name != result.metric and name not in COUNTS]
    listing = listings.segments(result, MOST_ROWS, [result.metric, *others[:5]])
    differences = PageTable(
        listings.segment_differences(result, MOST_ROWS), "Against the largest segment"
    )
    return PageSection(
        "Segments", intro, variation.segment_figure(result), [PageTable(listing), differences]
    )


def interval_section(result: Evaluation) -> PageSection:
    intro = insights.interval_in_words(result)
    promise = (
        " That is promised on average over rows like the validation rows, and not for any one row "
        "or segment."
    )
    return PageSection(
        "How far off it may be",
        intro and intro + promise,
        tables=[PageTable(insights.coverage(result))],
        stands_alone=True,
    )
