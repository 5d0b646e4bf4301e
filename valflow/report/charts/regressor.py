"""A regressor's held-out predictions: against the actual values, and their residuals."""

import numpy as np
import pandas as pd

from valflow.report.charts import axes
from valflow.report.charts.histogram import histogram
from valflow.report.charts.svg import BLUE, Figure, Plot
from valflow.results.study import Evaluation

MOST_POINTS = 1_500
MOST_OUTPUTS = 6


def regressor_figures(result: Evaluation, rows: pd.DataFrame) -> list[Figure]:
    once = rows.drop_duplicates("position") if rows["fold"].nunique() > 1 else rows
    first = " Each row's first prediction." if len(once) < len(rows) else ""
    rows = once
    shown = np.random.default_rng(0).choice(len(rows), min(len(rows), MOST_POINTS), replace=False)
    sample = f" A random {len(shown):,} of {len(rows):,}." if len(shown) < len(rows) else first
    figures = []
    for target in result.target[:MOST_OUTPUTS]:
        suffix = "" if "actual" in rows else f"_{target}"
        of = f": {target}" if suffix else ""
        actual, predicted = (rows[name + suffix].to_numpy() for name in ("actual", "prediction"))
        residuals = actual - predicted

        both = [actual[shown], predicted[shown]]
        plot = Plot(axes.linear(f"actual {target}", both), axes.linear("predicted", both))
        plot.guide([plot.x.low, plot.x.high], [plot.x.low, plot.x.high])
        plot.points(actual[shown], predicted[shown], BLUE)
        caption = f"Perfect predictions lie on the diagonal.{sample}"
        figures.append(plot.figure(f"Predicted against actual{of}", caption))

        y = axes.linear("actual minus predicted", np.append(residuals[shown], 0))
        plot = Plot(axes.linear(f"predicted {target}", predicted[shown]), y)
        plot.horizontal(0)
        plot.points(predicted[shown], residuals[shown], BLUE)
        caption = f"A bend or a funnel is something that the model misses.{sample}"
        figures.append(plot.figure(f"Residuals{of}", caption))

        if not suffix:
            plot = histogram("actual minus predicted", "rows", [(residuals, BLUE, "")])
            figures.append(plot.figure("Spread of the residuals"))
    return figures
