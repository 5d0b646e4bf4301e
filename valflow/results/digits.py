"""Numbers as tables and sentences show them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from valflow.results.records import Comparison, Estimate, Series
from valflow.results.study import Evaluation

UNDEFINED = "undefined"
COUNTS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Digits:
    """Writes numbers of one kind with the same decimals: four digits of a `typical` one."""

    typical: float
    counts: bool = False

    @classmethod
    def of(cls, result: Evaluation, metric: str) -> "Digits":
        return cls(result.typical(metric), metric in COUNTS)

    def __call__(self, value: float | None) -> str:
        if value is None:
            return UNDEFINED
        if self.counts:
            return f"{value:,.1f}".removesuffix(".0")
        if not math.isfinite(value):
            return str(value)
        typical = 0.5 if self.typical in (0, 1) else self.typical  # most likely a share
        if value and (typical < 1e-5 or abs(value) >= min(max(typical * 1e3, 1e5), 1e10)):
            return f"{value:.2e}"
        decimals = max(0, 3 - math.floor(math.log10(typical))) if typical >= 1e-5 else 0
        if decimals == 5:  # so that shares line up, whether above or below 0.1
            decimals = 4
        return f"{value:z,.{decimals}f}"

    def spread(self, series: Series | None) -> str:
        if series is None or series.mean is None:
            return UNDEFINED
        mean = self(series.mean)
        return mean if series.std is None else f"{mean} ± {self(series.std)}"

    def interval(self, bounds: Estimate | Comparison | None) -> str:
        if bounds is None or bounds.low is None or bounds.high is None:
            return ""
        return f"{self(bounds.low)} to {self(bounds.high)}"


def number(value: float | None) -> str:
    """A number by itself, to four digits."""
    return Digits(abs(value or 0))(value)


def p_value(p: float | None) -> str:
    if p is None:
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def span(sizes: Iterable[int]) -> str:
    """One size, or the range of several."""
    distinct = set(sizes)
    low, high = min(distinct), max(distinct)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def shortened(text: str, most: int) -> str:
    """The text without its middle, since names tend to differ at their ends."""
    if len(text) <= most:
        return text
    head = (most - 3) // 2
    return f"{text[:head]}...{text[head + 3 - most :]}"
