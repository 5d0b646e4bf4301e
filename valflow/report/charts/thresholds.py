"""Scores and costs against the decision threshold, with the thresholds that were really used."""

from typing import NamedTuple

import numpy as np

from valflow.report.charts import axes, svg
from valflow.report.charts.curves import Curve
from valflow.results.digits import number
from valflow.results.records import Series


class Thresholds(NamedTuple):
    """What is known of a model's thresholds."""

    used: Series | None = None  # on the held-out rows, in each split
    final: float | None = None
    costs: dict[str, float] | None = None  # that tuned them
    is_set: bool = False  # in some split at least


class Marks(NamedTuple):
    """The thresholds to draw, and what must be said of them."""

    lines: list[tuple[float, str, str]]  # value, colour, name
    note: str = ""


def threshold_marks(
    known: Thresholds, scores: np.ndarray, called: np.ndarray, is_proba: bool
) -> Marks:
    """`called` says which of these held-out rows the model called positive."""
    used = known.used
    below, above = scores[~called].max(initial=-np.inf), scores[called].min(initial=np.inf)
    default = 0.5 if is_proba else 0.0
    if used and used.mean is not None:
        is_one = len(set(used.folds)) == 1
        name = "used on these rows" if is_one else "mean of the splits"
        marks = Marks([(used.mean, svg.GREY, name)], "" if is_one else "Each split used its own.")
    elif below <= default <= above:
        marks = Marks([(default, svg.GREY, "used on these rows")])
    elif below < above and np.isfinite(below - above):
        note = "" if known.is_set else f"The model does not call its classes at {default:g}."
        marks = Marks([((below + above) / 2, svg.GREY, "gives the same calls")], note)
    else:
        marks = Marks([], "No one threshold on these scores gives the confusion matrix.")
    if known.final is not None:
        marks.lines.append((known.final, svg.GREEN, "in the final model"))
    return marks


def threshold_figures(
    known: Thresholds, sweep: Curve, marks: Marks, is_proba: bool, note: str
) -> list[svg.Figure]:
    cover = [*sweep.thresholds, *(value for value, _, _ in marks.lines)]
    x = axes.unit("threshold") if is_proba else axes.linear("threshold", cover)
    # Between two scores, a threshold acts as the higher one does.
    steps = np.repeat([*sweep.thresholds, 0 if is_proba else x.low], 2)[1:-1]
    caption = f"A threshold picked from this chart would have seen these rows. {marks.note}{note}"

    def figure(title: str, y: axes.Axis, lines: dict[str, np.ndarray]) -> svg.Figure:
        plot = svg.Plot(x, y)
        for (name, values), colour in zip(lines.items(), svg.PALETTE, strict=False):
            plot.line(steps, np.repeat(values, 2), colour, name)
        for value, colour, name in marks.lines:
            plot.vertical(value, colour, f"{name}: {number(value)}")
        return plot.figure(title, caption)

    rates = {name: getattr(sweep, name) for name in ("precision", "recall", "f1", "accuracy")}
    figures = [figure("Metrics against the threshold", axes.unit("score"), rates)]
    if known.costs:
        costs = sweep.cost(known.costs)
        y = axes.linear("mean cost of a row", costs)
        figures.insert(0, figure("Cost against the threshold", y, {"": costs}))
    return figures
