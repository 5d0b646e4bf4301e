"""Differences between candidates that were scored on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from valflow.metrics.metric import Metric
from valflow.results.study import Comparison, Series, SplitSize
from valflow.stats.bounds import ALPHA, t_quantile
from valflow.stats.influence import influences, units_for
from valflow.stats.intervals import overlap_factor
from valflow.stats.level import Folds, Level

ALL_PAIRS_UP_TO = 300  # candidates


@dataclass(frozen=True, eq=False)
class Paired:
    """Paired t-tests. A difference's standard error is the distance of two rows of `spreads`."""

    means: np.ndarray
    spreads: np.ndarray
    degrees: float  # of freedom; 0 when there is too little to go on

    @classmethod
    def over_splits(cls, values: np.ndarray, overlap: float) -> "Paired":
        """`values` is (candidates, splits). A split that any of them lacks is left out."""
        values = values[:, ~np.isnan(values).any(axis=0)]
        splits, means = values.shape[1], values.mean(axis=1)
        scale = overlap_factor(splits, overlap) / np.sqrt(max(splits - 1, 1))
        return cls(means, (values - means[:, None]) * scale, splits - 1)

    @classmethod
    def of(
        cls, level: Level, metric: Metric, entries: Sequence[tuple[Folds, Series]], seed: int
    ) -> "Paired":
        """The paired differences of candidates that each have a mean."""
        if not level.is_one_sample:
            values = np.array([series.folds for _, series in entries], dtype=float)
            paired = cls.over_splits(values, level.overlap)
            return replace(paired, degrees=level.degrees(paired.spreads.shape[1]))
        units = units_for(level, metric, seed)
        spreads = np.array([influences(level, folds, [metric], units)[0] for folds, _ in entries])
        spreads *= np.sqrt(units.count / max(units.count - 1, 1))
        means = np.array([series.mean for _, series in entries])
        return cls(means, spreads, 0 if units.too_few else units.count - 1)

    def versus(self, reference: int) -> list[Comparison]:
        """Each one minus the reference. The data picked it, so Holm's family is all pairs."""
        differences, errors, p = self._against(reference)
        count = len(self.means)
        pairs = count * (count - 1) // 2
        if count <= ALL_PAIRS_UP_TO:
            family = np.concatenate([self._against(each, each + 1)[2] for each in range(count)])
        else:  # the other pairs count as undecided, which can only raise a p-value
            family = np.delete(p, reference)
        family = np.sort(np.nan_to_num(family, nan=1.0))
        places = np.searchsorted(family, p * (1 - 1e-9)).clip(max=len(family) - 1)
        adjusted = holm(family, pairs)[places]
        return [
            self._comparison(*each) for each in zip(differences, errors, p, adjusted, strict=True)
        ]

    def _against(self, reference: int, start: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        differences = self.means[start:] - self.means[reference]
        errors = np.linalg.norm(self.spreads[start:] - self.spreads[reference], axis=1)
        size = np.maximum(abs(self.means[start:]), abs(self.means[reference]))
        differences[abs(differences) <= 1e-12 * size] = 0
        errors[(errors <= 1e-10 * size) | (self.degrees == 0)] = np.nan
        return differences, errors, 2 * stdtr(self.degrees or 1, -abs(differences) / errors)

    def _comparison(self, difference: float, error: float, p: float, adjusted: float) -> Comparison:
        if np.isnan(error):
            return Comparison(difference=difference, tied=bool(difference == 0 or not self.degrees))
        reach = t_quantile(self.degrees) * error
        return Comparison(
            difference=difference,
            low=difference - reach,
            high=difference + reach,
            p=p,
            p_adjusted=adjusted,
            tied=bool(adjusted >= ALPHA),
        )


def holm(p: np.ndarray, tests: int | None = None) -> np.ndarray:
    """Holm's adjustment of the smallest p-values of `tests`; by default these are all of them."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * ((tests or len(p)) - np.arange(len(p))))
    return adjusted.clip(max=1.0)


def paired_difference(
    first: Sequence[float | None],
    second: Sequence[float | None],
    sizes: list[SplitSize],
    bootstrap: bool = False,
) -> Comparison:
    """First minus second, from their scores on the same splits."""
    values = np.array([first, second], dtype=float)
    if np.isnan(values).any(axis=0).all():
        return Comparison(difference=None)
    scored, trained = sum(each.scored for each in sizes), sum(each.train for each in sizes)
    if bootstrap:  # its training size counts rows drawn twice; the distinct ones are the rest
        trained -= scored
    return Paired.over_splits(values, scored / trained).versus(1)[0]
