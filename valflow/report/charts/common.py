"""Charts that several parts of the report use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from valflow.report.charts import axes
from valflow.report.charts.svg import WIDE, Plot, label

ROW_HEIGHT = 22


class RangeBar(NamedTuple):
    """One row of a chart of ranges."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    colour: str
    meaning: str = ""  # of the colour


def ranges(rows: Sequence[RangeBar], title: str, cover: Sequence[float] = ()) -> Plot:
    """One line for each row: its name, a dot at its value, and a bar from low to high."""
    numbers = np.array([(row.value, row.low, row.high) for row in rows], dtype=float)
    x = axes.linear(title, [*numbers.ravel(), *cover])
    y = axes.Axis("", len(rows) - 0.4, -0.6, [])
    left = 20 + 7 * min(max(len(row.name) for row in rows), 40)
    plot = Plot(x, y, width=WIDE, height=48 + ROW_HEIGHT * len(rows), left=left)
    for place, (row, (value, low, high)) in enumerate(zip(rows, numbers, strict=True)):
        plot.parts.append(
            label(left - 8, float(plot.down(place)) + 4, row.name, 40, class_="strong")
        )
        plot.line([low, high], [place, place], row.colour)
        plot.points([value], [place], row.colour, row.meaning)
    return plot


def histogram(title: str, counted: str, series: Sequence[tuple[np.ndarray, str, str]]) -> Plot:
    """Values, colour and name of each series, on the same bins."""
    finite = [values[np.isfinite(values)] for values, _, _ in series]
    span = axes.linear(title, np.concatenate(finite), margin=1e-6)
    bins = int(np.clip(1.5 * np.sqrt(max(map(len, finite))), 8, 40))
    counts = [np.histogram(values, bins, (span.low, span.high))[0] for values in finite]
    edges = np.linspace(span.low, span.high, bins + 1)
    y = axes.linear(counted, [0, np.max(counts) * 1.05], margin=0, whole=True)
    plot = Plot(axes.linear(title, edges), y)
    for heights, (_, colour, name) in zip(counts, series, strict=True):
        plot.bars(edges, heights, colour, name)
    return plot
