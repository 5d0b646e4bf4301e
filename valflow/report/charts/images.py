"""A chart as an image that stands alone, drawn again by Matplotlib."""

import io
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from valflow.report.charts.axes import Axis
from valflow.report.charts.svg import Figure, Mark

FORMATS = ("png", "svg")
_LOOKS: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.6},
    "guide": {"linewidth": 1, "linestyle": "--"},
    "points": {"marker": "o", "linestyle": "", "markersize": 4.5, "markeredgewidth": 0},
    "ring": {"marker": "o", "linestyle": "", "markersize": 11, "markerfacecolor": "none"},
    "range": {"linewidth": 1.6, "solid_capstyle": "butt"},
    "bar": {"linewidth": 8, "solid_capstyle": "butt"},
}
_OF_LEGEND = {"dot": "points", "dashes": "guide", "ring": "ring"}
# Users' text is no formula, and an SVG keeps it as text for the reader's own fonts.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "svg.hashsalt": "0",
}
_WRAP = 40


def images_of(figure: Figure) -> dict[str, bytes]:
    """By format."""
    assert figure.drawn is not None
    x, y, marks = figure.drawn
    height = max(0.3 * len(y.ticks) + 0.4, 3.3 if y.title else 1.5)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        canvas = Canvas((5, height))
        plot = canvas.add_subplot(title=figure.title)
        for mark in marks:
            _draw(plot, mark)
        plot.set(**_scale("x", x), **_scale("y", y))
        plot.set_xticks(*_ticks(x), rotation=90 * (sum(len(words) for _, words in x.ticks) > 60))
        plot.set_yticks(*_ticks(y))
        plot.minorticks_off()
        plot.spines[["top", "right"]].set_visible(False)
        if figure.legend:
            keys = [
                Line2D([], [], color=e.colour, **_LOOKS[_OF_LEGEND[e.shape]]) for e in figure.legend
            ]
            labels = [textwrap.fill(each.label, _WRAP) for each in figure.legend]
            plot.legend(keys, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        files = {each: io.BytesIO() for each in FORMATS}
        for name, file in files.items():
            canvas.savefig(file, format=name, dpi=300, bbox_inches="tight")
    return {name: file.getvalue() for name, file in files.items()}


def _scale(side: str, axis: Axis) -> dict[str, Any]:
    values = {"scale": "log" if axis.log else "linear", "lim": (axis.low, axis.high)}
    return {side + key: each for key, each in (values | {"label": axis.title}).items()}


def _ticks(axis: Axis) -> tuple[list[float], list[str]]:
    return [at for at, _ in axis.ticks], [textwrap.fill(words, _WRAP) for _, words in axis.ticks]


def _draw(plot: Any, mark: Mark) -> None:
    kind, x, y, colour, text = mark
    if kind == "bars":
        plot.stairs(y, x, fill=True, color=colour, alpha=0.65)
    elif kind == "vertical":
        plot.axvline(x, color=colour, **_LOOKS["guide"])
    elif kind == "label":
        place = {"ha": "left" if x else "right", "va": "bottom" if y else "top"}
        at = (0.01 if each else 0.99 for each in (x, y))
        plot.text(*at, text, color=colour, style="italic", transform=plot.transAxes, **place)
    elif kind == "cells":
        plot.imshow(x, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(np.zeros((0, 0)) if y is None else y):
            words, ink = f"{count:,.1f}".removesuffix(".0"), "w" if x[row, column] > 0.6 else "k"
            plot.text(column, row, words, color=ink, ha="center", va="center")
    else:
        alpha = 0.45 if kind == "points" and np.size(x) > 100 else 1.0
        plot.plot(x, y, color=colour, alpha=alpha, **_LOOKS[kind])
