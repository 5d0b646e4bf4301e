"""The confusion matrix, as a shaded table."""

import numpy as np
from markupsafe import Markup

from valflow.report.charts import axes
from valflow.report.charts.svg import Drawn, Figure, Mark, element

MOST_CLASSES = 50
MOST_NAMED = 4  # columns. Past that they take the rows' numbers
MOST_ON_HALF_A_PAGE = 6
MOST_WITH_COUNTS = 16


def confusion_figure(
    names: list[str], actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> Figure:
    count = len(names)
    matrix = np.bincount(actual * count + predicted, weights, count**2).reshape(count, count)
    totals = matrix.sum(axis=1)
    shown = sorted(np.argsort(-totals, kind="stable")[:MOST_CLASSES].tolist())
    is_named, has_counts = len(shown) <= MOST_NAMED, len(shown) <= MOST_WITH_COUNTS

    def cell(row: int, column: int) -> Markup:
        if not (matrix[row, column] or has_counts):
            return element("td")
        share = float(matrix[row, column] / (totals[row] or 1))
        amount = f"{matrix[row, column]:,.1f}".removesuffix(".0")
        style = f"background:rgb(37 99 184/{0.06 + 0.94 * share:.2f})"
        style += ";color:#fff" if share > 0.6 else ""
        tip = f"{names[row]} as {names[column]}: {amount}"
        return element("td", amount if has_counts else "", style=style, title=tip)

    lines = []
    for number, row in enumerate(shown, 1):
        name = element("th", names[row] if is_named else f"{names[row]} ({number})")
        lines.append(element("tr", name + Markup().join(cell(row, column) for column in shown)))
    columns = [names[each] if is_named else f"({n})" for n, each in enumerate(shown, 1)]
    if has_counts:
        lines.append(element("tr", Markup().join(element("th", each) for each in ["", *columns])))

    caption = "Shaded by the share of each actual class."
    if not has_counts:
        caption += " The columns are in the order of the rows."
    if (weights != 1).any():
        caption += " Rows count by their weight."
    if len(shown) < count:
        caption += f" The {len(shown)} largest of {count:,} classes."
    title, kind = "Confusion matrix", "matrix" if has_counts else "matrix dense"
    table = element("table", Markup().join(lines), class_=kind, aria_label=title)
    wide = len(shown) > MOST_ON_HALF_A_PAGE
    labels, counts = [names[each] for each in shown], matrix[np.ix_(shown, shown)]
    cells = Mark(
        "cells",
        counts / np.where(totals[shown], totals[shown], 1)[:, None],
        counts if has_counts else None,
    )
    drawn = Drawn(
        axes.of_names("predicted", labels, False), axes.of_names("actual", labels), [cells]
    )
    body = element("div", table, class_="scroll")
    return Figure(title, body, caption, (), wide, "predicted", "actual", drawn)
