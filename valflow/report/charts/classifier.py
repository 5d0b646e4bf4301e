"""A classifier's held-out predictions: the confusion matrix, and curves from its scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.report.charts import axes, curves, svg
from valflow.report.digits import shortened
from valflow.results.study import StudyResult

MOST_ROWS = 40_000
MOST_CLASSES = 50
MOST_ON_HALF_A_PAGE = 8


class OneClass(NamedTuple):
    """A class against the rest."""

    name: str
    colour: str
    positive: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    sweep: curves.Curve


def classifier_figures(result: StudyResult, rows: pd.DataFrame) -> list[svg.Figure]:
    classes = pd.Index(result.classes)
    actual, predicted = (classes.get_indexer(rows[name]) for name in ("actual", "prediction"))
    weights = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(rows))
    names = [str(each) for each in result.classes or []]
    figures = [_confusion(names, actual, predicted, weights)]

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
            name = "" if binary else shortened(names[index], 24)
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
        figures.append(_thresholds(result, drawn[0].sweep, kind == "proba", note))
    return figures


def _confusion(
    names: list[str], actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> svg.Figure:
    count = len(names)
    matrix = np.bincount(actual * count + predicted, weights, count**2).reshape(count, count)
    totals = matrix.sum(axis=1)
    shown = sorted(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    wide = len(shown) > MOST_ON_HALF_A_PAGE
    longest = min(max(len(names[i]) for i in shown), 16)
    width, left = svg.WIDE if wide else svg.WIDTH, 34 + 7 * longest
    across = (width - left - 14) / len(shown)
    upright = 7 * longest < across
    below = 42 if upright else 30 + 7 * longest
    down = max(15, min(across, (svg.HEIGHT - below) / len(shown)), 24 if across > 30 else 0)
    bottom = down * len(shown)

    parts = []
    for place, i in enumerate(shown):
        x, y = left + (place + 0.5) * across, (place + 0.5) * down
        parts.append(svg.label(left - 6, y + 4, names[i], 16))
        parts.append(
            svg.text(x, bottom + 16, shortened(names[i], 16))
            if upright
            else svg.label(-bottom - 6, x + 4, names[i], 16, transform="rotate(-90)")
        )
        for column, j in enumerate(shown):
            if not matrix[i, j] and wide:
                continue
            share, x = matrix[i, j] / (totals[i] or 1), left + column * across
            amount = f"{matrix[i, j]:,.1f}".removesuffix(".0")
            tip = svg.element(
                "title", f"{shortened(names[i], 30)} as {shortened(names[j], 30)}: {amount}"
            )
            box = {"x": x, "y": place * down, "width": across - 1, "height": down - 1}
            parts.append(
                svg.element("rect", tip, **box, fill=svg.BLUE, fill_opacity=0.06 + 0.94 * share)
            )
            if 6.5 * len(amount) < across:
                ink = "inverse" if share > 0.6 else "strong"
                parts.append(svg.text(x + across / 2, y + 4, amount, class_=ink))
    parts += [
        svg.text((left + width) / 2, bottom + below - 5, "predicted", class_="strong"),
        svg.text(-bottom / 2, 11, "actual", class_="strong", transform="rotate(-90)"),
    ]
    caption = "Shaded by the share of each actual class."
    if (weights != 1).any():
        caption += " Rows count by their weight."
    if len(shown) < count:
        caption += f" The {len(shown)} largest of {count:,} classes."
    title = "Confusion matrix"
    return svg.Figure(title, svg.drawing(width, bottom + below, parts, title), caption, wide=wide)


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


def _thresholds(result: StudyResult, sweep: curves.Curve, proba: bool, note: str) -> svg.Figure:
    x = axes.unit("threshold") if proba else axes.linear("threshold", sweep.thresholds)
    plot = svg.Plot(x, axes.unit("score"))
    # Between two scores, a threshold acts as the higher one does.
    steps = np.repeat([*sweep.thresholds, 0 if proba else x.low], 2)[1:-1]
    for name, colour in zip(("precision", "recall", "f1", "accuracy"), svg.PALETTE, strict=False):
        plot.line(steps, np.repeat(getattr(sweep, name), 2), colour, name)
    if result.threshold and result.threshold.mean is not None:
        plot.vertical(result.threshold.mean, svg.GREEN, "threshold (mean of the folds)")
    else:
        plot.vertical(0.5 if proba else 0, svg.GREY, "default")
    caption = f"A threshold picked from this chart would have seen these rows.{note}"
    return plot.figure("Metrics against the threshold", caption)
