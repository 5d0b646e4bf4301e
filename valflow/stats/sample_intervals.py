"""Intervals for a score of one set of held-out rows."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtr

from valflow.metrics.labels import Cost, Count, Proportion
from valflow.metrics.metric import MeanLoss, Metric
from valflow.metrics.probabilities import RocAuc
from valflow.metrics.regression import R2, MedianAbsoluteError
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import quotient
from valflow.results.folds import Score, Undefined
from valflow.results.study import Estimate
from valflow.stats.bounds import TAILS, bounded, is_negligible, t_quantile
from valflow.stats.influence import JACKKNIFE_UNITS, jackknife, sample_influences, standard_error
from valflow.stats.units import Units

RESAMPLES = 1_000
FEWEST_RESAMPLES = 200
STUDENTIZED_UNITS = 250
RESCORED_ROWS = 1_200  # past this a normal approximation is as good as scoring each resample

Interval = tuple[float, float, str]  # low, high, method


class SampleIntervals:
    """Intervals for one set of rows. `among` candidates or segments share the resampling."""

    def __init__(self, units: Units, seed: int, among: int = 1) -> None:
        self.units = units
        self.seed = seed
        self.resamples = max(FEWEST_RESAMPLES, RESAMPLES * 20 // max(among, 20))
        self.rescores = len(units.codes) * among <= RESCORED_ROWS
        self.t = t_quantile(max(units.count - 1, 1))

    def estimates(
        self, metrics: Sequence[Metric], rows: ScoredRows, scores: Mapping[str, Score]
    ) -> dict[str, Estimate]:
        resampled = rows.resampled(self._row_draws) if self.rescores else None
        found = {}
        for metric in metrics:
            if isinstance(value := scores[metric.name], Undefined):
                found[metric.name] = Estimate(value=None, method="none", note=value.reason)
            elif self.units.too_few:
                found[metric.name] = Estimate(value=value, method="none", note=self.units.too_few)
            else:
                interval = self._interval(metric, value, rows, resampled)
                found[metric.name] = bounded(metric, value, *interval)
        return found

    def _interval(
        self, metric: Metric, value: float, rows: ScoredRows, resampled: ScoredRows | None
    ) -> Interval:
        formula = metric.formula
        if isinstance(formula, MeanLoss | Cost):
            low, high, method = self._studentized(formula.loss(metric.view(rows)), rows)
            if isinstance(formula, MeanLoss) and formula.root:
                return math.sqrt(max(low, 0)), math.sqrt(max(high, 0)), method
            return low, high, method
        if isinstance(formula, Proportion):
            trials = float(formula.fraction(rows.confusion)[1])
            return self._wilson(value, trials, self._error(metric, rows), rows)
        if isinstance(formula, Count):
            total = float(rows.total)
            error = self._error(metric, rows) / total
            low, high, method = self._wilson(value / total, total, error, rows)
            return low * total, high * total, f"{method}, as a count of the scored rows"
        if isinstance(formula, RocAuc):
            return self._delong(metric, value, rows)
        if isinstance(formula, R2):
            return self._on_log_of_unexplained(metric, value, rows)
        # Percentiles cover too rarely with few clusters, but the jackknife fails on a median.
        few_clusters = self.units.count <= JACKKNIFE_UNITS and self.units.kind != "rows"
        by_jackknife = few_clusters and not isinstance(formula, MedianAbsoluteError)
        if resampled is None or formula.is_custom or by_jackknife:
            return self._normal(metric, value, rows)
        return self._percentile(metric.value(resampled))

    @cached_property
    def _row_draws(self) -> np.ndarray:
        return self.units.draws(self.resamples, self.seed).take(self.units.codes, axis=1)

    @cached_property
    def _bundles(self) -> Units:
        return self.units.bundled(STUDENTIZED_UNITS, self.seed)

    @cached_property
    def _bundle_draws(self) -> np.ndarray:
        return self._bundles.draws(self.resamples, self.seed)

    def _error(self, metric: Metric, rows: ScoredRows) -> float:
        return standard_error(sample_influences(metric, rows, self.units))

    def _studentized(self, losses: np.ndarray, rows: ScoredRows) -> Interval:
        mean, shares = float(rows.mean(losses)), rows.weights / rows.total
        by_row = (losses - mean) * shares
        error = float(np.linalg.norm(self.units.sums(by_row)))
        method = f"studentized bootstrap over {self.units.kind}"
        if is_negligible(error, mean):
            return mean, mean, method
        moves, sizes = self._bundles.sums(by_row) / error, self._bundles.sums(shares)
        terms = np.column_stack([moves, sizes, moves * moves, moves * sizes, sizes * sizes])
        moved, size, squares, products, size_squares = (self._bundle_draws @ terms).T
        shift = moved / size
        spread = squares - 2 * shift * products + shift * shift * size_squares
        # A resample of equal losses has no spread, and would put a bound at infinity.
        varies = spread > 1e-9
        if varies.mean() < TAILS[1]:
            reach = self.t * standard_error(self.units.sums(by_row))
            return mean - reach, mean + reach, f"t interval over {self.units.kind}"
        below, above = np.quantile(moved[varies] / np.sqrt(spread[varies]), TAILS)
        return mean - above * error, mean - below * error, method

    def _wilson(self, share: float, trials: float, error: float, rows: ScoredRows) -> Interval:
        z, method = t_quantile(math.inf), "Wilson"
        weights = self.units.sums(rows.weights) if self.units.kind == "rows" else rows.weights
        trials *= float(rows.total / (weights @ weights))  # Kish's size, where weights differ
        if not self.units.are_single_rows:
            z, method = self.t, f"Wilson on the effective size of {self.units.kind}"
        if not self.units.are_single_rows or rows.dataset.weights is not None:
            if 0 < share < 1 and not is_negligible(error, share):
                trials = min(trials, share * (1 - share) / error**2)
            elif self.units.kind != "rows":
                return share, share, method
        pull = z * z / trials
        reach = math.sqrt(max(pull * share * (1 - share), 0) + pull * pull / 4)
        low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        return low, high, method

    def _delong(self, metric: Metric, value: float, rows: ScoredRows) -> Interval:
        if self.units.are_single_rows:
            alike = np.bincount(rows.y)[rows.y]  # the variance is estimated within each class
            by_row = metric.influence(rows) * np.sqrt(quotient(alike, alike - 1, otherwise=0.0))
            reach = t_quantile(math.inf) * float(np.linalg.norm(by_row))
            method = "DeLong on the logit scale"
        else:
            reach = self.t * self._error(metric, rows)
            method = f"DeLong over {self.units.kind} on the logit scale"
        if is_negligible(value * (1 - value), 1):
            return value, value, method
        reach /= value * (1 - value)
        return float(expit(logit(value) - reach)), float(expit(logit(value) + reach)), method

    def _percentile(self, values: np.ndarray) -> Interval:
        # Few units understate their own spread, so the percentiles move out as t does from z.
        tail = ndtr(-self.t * math.sqrt(self.units.count / (self.units.count - 1)))
        values = values[np.isfinite(values)]
        low, high = np.quantile(values, [tail, 1 - tail]) if len(values) else (math.nan, math.nan)
        return low, high, f"bootstrap over {self.units.kind} (approximate)"

    def _normal(self, metric: Metric, value: float, rows: ScoredRows) -> Interval:
        units = self.units
        if metric.formula.is_custom:
            units = units.bundled(JACKKNIFE_UNITS, self.seed)
        # With few units the first-order error is too small; the jackknife's is not.
        few = units.count <= JACKKNIFE_UNITS and not isinstance(metric.formula, MedianAbsoluteError)
        influences_of = jackknife if few else sample_influences
        reach = t_quantile(units.count - 1) * standard_error(influences_of(metric, rows, units))
        return value - reach, value + reach, f"t interval over {units.kind} (approximate)"

    def _on_log_of_unexplained(self, metric: Metric, value: float, rows: ScoredRows) -> Interval:
        """1 - R2 is a ratio of variances, which errs by a factor."""
        _, high, method = self._normal(metric, value, rows)
        factor = np.exp((high - value) / (1 - value)) if value < 1 else 1.0
        return 1 - (1 - value) * factor, 1 - (1 - value) / factor, method
