"""Charts of what the model uses, how it learns, how it ages, and what acting on it is worth."""

import numpy as np

from valflow.report.charts import axes
from valflow.report.charts.svg import BLUE, GREY, ORANGE, Figure, Plot
from valflow.report.charts.tracks import RangeBar, ranges
from valflow.results.study import Conclusions, Evaluation
from valflow.support.phrases import listed

MOST_COLUMNS = 20


def importance_figure(result: Conclusions) -> list[Figure]:
    losses = result.permutation_importance or {}
    alike = {name for each in result.stand_ins for name in each.columns}
    rows = [
        RangeBar.over_folds(
            f"{listed(s.columns)}, together",
            s.together,
            ORANGE,
            "alike columns, shuffled as one",
        )
        for s in result.stand_ins
    ]
    rows += [
        RangeBar.over_folds(
            name, each, *((GREY, "one of those, alone") if name in alike else (BLUE, ""))
        )
        for name, each in losses.items()
    ]
    shown = sorted(
        (each for each in rows if each.value is not None), key=lambda each: -(each.value or 0)
    )
    if not shown:
        return []
    plot = ranges(
        shown[:MOST_COLUMNS], f"how much worse {result.metric} gets when it is shuffled", [0]
    )
    plot.vertical(0)
    caption = "Dots are means and bars are ranges over the folds."
    if len(shown) > MOST_COLUMNS:
        caption += f" The {MOST_COLUMNS} largest of {len(shown):,}."
    return [plot.figure("Permutation importance", caption)]


def learning_figure(result: Conclusions) -> list[Figure]:
    if len(points := result.learning_curve or []) < 2:
        return []
    rows = [each.rows for each in points]
    train, val = (
        np.array([getattr(p, side).mean for p in points], dtype=float) for side in ("train", "val")
    )
    scale = axes.fitting if result.sign < 0 else axes.linear
    plot = Plot(
        axes.linear("training rows", [0, *rows], whole=True), scale(result.metric, [train, val])
    )
    for means, colour, name in ((train, ORANGE, "training"), (val, BLUE, "validation")):
        plot.line(rows, means, colour, name)
        plot.points(rows, means, colour)
    caption = (
        "A gap between the lines is variance, which more rows narrow. Where they meet, what is "
        "left is bias or noise, which more rows do not cure."
    )
    return [plot.figure("Learning curve", caption)]


def steps_figure(result: Conclusions) -> list[Figure]:
    if not (steps := result.steps_ahead):
        return []
    ahead = [(each.first + each.last) / 2 for each in steps]
    own, plain = np.array([(each.mae, each.baseline_mae) for each in steps], dtype=float).T
    plot = Plot(
        axes.linear("steps ahead", ahead, whole=True), axes.linear("mae", [0, *own, *plain])
    )
    plot.line(ahead, plain, GREY, "baseline")
    plot.line(ahead, own, BLUE, "model")
    plot.points(ahead, own, BLUE)
    return [plot.figure("Error by steps ahead")]


def decision_figure(result: Evaluation) -> list[Figure]:
    if (curve := result.decision_curve) is None:
        return []
    thresholds, model, everyone = map(np.array, (curve.thresholds, curve.model, curve.everyone))
    if (top := max(model.max(), everyone[0])) <= 0:
        return []
    # Beyond the last threshold at which acting pays, there is nothing to see.
    end = min(1.0, 1.25 * thresholds[np.maximum(model, everyone) > 0].max() + 0.02)
    y = axes.linear("net benefit", [-top / 4, top])
    plot = Plot(axes.linear("threshold", [0, end], margin=0.02), y)
    plot.horizontal(0, GREY, "act on none")
    for values, colour, name in ((everyone, ORANGE, "act on all"), (model, BLUE, "model")):
        is_shown = (thresholds <= end) & (np.append(0, values[:-1]) >= y.low)
        plot.line(thresholds[is_shown], values[is_shown], colour, name)
    caption = (
        "True positives for each row, less false ones weighted by the threshold's odds. The model "
        "is worth using at the thresholds where it lies above both other lines."
    )
    return [plot.figure("Decision curve", caption)]
