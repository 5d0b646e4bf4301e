"""Differences between candidates that were scored on the same rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from valflow.metrics.metric import Metric
from valflow.results.records import Comparison, Estimate
from valflow.stats.bounds import NO_VARIANCE, t_quantile
from valflow.stats.influence import of_tiny_classes, units_for
from valflow.stats.level import Level
from valflow.stats.pooling import Pooled
from valflow.stats.units import Units


@dataclass(frozen=True, eq=False)
class Paired:
    """Paired t-tests. A difference's standard error is the distance of two rows of `spreads`."""

    means: np.ndarray
    spreads: np.ndarray
    degrees: float  # of freedom; 0 when there is too little to go on
    method: str = ""
    too_few: str | None = None

    @classmethod
    def over_splits(cls, values: np.ndarray, overlap: float) -> "Paired":
        """Nadeau and Bengio's, from (candidates, splits). A split that any lacks is left out.

        Splits share rows, so more of them never bring the error below that of `overlap` alone.
        """
        values = values[:, ~np.isnan(values).any(axis=0)]
        splits = values.shape[1]
        means = values.sum(axis=1) / max(splits, 1)
        scale = math.sqrt((1 / splits + overlap) / (splits - 1)) if splits > 1 else 0.0
        return cls(
            *(means, (values - means[:, None]) * scale, max(splits - 1, 0)),
            method=f"Nadeau-Bengio over {splits} splits",
            too_few=None if splits > 1 else "fewer than two splits have a score",
        )

    @classmethod
    def over_repeats(cls, level: Level, values: np.ndarray) -> "Paired":
        paired = cls.over_splits(values, level.overlap)
        degrees, too_few = level.degrees(paired.spreads.shape[1]), level.units.too_few_events
        return replace(paired, degrees=degrees, too_few=too_few or paired.too_few)

    @classmethod
    def over_units(
        cls, means: np.ndarray, influences: np.ndarray, units: Units, stretch: float = 1.0
    ) -> "Paired":
        # Nearly all the spread may come from the few events, so they count as the sample.
        scale = stretch * math.sqrt(1 + 1 / max(units.degrees, 1))
        method = f"t interval over {units.kind}" + (f", x {stretch:g}" if stretch > 1 else "")
        return cls(means, influences * scale, units.degrees, method, units.too_few_events)

    def against(self, reference: int) -> tuple[np.ndarray, np.ndarray]:
        """Each one minus the reference, and its standard error. Rounding error counts as 0."""
        differences = self.means - self.means[reference]
        errors = np.linalg.norm(self.spreads - self.spreads[reference], axis=1)
        size = np.maximum(abs(self.means), abs(self.means[reference]))
        differences[abs(differences) <= 1e-12 * size] = 0
        errors[errors <= 1e-10 * size] = 0
        return differences, errors

    def versus(self, reference: int) -> list[Comparison]:
        return list(map(self._comparison, *self.against(reference)))

    def _comparison(self, difference: float, error: float) -> Comparison:
        if not (self.degrees and 0 < error < math.inf):
            return Comparison(difference=difference, note=self.too_few or NO_VARIANCE)
        reach, p = (
            t_quantile(self.degrees) * error,
            2 * stdtr(self.degrees, -abs(difference) / error),
        )
        return Comparison(
            difference=difference, low=difference - reach, high=difference + reach, p=p
        )


def compared(first: Pooled, second: Pooled, metric: Metric, difference: float) -> Comparison:
    """The difference of two estimates, with an interval from predictions for the same rows."""
    level, both = first.level, (first, second)
    means = np.array([difference, 0.0]) + second.score(metric)
    if level.repeats_rows:
        by_fold = np.array([each.by_fold(metric).folds for each in both], dtype=float)
        if (paired := Paired.over_repeats(level, by_fold)).spreads.shape[1] > 1:
            return replace(paired, means=means).versus(1)[0]
    units = units_for(level, metric)
    influences = np.array(
        [
            np.append(each.influences(metric, units), of_tiny_classes(level, each.folds, metric))
            for each in both
        ]
    )
    return Paired.over_units(means, influences, units, level.paired_stretch).versus(1)[0]


def unpaired(first: Estimate, second: Estimate) -> Comparison:
    """First minus second, from their intervals alone (Zou and Donner 2008)."""
    if first.value is None or second.value is None:
        return Comparison(difference=None, note=first.note if first.value is None else second.note)
    difference = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Comparison(
            difference=difference, note=first.note if first.low is None else second.note
        )
    return Comparison(
        difference=difference,
        low=difference - math.hypot(first.value - first.low, second.high - second.value),
        high=difference + math.hypot(first.high - first.value, second.value - second.low),
    )
