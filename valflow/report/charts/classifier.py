"""A classifier's held-out predictions: the confusion matrix, and curves from its scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.report.charts import axes, curves, svg
from valflow.report.charts.confusion import confusion_figure
from valflow.report.charts.thresholds import Thresholds, threshold_figures, threshold_marks
from valflow.results.study import Evaluation

MOST_ROWS = 40_000


class OneClass(NamedTuple):
    """A class against the rest."""

    name: str
    colour: str
    positive: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    sweep: curves.Curve


def classifier_figures(
    result: Evaluation, rows: pd.DataFrame, known: Thresholds
) -> list[svg.Figure]:
    classes = pd.Index(result.classes)
    actual, predicted = (classes.get_indexer(rows[name]) for name in ("actual", "prediction"))
    weights = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(rows))
    names = [str(each) for each in result.classes or []]
    figures = [confusion_figure(names, actual, predicted, weights)]

    for kind in ("proba", "decision"):
        scores = rows.loc[:, rows.columns.str.startswith(f"{kind}_")]
        if scores.shape[1] and scores.iloc[:, 0].notna().all():
            break
    else:
        return figures
    kept, weights = curves.thinned(actual, weights, MOST_ROWS)
    kept, weights = kept[weights > 0], weights[weights > 0]
    sample = " From a sample of the rows." if len(rows) > MOST_ROWS else ""
    binary = len(names) == 2
    largest = np.argsort(-np.bincount(actual), kind="stable")[: len(svg.PALETTE)]
    shown = [classes.get_loc(result.positive)] if binary else sorted(largest)
    drawn = []
    for index, colour in zip(shown, svg.PALETTE, strict=False):
        positive, values = actual[kept] == index, scores.iloc[kept, index].to_numpy()
        if positive.any() and not positive.all():
            name = "" if binary else names[index]
            sweep = curves.curve(positive, np.nan_to_num(values), weights)
            drawn.append(OneClass(name, colour, positive, values, weights, sweep))
    if not drawn:
        return figures
    which = (
        "Each class"
        if len(names) <= len(svg.PALETTE)
        else f"The {len(drawn)} largest classes, each"
    )
    note = ("" if binary else f" {which} against the rest.") + sample
    figures += [_roc(drawn, note), _precision_recall(drawn, note)]
    if kind == "proba":
        figures.append(_calibration(drawn, note))
    if binary:
        called = predicted == shown[0]
        marks = threshold_marks(known, scores.iloc[:, shown[0]].to_numpy(), called, kind == "proba")
        figures += threshold_figures(known, drawn[0].sweep, marks, kind == "proba", note)
    return figures


def _roc(drawn: list[OneClass], note: str) -> svg.Figure:
    plot = svg.Plot(axes.unit("false positive rate"), axes.unit("recall"))
    plot.guide([0, 1], [0, 1])
    for each in drawn:
        x, y = each.sweep.false_positive_rate, each.sweep.recall
        plot.line([0, *x], [0, *y], each.colour, each.name)
    return plot.figure("ROC", f"Guessing follows the diagonal.{note}")


def _precision_recall(drawn: list[OneClass], note: str) -> svg.Figure:
    plot = svg.Plot(axes.unit("recall"), axes.unit("precision"))
    for each in drawn:
        # In steps, as average precision sums it: a straight join would flatter.
        recall = np.repeat([0, *each.sweep.recall], 2)[1:-1]
        plot.line(recall, np.repeat(each.sweep.precision, 2), each.colour, each.name)
    if len(drawn) == 1:
        plot.horizontal(drawn[0].sweep.precision[-1])
        note = f"Guessing follows the dashed line.{note}"
    return plot.figure("Precision and recall", note)


def _calibration(drawn: list[OneClass], note: str) -> svg.Figure:
    plot = svg.Plot(axes.unit("predicted probability"), axes.unit("observed share"))
    plot.guide([0, 1], [0, 1])
    for each in drawn:
        x, y = curves.calibration(each.positive, each.scores, each.weights)
        plot.line(x, y, each.colour, each.name)
        plot.points(x, y, each.colour)
    return plot.figure("Calibration", f"Probabilities that hold true follow the diagonal.{note}")
