"""A histogram of one or more series."""

from collections.abc import Sequence

import numpy as np

from valflow.report.charts import axes
from valflow.report.charts.svg import Plot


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
