"""Axes: from values to places between 0 and 1, with ticks at round numbers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MARGIN = 0.04
LOG_FROM_RATIO = 30


@dataclass(frozen=True)
class Axis:
    """One axis of a chart: its range and its ticks."""

    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    log: bool = False

    def place(self, values: ArrayLike) -> np.ndarray:
        numbers = np.asarray(values, dtype=float)
        if self.log:
            return np.log(numbers / self.low) / math.log(self.high / self.low)
        return (numbers - self.low) / (self.high - self.low)


def linear(title: str, values: ArrayLike, *, margin: float = MARGIN, whole: bool = False) -> Axis:
    """An axis that covers the values; with `whole`, ticked at whole numbers only."""
    low, high = _extent(values)
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        half = abs(low) / 10 or 1
        low, high = low - half, high + half
    low, high = low - (high - low) * margin, high + (high - low) * margin
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
    step = max(step, 1) if whole else step
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return Axis(title, low, high, [(i * step, _label(i * step)) for i in multiples])


def fitting(title: str, values: ArrayLike, *, whole: bool = False) -> Axis:
    """A logarithmic axis if the values are positive and span a wide range, else a linear one."""
    low, high = _extent(values)
    if low <= 0 or high / low < LOG_FROM_RATIO:
        return linear(title, values, whole=whole)
    margin = (high / low) ** MARGIN
    low, high = low / margin, high * margin
    first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
    powers = range(first, last + 1, math.ceil((last - first) / 6))
    multiples = (1, 2, 5) if high / low < 300 else (1,)
    ticks = [multiple * 10.0**power for power in powers for multiple in multiples]
    labelled = [(tick, _label(tick)) for tick in ticks if low <= tick <= high]
    return Axis(f"{title} (log scale)", low, high, labelled, log=True)


def unit(title: str) -> Axis:
    return linear(title, [0, 1], margin=0.02)


def dates(title: str, seconds: ArrayLike) -> Axis:
    """For seconds since 1970, ticked at whole years, months, days, hours or minutes."""
    span = linear(title, seconds, margin=0)
    first, last = (np.datetime64(round(each), "s") for each in (span.low, span.high))
    for size in "YMDhms":
        one = np.timedelta64(1, size)  # type: ignore[call-overload]
        whole = np.arange(first.astype(f"M8[{size}]"), last.astype(f"M8[{size}]") + one, one)
        if len(whole := whole[whole >= first]) >= 4:
            break
    step = next((each for each in (1, 2, 3, 6, 12) if len(whole) <= 5 * each), len(whole) // 4)
    ticks = whole[::step]
    labels = (
        str(each.astype("M8[m]") if size == "h" else each).rpartition("T")[2] for each in ticks
    )
    places = ticks.astype("M8[s]").astype(float).tolist()
    return Axis(title, span.low, span.high, list(zip(places, labels, strict=True)))


def _extent(values: ArrayLike) -> tuple[float, float]:
    numbers = np.asarray(values, dtype=float)
    finite = numbers[np.isfinite(numbers)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)


def _label(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < size * 1000:
            return f"{value / size:.12g}{suffix}"
    return f"{value:z.12g}".replace("e-0", "e-").replace("e+", "e")


def of_names(title: str, names: list[str], downward: bool = True) -> Axis:
    """A place for each name, from 0."""
    low, high = (len(names) - 0.5, -0.5) if downward else (-0.5, len(names) - 0.5)
    return Axis(title, low, high, [(float(place), name) for place, name in enumerate(names)])
