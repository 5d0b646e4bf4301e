"""Which candidates are worse than the best: cross-validation with confidence (Lei 2020).

A candidate's statistic is its largest t against any rival. That is compared with the largest t
that chance gives among rivals as alike as these, so near copies of a rival cost nothing.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from valflow.metrics.metric import MeanLoss, Metric
from valflow.stats.bounds import t_quantile
from valflow.stats.paired import Paired

DRAWS = 2_000
ALL_RIVALS_UP_TO = (
    400  # candidates. Past that only the leaders are rivals, under Bonferroni's bound
)
LEADERS = 20


@np.errstate(divide="ignore", invalid="ignore")  # a gap without spread has an infinite t
def p_worse(paired: Paired, metric: Metric, task: str, seed: int) -> np.ndarray:
    """For each candidate, the p-value of "no other is better". `paired` has degrees of freedom."""
    count, merits = len(paired.means), metric.sign * paired.means
    is_whole = count <= ALL_RIVALS_UP_TO
    if is_whole and paired.spreads.shape[1] > count:  # the same distances, in fewer columns
        paired = replace(paired, spreads=np.transpose(np.linalg.qr(paired.spreads.T, mode="r")))
    rivals = range(count) if is_whole else np.argsort(-merits)[:LEADERS]
    differences, errors = np.array([paired.against(each) for each in rivals]).transpose(1, 2, 0)
    behind = -metric.sign * differences
    t = np.where(behind == 0, 0, behind / errors).max(axis=1)

    alone = stdtr(paired.degrees, -t)
    p = (count - 1) * alone
    if is_whole:
        unsettled = np.flatnonzero((t > 0) & (p > 2 / DRAWS))
        p[unsettled] = np.minimum(p[unsettled], _by_chance(paired, errors, t, unsettled, seed))
    # The scores picked the direction, so it is never below the two-sided p of that one pair.
    p = np.maximum(p, 2 * alone)
    if task == "regression":
        p = np.fmin(p, _by_markov(paired, metric))
    return np.nan_to_num(p, nan=1.0).clip(max=1.0)


def _by_chance(
    paired: Paired, errors: np.ndarray, t: np.ndarray, candidates: np.ndarray, seed: int
) -> list[float]:
    """How often each one's largest t would be reached, were all the candidates equal."""
    random = np.random.default_rng([seed, 2])
    draws = paired.spreads @ random.standard_normal((paired.spreads.shape[1], DRAWS))
    draws /= np.sqrt(random.chisquare(paired.degrees, DRAWS) / paired.degrees)
    margins = np.where(errors > 0, errors * t[:, None], np.inf)
    return [
        (1 + np.count_nonzero((draws - margins[each, :, None]).max(axis=0) >= draws[each]))
        / (1 + DRAWS)
        for each in candidates
    ]


def _by_markov(paired: Paired, metric: Metric) -> np.ndarray | float:
    """A loss that explodes on one row has a t near 1, however large it is.

    But a mean of losses reaches k times its expectation in at most one sample of k.
    """
    ideal = metric.limits[metric.sign > 0]
    if not math.isfinite(ideal):
        return 1.0
    losses = abs(paired.means - ideal)
    highest = losses + t_quantile(paired.degrees) * np.linalg.norm(paired.spreads, axis=1)
    is_root = isinstance(metric.formula, MeanLoss) and metric.formula.root
    return (highest.min() / losses) ** (2 if is_root else 1)
