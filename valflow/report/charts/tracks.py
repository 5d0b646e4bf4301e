"""Charts with a line for each name: the name in full, and its marks on a shared axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from valflow.report.charts import axes
from valflow.report.charts.svg import GREEN, GREY, Drawn, Figure, LegendEntry, Mark, element
from valflow.results.records import Series

MOST_TICKS = 5


@dataclass
class Tracks:
    """Lines of marks, in HTML. Each mark goes on the line that was started last."""

    axis: axes.Axis
    lines: list[tuple[str, str, list[Markup]]] = field(default_factory=list)
    guides: list[Markup] = field(default_factory=list)
    legend: dict[str, LegendEntry] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)

    def line(self, name: str, aside: str = "") -> None:
        self.lines.append((name, aside, []))

    def bar(self, low: float, high: float, colour: str, name: str = "", kind: str = "bar") -> None:
        self.marks.append(Mark(kind, [low, high], [len(self.lines) - 1] * 2, colour))
        left, right = self._percent(low), self._percent(high)
        self._mark(kind, f"left:{left:.2f}%;width:{right - left:.2f}%", colour, name, "dot")

    def dot(self, value: float, colour: str, name: str = "", shape: str = "dot") -> None:
        self.marks.append(
            Mark("points" if shape == "dot" else shape, value, len(self.lines) - 1, colour)
        )
        self._mark(shape, f"left:{self._percent(value):.2f}%", colour, name, shape)

    def ring(self, value: float, name: str) -> None:
        self.dot(value, GREEN, name, "ring")

    def vertical(self, value: float, name: str = "") -> None:
        self.marks.append(Mark("vertical", value, None, GREY))
        self.guides.append(element("i", class_="guide", style=f"left:{self._percent(value):.2f}%"))
        if name:
            self.legend[name] = LegendEntry(name, GREY, "dashes")

    def figure(self, title: str, caption: str = "", wide: bool = True) -> Figure:
        ticks = self.axis.ticks[:: 1 if len(self.axis.ticks) <= MOST_TICKS else 2]
        places = [self._percent(value) for value, _ in ticks]
        behind = [element("i", class_="rule", style=f"left:{each:.2f}%") for each in places]
        cells = []
        for name, aside, marks in self.lines:
            label = element("div", name + (element("small", aside) if aside else Markup()))
            cells += [
                label,
                element("div", Markup().join([*behind, *self.guides, *marks]), class_="track"),
            ]
        # Near an end, a label slides inward so that it does not stick out.
        labels = (
            element(
                "span", words, style=f"left:{at:.2f}%;translate:-{50 if 10 < at < 90 else at:.0f}%"
            )
            for at, (_, words) in zip(places, ticks, strict=True)
        )
        if ticks:
            cells.append(element("div", Markup().join(labels), class_="ticks"))
        body = element("div", Markup().join(cells), class_="tracks", aria_label=title)
        drawn = Drawn(self.axis, axes.of_names("", [each[0] for each in self.lines]), self.marks)
        legend = list(self.legend.values())
        return Figure(title, body, caption, legend, wide, self.axis.title, drawn=drawn)

    def _percent(self, value: float) -> float:
        return 100 * float(self.axis.place(value).clip(0, 1))

    def _mark(self, kind: str, place: str, colour: str, name: str, shape: str) -> None:
        if "nan" not in place:
            self.lines[-1][2].append(element("i", class_=kind, style=f"{place};color:{colour}"))
        if name:
            self.legend[name] = LegendEntry(name, colour, shape)


class RangeBar(NamedTuple):
    """One line of a chart of ranges."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    colour: str
    meaning: str = ""  # of the colour

    @classmethod
    def over_folds(cls, name: str, series: Series, colour: str, meaning: str) -> "RangeBar":
        folds = [each for each in series.folds if each is not None]
        return cls(
            name, series.mean, min(folds, default=None), max(folds, default=None), colour, meaning
        )


def ranges(rows: Sequence[RangeBar], title: str, cover: Sequence[float] = ()) -> Tracks:
    """For each row, a dot at its value and a bar from low to high."""
    numbers = np.array([(row.value, row.low, row.high) for row in rows], dtype=float)
    tracks = Tracks(axes.linear(title, [*numbers.ravel(), *cover]))
    for row, (value, low, high) in zip(rows, numbers, strict=True):
        tracks.line(row.name)
        tracks.bar(low, high, row.colour, kind="range")
        tracks.dot(value, row.colour, row.meaning)
    return tracks
