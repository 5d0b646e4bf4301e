"""Elements, figures, and a plot with two axes and a few marks. All text is escaped here.

Users' words stay out of the SVG: as HTML they wrap, and keep their size on any page.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from valflow.report.charts.axes import Axis

BLUE, ORANGE, GREEN, GREY = "#2563b8", "#dd7a1f", "#12805c", "#8a94a3"
PALETTE = (BLUE, ORANGE, "#8e5bb5", "#1f9fb0", "#c94a68", "#8c6d3f", "#6b8e23", "#4b5563")
WIDTH, HEIGHT = 400, 235
DIGIT = 7.7  # its width, at the largest size that the style sheet gives a tick


class LegendEntry(NamedTuple):
    """One entry of a chart's legend."""

    label: str
    colour: str
    shape: str = "dot"  # or ring, or dashes


class Mark(NamedTuple):
    """Something drawn, in the units of the axes, so that it can be drawn again for a file."""

    kind: str  # line, guide, vertical, points, ring, bars, bar, range, label or cells
    x: Any
    y: Any
    colour: str = ""
    text: str = ""


class Drawn(NamedTuple):
    """All the marks of a chart. Its axes may be ticked with names."""

    x: Axis
    y: Axis
    marks: list[Mark]


@dataclass(frozen=True)
class Figure:
    """A finished chart, with its title and caption."""

    title: str
    body: Markup
    caption: str = ""
    legend: Sequence[LegendEntry] = ()
    wide: bool = False
    x_title: str = ""
    y_title: str = ""
    drawn: Drawn | None = None


def element(tag: str, content: str = "", **attributes: object) -> Markup:
    """`stroke_width=2` writes `stroke-width="2"`, and `class_` writes `class`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="'
        f'{f"{value:.4g}" if isinstance(value, float) else escape(value)}"'
        for name, value in attributes.items()
    )
    return Markup(f"<{tag}{written}>{escape(content)}</{tag}>")


def text(x: float, y: float, words: str, anchor: str = "middle", **attributes: object) -> Markup:
    return element("text", words, x=x, y=y, text_anchor=anchor, **attributes)


def drawing(width: float, height: float, parts: Iterable[str], name: str) -> Markup:
    box = f"0 0 {width:g} {height:g}"
    return element("svg", Markup("").join(parts), viewBox=box, role="img", aria_label=name)


class Plot:
    """Marks between two axes."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self.left = 8 + DIGIT * max([3, *(len(words) for _, words in y.ticks)])
        self.right, self.top, self.bottom = WIDTH - 14, 8, HEIGHT - 21
        self.parts: list[str] = []
        self.marks: list[Mark] = []
        self.legend: dict[str, LegendEntry] = {}
        self._draw_axes()

    def across(self, values: ArrayLike) -> np.ndarray:
        return self.left + self.x.place(values).clip(0, 1) * (self.right - self.left)

    def down(self, values: ArrayLike) -> np.ndarray:
        return self.bottom - self.y.place(values).clip(0, 1) * (self.bottom - self.top)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "") -> None:
        self.marks.append(Mark("line", x, y, colour))
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in self._pixels(x, y))
        self._add(element("polyline", points=points, stroke=colour), colour, name)

    def guide(self, x: ArrayLike, y: ArrayLike, colour: str = GREY, name: str = "") -> None:
        """A dashed line between two points."""
        self.marks.append(Mark("guide", x, y, colour))
        (x1, x2), (y1, y2) = self.across(x), self.down(y)
        line = element("line", x1=x1, x2=x2, y1=y1, y2=y2, stroke=colour, class_="guide")
        self._add(line, colour, name, "dashes")

    def horizontal(self, y: float, colour: str = GREY, name: str = "") -> None:
        self.guide([self.x.low, self.x.high], [y, y], colour, name)

    def vertical(self, x: float, colour: str = GREY, name: str = "") -> None:
        self.guide([x, x], [self.y.low, self.y.high], colour, name)

    def points(self, x: ArrayLike, y: ArrayLike, colour: str, name: str = "") -> None:
        """Dots, smaller and fainter when there are many."""
        self.marks.append(Mark("points", x, y, colour))
        pixels = self._pixels(x, y)
        radius, opacity = (3.5, 0.85) if len(pixels) <= 100 else (2.5, 0.45)
        dots = "".join(f'<circle cx="{a:.1f}" cy="{b:.1f}" r="{radius}"/>' for a, b in pixels)
        self._add(element("g", Markup(dots), fill=colour, fill_opacity=opacity), colour, name)

    def ring(self, x: float, y: float, name: str) -> None:
        self.marks.append(Mark("ring", x, y, GREEN))
        for a, b in self._pixels([x], [y]):
            ring = element("circle", cx=a, cy=b, r=8, stroke=GREEN, class_="ring")
            self._add(ring, GREEN, name, "ring")

    def bars(self, edges: np.ndarray, heights: np.ndarray, colour: str, name: str = "") -> None:
        self.marks.append(Mark("bars", edges, heights, colour))
        sides, tops = self.across(edges), self.down(heights)
        outline = "".join(
            f"M{left + 0.5:.1f},{self.bottom}V{top:.1f}H{right - 0.5:.1f}V{self.bottom}"
            for left, right, top in zip(sides, sides[1:], tops, strict=False)
        )
        self._add(element("path", d=outline, fill=colour, fill_opacity=0.65), colour, name)

    def corner(self, words: str, on_left: bool, below: bool) -> None:
        self.marks.append(Mark("label", on_left, below, GREY, words))
        x, anchor = (self.left + 4, "start") if on_left else (self.right - 4, "end")
        y = self.bottom - 5 if below else self.top + 11
        self.parts.append(text(x, y, words, anchor, class_="corner"))

    def figure(self, title: str, caption: str = "") -> Figure:
        svg, legend = drawing(WIDTH, HEIGHT, self.parts, title), list(self.legend.values())
        drawn = Drawn(self.x, self.y, self.marks)
        return Figure(title, svg, caption, legend, False, self.x.title, self.y.title, drawn)

    def _pixels(self, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
        pixels = np.column_stack([self.across(x), self.down(y)])
        return pixels[np.isfinite(pixels).all(axis=1)].tolist()

    def _add(self, mark: Markup, colour: str, name: str, shape: str = "dot") -> None:
        self.parts.append(mark)
        if name:
            self.legend[name] = LegendEntry(name, colour, shape)

    def _draw_axes(self) -> None:
        grid, taken = "", -DIGIT
        for value, words in self.x.ticks:
            x, half = float(self.across(value)), DIGIT * len(words) / 2
            grid += f"M{x:.1f},{self.top}V{self.bottom}"
            if taken + DIGIT <= x - half and x + half <= WIDTH:
                self.parts.append(text(x, self.bottom + 16, words))
                taken = x + half
        for value, words in self.y.ticks:
            y = float(self.down(value))
            grid += f"M{self.left:.1f},{y:.1f}H{self.right}"
            self.parts.append(text(self.left - 6, y + 4, words, "end"))
        self.parts += [
            element("path", d=grid, class_="grid"),
            element("path", d=f"M{self.left:.1f},{self.bottom}H{self.right}", class_="axis"),
        ]
