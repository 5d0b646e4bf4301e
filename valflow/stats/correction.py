"""Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018).

The best of many validation scores owes something to luck. Each resample of the units chooses
again by the same rule, and its winner is scored on the units that the resample left out.
"""

import math
from collections.abc import Sequence

import numpy as np

from valflow.metrics.metric import Metric
from valflow.results.study import Estimate, Scores
from valflow.stats.bounds import TAILS, bounded, t_quantile
from valflow.stats.choice import ROUNDING, SelectionRule
from valflow.stats.influence import JACKKNIFE_UNITS, influences, standard_error, units_for
from valflow.stats.units import Units

RESAMPLES = 1_000
BUNDLES = 250
RESAMPLES_AT_ONCE = 250


def corrected(
    rule: SelectionRule,
    scores: Sequence[Scores],
    metrics: Sequence[Metric],
    plain: dict[str, Estimate],
    seed: int,
) -> dict[str, Estimate]:
    """The chosen one's `plain` estimates, less the optimism of choosing by `scores`."""
    standings = rule.standings
    if standings.level.units.count < 2:
        note = "not corrected for the choice, as there is only one unit to resample"
        return {name: each.model_copy(update={"note": note}) for name, each in plain.items()}
    found, rule = dict(plain), _contenders(rule, seed)
    defined = [each for each in metrics if plain[each.name].value is not None]
    for most in (BUNDLES, JACKKNIFE_UNITS):
        coarse = most == JACKKNIFE_UNITS
        own = [
            m
            for m in defined
            if coarse == (m.formula.is_custom or standings.metric.formula.is_custom)
        ]
        if own:
            units = standings.level.units.bundled(most, seed)
            out_of_bag = _out_of_bag(rule, scores, own, units, seed)
            for metric, (winners, chosen) in zip(own, out_of_bag, strict=True):
                found[metric.name] = _estimate(
                    metric, plain[metric.name], winners, chosen, units, len(standings.level.splits)
                )
    return found


def _contenders(rule: SelectionRule, seed: int) -> SelectionRule:
    """The rule without the candidates that are far behind on a metric with no worst value.

    A fit that explodes on one row wins the resamples that miss that row and is then scored on it.
    That would swamp the estimate, though such a rival did nothing to flatter the winner.
    """
    standings, metric = rule.standings, rule.standings.metric
    if math.isfinite(metric.limits[1] - metric.limits[0]):
        return rule
    merits = metric.sign * standings.means[rule.positions]
    best = merits.argmax(keepdims=True)
    units, folds = (
        units_for(standings.level, metric, seed),
        standings.folds(rule.positions[best[0]]),
    )
    error = standard_error(influences(standings.level, folds, [metric], units)[0])
    reach = 2 * t_quantile(units.count - 1) * error + rule.margins(best, merits[best])
    far = merits < merits[best] - reach - ROUNDING * abs(merits[best])
    return SelectionRule(standings, rule.positions[~far].tolist(), rule.select)


def _out_of_bag(
    rule: SelectionRule, scores: Sequence[Scores], metrics: list[Metric], units: Units, seed: int
) -> np.ndarray:
    """(metrics, 2, resamples): the score of each resample's winner, and of the chosen one."""
    standings, level = rule.standings, rule.standings.level
    shares = units.sums(level.shares) / level.shares.sum()
    draws = units.draws(RESAMPLES, seed)
    draws = draws[(draws == 0).any(axis=1)]
    in_bag, out_of_bag = (each / (each @ shares)[:, None] for each in (draws, draws == 0))

    def moves(position: int, of: list[Metric]) -> np.ndarray:
        return influences(level, standings.folds(position), of, units)

    deciding = np.array([moves(each, [standings.metric])[0] for each in rule.positions])
    # Numerical error would break ties in favour of the best on all units, the left-out included.
    errors = np.linalg.norm(deciding, axis=1)
    slack = 1e-4 * float(np.median(errors[errors > 0])) if errors.any() else 0.0
    places = np.concatenate(
        [
            rule.apply(standings.means[rule.positions] + part @ deciding.T, slack)
            for part in np.array_split(in_bag, RESAMPLES // RESAMPLES_AT_ONCE)
        ]
    )

    found = np.full((len(metrics), 2, len(draws)), np.nan)
    chosen_place = int(np.searchsorted(rule.positions, rule.choice()))
    for place in sorted({chosen_place, *places.tolist()}):
        position, won = rule.positions[place], places == place
        means = np.array([scores[position][each.name].mean for each in metrics], dtype=float)
        by_unit = np.zeros((len(metrics), units.count))
        is_deciding = np.array([each.name == standings.metric.name for each in metrics])
        by_unit[is_deciding] = deciding[place]
        if len(others := np.flatnonzero(~np.isnan(means) & ~is_deciding)):
            by_unit[others] = moves(position, [metrics[each] for each in others])
        found[:, 0, won] = means[:, None] + by_unit @ out_of_bag[won].T
        if place == chosen_place:
            found[:, 1] = means[:, None] + by_unit @ out_of_bag.T
    return found


def _estimate(
    metric: Metric,
    plain: Estimate,
    winners: np.ndarray,
    chosen: np.ndarray,
    units: Units,
    splits: int,
) -> Estimate:
    assert plain.value is not None
    defined = np.isfinite(winners - chosen)
    if not defined.any():
        return plain
    # Taken against the chosen one on the same resamples, a clear winner's bias is exactly zero.
    shift = float(np.mean((winners - chosen)[defined]))
    value = float(np.clip(plain.value + shift, *metric.limits))
    method = f"bias-corrected by a bootstrap over {units.kind}"
    if units.too_few:
        return Estimate(value=value, method=method, note=units.too_few)

    widening = t_quantile(units.count - 1) / t_quantile(math.inf)
    if splits == 1:
        # A third of the units varies more than all of them. With several splits that slack
        # stands in for the folds' dependence on each other; one split has none.
        widening /= math.sqrt(math.e - 1)
    below, above = widening * (np.quantile(winners[defined], TAILS) - winners[defined].mean())
    if plain.low is not None and plain.high is not None:
        # Having chosen among several cannot make a score more certain than it would be alone.
        below, above = min(below, plain.low - plain.value), max(above, plain.high - plain.value)
    estimate = bounded(metric, value, value + below, value + above, method)
    estimate.note = estimate.note or plain.note
    return estimate
