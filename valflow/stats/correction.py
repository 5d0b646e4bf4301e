"""Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018).

The best of many validation scores owes something to luck. Each resample of the units chooses
again by the same rule, and its winner is scored on the units that the resample left out.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from valflow.metrics.metric import Metric
from valflow.results.folds import Undefined
from valflow.results.records import Estimate
from valflow.stats.bounds import bounded, t_quantile
from valflow.stats.choice import ROUNDING, SelectionRule
from valflow.stats.influence import JACKKNIFE_UNITS, influences, standard_error
from valflow.stats.pooling import Pooled
from valflow.stats.series import held_out_scores
from valflow.stats.units import Units

RESAMPLES = 1_000
BUNDLES = 250
RESAMPLES_AT_ONCE = 250
DOUBT = 1.5  # a correction's own margin of error, as a multiple of its size
# Of a candidate on its first so many folds: a score, then each unit's influence on it.
Measure = Callable[[int, int], np.ndarray]


def corrected(
    rule: SelectionRule,
    dropped: list[int],
    metrics: Sequence[Metric],
    plain: dict[str, Estimate],
    seed: int,
) -> dict[str, Estimate]:
    """The chosen one's `plain` estimates, less the optimism of choosing it by this rule.

    Those `dropped` in a race stand in every resample too, since luck decided who was dropped.
    """
    standings = rule.standings
    if standings.units.count < 2:
        note = "not corrected for the choice, as there is only one unit to resample"
        return {name: each.model_copy(update={"note": note}) for name, each in plain.items()}
    deciding, chosen = standings.metric, Pooled(standings.level, standings.folds(rule.choice()))
    if isinstance(chosen.score(deciding), Undefined):
        return plain
    luck = _Bootstrap(rule, dropped, standings.units.bundled(BUNDLES, seed), seed).shift()
    found = dict(plain)
    for metric in metrics:
        if (before := plain[metric.name].value) is not None:
            shift = luck * _slope(chosen, metric, deciding, standings.units, seed)
            after = np.clip(before + (0 if metric.sign * shift > 0 else shift), *metric.limits)
            found[metric.name] = corrected_like(plain[metric.name], metric, before, float(after))
    return found


def _slope(chosen: Pooled, metric: Metric, deciding: Metric, units: Units, seed: int) -> float:
    """How far luck moves a metric, for each step that it moves the deciding one.

    The resamples' winners cannot say: they may differ widely on what did not choose them.
    """
    if metric.name == deciding.name:
        return 1.0
    if metric.formula.is_custom:
        units = units.bundled(JACKKNIFE_UNITS, seed)
    own, leading = (chosen.influences(each, units) for each in (metric, deciding))
    return float(np.nan_to_num(own @ leading / (leading @ leading))) if leading.any() else 0.0


def corrected_like(estimate: Estimate, metric: Metric, before: float, after: float) -> Estimate:
    """The estimate, moved as a correction took another from `before` to `after`."""
    if estimate.value is None or before == after:
        return estimate
    edges = [each for each in metric.limits if math.isfinite(each)]
    value = estimate.value + after - before
    if len(edges) == 1 and edges[0] not in (before, after):  # a loss or a count errs by a factor
        value = edges[0] + (estimate.value - edges[0]) * (after - edges[0]) / (before - edges[0])
    value = float(np.clip(value, *metric.limits))
    moved = Estimate(value=value, method="bias-corrected")
    if estimate.low is not None and estimate.high is not None:
        # The correction is an average: this winner may owe nothing to luck, or everything.
        doubt = DOUBT * (value - estimate.value)
        below, above = (
            math.hypot(each - estimate.value, doubt) for each in (estimate.low, estimate.high)
        )
        moved = bounded(
            metric, value, value - below, value + above, f"bias-corrected; {estimate.method}"
        )
    return moved.model_copy(update={"note": estimate.note, "correction": value - estimate.value})


class _Bootstrap:
    def __init__(self, rule: SelectionRule, dropped: list[int], units: Units, seed: int) -> None:
        self.standings = standings = rule.standings
        self.units, self.chosen = units, rule.choice()
        self._first = cache(partial(standings.level.first, units=units))
        self._bundle_of = np.zeros(standings.units.count, dtype=np.intp)
        self._bundle_of[standings.units.codes] = units.codes

        shares = units.sums(standings.level.shares) / standings.level.shares.sum()
        draws = units.draws(RESAMPLES, seed)
        draws = draws[(draws == 0).any(axis=1)]
        in_bag, self.out_of_bag = (each / (each @ shares)[:, None] for each in (draws, draws == 0))
        self.winners = self._winners(rule, sorted([*rule.positions, *dropped]), in_bag)

    def shift(self) -> float:
        """The resamples' winners less the chosen one, out of the bag. A clear winner's is 0."""
        measure, gaps = self._extended(self._pooled), np.zeros(len(self.winners))
        if rivals := set(self.winners.tolist()) - {self.chosen}:
            chosen = measure(self.chosen)
            for position in rivals:
                gap, won = measure(position) - chosen, self.winners == position
                gaps[won] = gap[0] + self.out_of_bag[won] @ gap[1:]
        return float(gaps[np.isfinite(gaps)].mean()) if np.isfinite(gaps).any() else 0.0

    def _winners(self, rule: SelectionRule, positions: list[int], in_bag: np.ndarray) -> np.ndarray:
        table = np.array(list(map(self._extended(self._mean), positions)))
        stays = self._contends(rule, np.array(positions), table)
        rule = SelectionRule(self.standings, np.array(positions)[stays].tolist(), rule.select)
        means, moves = table[stays, 0], table[stays, 1:]
        # Numerical error would break ties for the best on all units, the left-out included.
        errors = np.linalg.norm(moves, axis=1)
        slack = 1e-4 * float(np.median(errors[errors > 0])) if errors.any() else 0.0
        parts = np.array_split(in_bag, RESAMPLES // RESAMPLES_AT_ONCE)
        return rule.positions[
            np.concatenate([rule.apply(means + each @ moves.T, slack) for each in parts])
        ]

    def _contends(
        self, rule: SelectionRule, positions: np.ndarray, table: np.ndarray
    ) -> np.ndarray:
        """All but those that are far behind on a metric with no worst value.

        A fit that explodes on one row wins the resamples that miss that row and is then scored on
        it. That would swamp the estimate, though such a rival did nothing to flatter the winner.
        """
        standings, metric = self.standings, self.standings.metric
        stays = np.isfinite(table).all(axis=1)
        if not math.isfinite(metric.limits[1] - metric.limits[0]):
            merits = metric.sign * standings.means[rule.positions]
            best = merits.argmax(keepdims=True)
            error = standard_error(standings.influences(rule.positions[best[0]]))
            reach = 2 * t_quantile(standings.units.count - 1) * error + rule.margins(
                best, merits[best]
            )
            stays &= metric.sign * table[:, 0] >= merits[best] - reach - ROUNDING * abs(
                merits[best]
            )
        return stays | (positions == self.chosen)

    def _extended(self, measure: Measure) -> Callable[[int], np.ndarray]:
        """A dropped candidate stands as far from the chosen one as on the folds that it ran."""
        every, of_chosen = len(self.standings.level.splits), cache(partial(measure, self.chosen))

        def on_all_folds(position: int) -> np.ndarray:
            ran = sum(each is not None for each in self.standings.folds(position))
            if ran == every:
                return measure(position, every)
            own = measure(position, ran)
            own[0] += of_chosen(every)[0] - of_chosen(ran)[0]
            # It varies between resamples only as much as it would have on all the rows.
            share = self._first(ran)[0].distinct_rows / self.standings.level.distinct_rows
            own[1:] *= math.sqrt(share)
            return own

        return on_all_folds

    def _mean(self, position: int, count: int) -> np.ndarray:
        standings, metric = self.standings, self.standings.metric
        if count == len(standings.level.splits):
            moves = np.bincount(self._bundle_of, standings.influences(position), self.units.count)
            return np.append(standings.means[position], moves)
        (level, units), folds = self._first(count), standings.folds(position)[:count]
        mean = held_out_scores(level, folds, [metric], standings.left_out)[metric.name].mean
        if mean is None:
            return np.full(1 + units.count, np.nan)
        return np.append(mean, influences(level, folds, metric, units))

    def _pooled(self, position: int, count: int) -> np.ndarray:
        (level, units), metric = self._first(count), self.standings.metric
        pooled = Pooled(level, self.standings.folds(position)[:count])
        if isinstance(score := pooled.score(metric), Undefined):
            return np.full(1 + units.count, np.nan)
        return np.append(score, pooled.influences(metric, units))
