"""Intervals for a score of one set of held-out rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

from valflow.metrics import labels
from valflow.metrics.calibration import CalibrationLine
from valflow.metrics.labels import Cost, Count, Macro, OfPositive, Proportion
from valflow.metrics.metric import MeanLoss, Metric
from valflow.metrics.probabilities import FromRanking, RocAuc
from valflow.metrics.regression import R2, MedianAbsoluteError
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import quotient
from valflow.results.folds import Score, Undefined
from valflow.results.records import Estimate
from valflow.stats.bounds import TAILS, bounded, is_negligible, t_quantile, wilson
from valflow.stats.influence import JACKKNIFE_UNITS, jackknife, sample_influences, standard_error
from valflow.stats.tails import tail_allowance
from valflow.stats.units import Units

RESAMPLES = 1_000
FEWEST_RESAMPLES = 200
STUDENTIZED_UNITS = 250
FEWEST_STUDENTIZED = 10  # resamples of fewer units give erratic bounds
RESCORED_ROWS = 1_200  # past this a normal approximation is as good as scoring each resample
MOST_LOG_REACH = 3
LONG_REACH = 4  # standard errors

Loss = Callable[[ScoredRows], np.ndarray]
Interval = tuple[float, float, str]  # low, high, method


class SampleIntervals:
    """Intervals for one set of rows. `among` candidates or segments share the resampling.

    `peers` are the same candidate's other held-out rows, which show how large its errors can get.
    """

    def __init__(
        self,
        units: Units,
        stretch: float,
        seed: int,
        among: int = 1,
        peers: Sequence[ScoredRows] = (),
    ) -> None:
        self.units, self.stretch, self.seed, self.peers = units, stretch, seed, peers
        self.resamples = max(FEWEST_RESAMPLES, RESAMPLES * 20 // max(among, 20))
        self.rescores = len(units.codes) * among <= RESCORED_ROWS
        self.t = stretch * t_quantile(max(units.degrees, 1))
        # A count of successes needs no estimate of its spread, unless rows go together.
        self.z = stretch * t_quantile(math.inf if units.kind == "rows" else max(units.count - 1, 1))

    def estimates(
        self, metrics: Sequence[Metric], rows: ScoredRows, scores: Mapping[str, Score]
    ) -> dict[str, Estimate]:
        return {each.name: self.estimate(each, rows, scores[each.name]) for each in metrics}

    def estimate(
        self, metric: Metric, rows: ScoredRows, value: Score, error: float | None = None
    ) -> Estimate:
        """`error` is the standard error of a value that is not the score of these very rows."""
        if isinstance(value, Undefined):
            return Estimate(value=None, method="none", note=value.reason)
        if metric.formula.is_extreme:
            return Estimate(
                value=value, method="none", note="the worst row so far does not bound the next"
            )
        is_counted = error is None and isinstance(metric.formula, Proportion | Count | Macro)
        if too_few := self.units.too_few if is_counted else self.units.too_few_events:
            return Estimate(value=value, method="none", note=too_few)
        if error is None:
            low, high, method = self._interval(metric, value, rows)
        else:
            low, high, method = self._around(metric, value, error)
        if metric.limits == (0, 1) and value in (0, 1) and is_negligible(high - low, 1):
            # A perfect score shows no spread. No share varies more than one of so many trials.
            low, high = wilson(value, min(self.units.count, max(self.units.events, 1)), self.z)
            method = "Wilson on the rarer class"
        stretched = f", x {self.stretch:g}" if self.stretch > 1 else ""
        return bounded(metric, value, float(low), float(high), method + stretched)

    def _interval(self, metric: Metric, value: float, rows: ScoredRows) -> Interval:
        formula = metric.formula
        if isinstance(formula, MeanLoss | Cost):
            low, high, method = self._studentized(
                lambda each: formula.loss(metric.view(each)), rows
            )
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
        if isinstance(formula, OfPositive) and formula.rate is labels.f1:
            return self._f1(formula, value, self._error(metric, rows), rows)
        if isinstance(formula, Macro):
            return self._macro(metric, formula, value, rows)
        if isinstance(formula, RocAuc) and self.units.are_single_rows:
            return self._around(metric, value, self._delong(metric, rows))
        if isinstance(formula, R2):
            return self._on_log_of_unexplained(metric, value, rows)
        # Percentiles cover too rarely with few clusters.
        few_clusters = self.units.count <= JACKKNIFE_UNITS and self.units.kind != "rows"
        is_slow = formula.is_custom or isinstance(formula, CalibrationLine) or not self.rescores
        if is_slow or few_clusters or isinstance(formula, FromRanking):
            return self._normal(metric, value, rows)
        return self._percentile(value, metric.value(rows.resampled(self._row_draws)))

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

    def _allowance(self, loss: Loss, rows: ScoredRows) -> float:
        return (
            tail_allowance(loss, [rows, *self.peers]) if rows.dataset.task == "regression" else 1.0
        )

    def _studentized(self, loss: Loss, rows: ScoredRows) -> Interval:
        losses = loss(rows)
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
        if varies.mean() < TAILS[1] or self.units.count < FEWEST_STUDENTIZED:
            reach = self.t * standard_error(self.units.sums(by_row))
            method = f"t interval over {self.units.kind}"
            if varies.mean() < TAILS[1] or losses.min() < 0:
                return mean - reach, mean + reach, method
            factor = math.exp(min(reach / mean, MOST_LOG_REACH))
            return mean / factor, max(mean * factor, mean + reach), f"{method} on the log scale"
        down, up = np.quantile(moved[varies] / np.sqrt(spread[varies]), TAILS[::-1]) * [1, -1]
        # A sample that does hold an extreme loss has a long reach already.
        up = max(self.stretch * up, self._allowance(loss, rows) * min(up, LONG_REACH))
        return mean - self.stretch * down * error, mean + up * error, method

    def _trials(self, share: Any, weight: Any, error: float, rows: ScoredRows) -> Any:
        """The independent rows that a share of this much weight is worth."""
        units = self.units
        weights = units.sums(rows.weights) if units.kind == "rows" else rows.weights
        trials = weight * float(rows.total / (weights @ weights))  # Kish's size
        if not units.hold_one_class:
            return trials
        # The next subject may be called wrong in every row, though none of these was.
        subjects = units.count * weight / rows.total
        return np.minimum(
            trials, np.maximum(subjects, share * (1 - share) / (error**2 + subjects**-2))
        )

    def _wilson(self, share: float, weight: float, error: float, rows: ScoredRows) -> Interval:
        trials, method = self._trials(share, weight, error, rows), "Wilson"
        varies = 0 < share < 1 and not is_negligible(error, share)
        if self.units.kind != "rows":
            method = f"Wilson on the effective size of {self.units.kind}"
            if not (varies or self.units.hold_one_class):
                return share, share, method
        if varies and (self.units.kind != "rows" or rows.dataset.weights is not None):
            trials = min(trials, share * (1 - share) / error**2)
        return *wilson(share, trials, self.z), method

    def _f1(self, formula: OfPositive, value: float, error: float, rows: ScoredRows) -> Interval:
        """F1 rises with TP / (TP + FP + FN), which is a share of rows."""
        twice_hits, both = formula.fraction(rows.confusion)
        share, error = value / (2 - value), 2 * error / (2 - value) ** 2
        low, high, method = self._wilson(share, float(both - twice_hits / 2), error, rows)
        return 2 * low / (1 + low), 2 * high / (1 + high), method

    def _macro(self, metric: Metric, formula: Macro, value: float, rows: ScoredRows) -> Interval:
        """A class of few rows may show no spread, so each one's Wilson bounds are a floor."""
        rates = formula.by_class(rows)
        present = ~np.isnan(rates)
        rates, weight = rates[present], formula.rate(rows.confusion)[1][present]
        error = self._error(metric, rows)
        below, above = (
            np.linalg.norm(bounds - rates) / len(rates)  # summed in squares (Zou and Donner 2008)
            for bounds in wilson(rates, self._trials(rates, weight, error, rows), self.z)
        )
        reach = self.z * error
        method = f"Wilson for each class, or t over {self.units.kind} if wider"
        return value - max(below, reach), value + max(above, reach), method

    def _delong(self, metric: Metric, rows: ScoredRows) -> float:
        alike = np.bincount(rows.y)[rows.y]  # the variance is estimated within each class
        by_row = metric.influence(rows) * np.sqrt(quotient(alike, alike - 1, otherwise=0.0))
        return float(np.linalg.norm(by_row))

    def _around(self, metric: Metric, value: float, error: float) -> Interval:
        """A t interval. That of a ranking metric is on the logit scale."""
        reach, over = self.t * error, f"over {self.units.kind}"
        if not metric.formula.ranks or is_negligible(value * (1 - value), 1):
            return value - reach, value + reach, f"t interval {over} (approximate)"
        reach /= value * (1 - value)
        name = "DeLong" if isinstance(metric.formula, RocAuc) else "t interval"
        low, high = expit(logit(value) - reach), expit(logit(value) + reach)
        return low, high, f"{name} {over} on the logit scale"

    def _percentile(self, value: float, values: np.ndarray) -> Interval:
        # Few units understate their own spread, so the percentiles move out as t does from z.
        degrees = self.units.degrees
        tail = ndtr(-t_quantile(degrees) * math.sqrt((degrees + 1) / degrees))
        values = values[np.isfinite(values)]
        bounds = np.quantile(values, [tail, 1 - tail]) if len(values) else np.full(2, np.nan)
        low, high = value + self.stretch * (bounds - value)
        return low, high, f"bootstrap over {self.units.kind} (approximate)"

    def _normal(self, metric: Metric, value: float, rows: ScoredRows) -> Interval:
        units = self.units
        if metric.formula.is_custom:
            units = units.bundled(JACKKNIFE_UNITS, self.seed)
        # With few units the first-order error is too small. The jackknife fails on a median.
        few = units.count <= JACKKNIFE_UNITS and not isinstance(metric.formula, MedianAbsoluteError)
        error = standard_error((jackknife if few else sample_influences)(metric, rows, units))
        fewer_degrees = t_quantile(units.degrees) / t_quantile(self.units.degrees)
        return self._around(metric, value, error * fewer_degrees)

    def _on_log_of_unexplained(self, metric: Metric, value: float, rows: ScoredRows) -> Interval:
        """1 - R2 is a ratio of variances, which errs by a factor."""
        _, high, method = self._normal(metric, value, rows)
        factor = np.exp((high - value) / (1 - value)) if value < 1 else 1.0
        allowance = self._allowance(lambda each: metric.view(each).squared_errors, rows)
        worse = factor + max(allowance / self.stretch - 1, 0) * min(factor - 1, 1)
        return 1 - (1 - value) * worse, 1 - (1 - value) / factor, method
