"""Which candidates are not worth the remaining folds."""

import math
from dataclasses import replace

import numpy as np

from valflow.config.scoring import SelectSettings
from valflow.data.dataset import Dataset
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds, CVResults
from valflow.stats.bounds import t_quantile
from valflow.stats.choice import SelectionRule
from valflow.stats.paired import Paired
from valflow.stats.standings import Standings

CONFIDENCE = 0.9
NEGLIGIBLE = 0.005  # of the score: a lead this small is not worth more fits
FEWEST_ROWS = 30
FEWEST_FOLDS = 3  # for their spread to be a guide
MARGIN_SLACK = 2  # the rule's final margin is known only roughly from the first folds


def hopeless(
    cv_results: CVResults, dataset: Dataset, metric: Metric, select: SelectSettings, folds_done: int
) -> list[CandidateFolds]:
    """The candidates that, by the first `folds_done` folds, will not end clearly ahead."""
    splits = cv_results.splits[:folds_done]
    # One period or one site is no sample of the others, however many rows it has.
    folds_differ = dataset.times is not None or cv_results.strategy == "column"
    has_few_rows = sum(len(each.scored) for each in splits) < FEWEST_ROWS
    is_early = folds_done < FEWEST_FOLDS and (folds_differ or has_few_rows)
    if is_early or (cv_results.pooled and has_few_rows) or folds_done >= len(cv_results.splits):
        return []
    running = [
        each
        for each in cv_results.candidates
        if each.status == "ok" and all(each.folds[:folds_done])
    ]
    so_far = CVResults(
        splits,
        [replace(each, folds=each.folds[:folds_done]) for each in running],
        replace(cv_results.baseline, folds=cv_results.baseline.folds[:folds_done]),
        cv_results.pooled,
    )
    standings = Standings(so_far, dataset, metric)
    models = {each.candidate.model for each in running} if select.per == "model" else {None}
    behind: set[int] = set()
    for model in models:
        if len(positions := standings.of_model(model)) > 1:
            entered = sum(model in (None, each.candidate.model) for each in cv_results.candidates)
            # The leader changes often early on, and a few more survivors cost little.
            by_merit = sorted(positions, key=lambda each: -metric.sign * standings.means[each])
            safe = set(by_merit[: math.isqrt(entered)])
            rule = SelectionRule(standings, positions, select)
            behind |= set(_behind(rule, len(cv_results.splits), folds_differ)) - safe
    return [running[each] for each in sorted(behind)]


def _behind(rule: SelectionRule, all_folds: int, folds_differ: bool) -> list[int]:
    standings, level = rule.standings, rule.standings.level
    means = standings.means[rule.positions]
    if (folds_differ or level.repeats_rows) and len(level.splits) >= FEWEST_FOLDS:
        # The question is how these very folds will end, so their overlap does not matter.
        values = np.array([standings.series[at].folds for at in rule.positions], dtype=float)
        paired = Paired.over_splits(values, overlap=0)
    else:
        influences = np.array([standings.influences(at) for at in rule.positions])
        paired = Paired.over_units(means, influences, standings.units)
    if paired.degrees == 0:
        return []
    merits = standings.metric.sign * paired.means
    leader = merits.argmax(keepdims=True)
    errors = np.linalg.norm(paired.spreads - paired.spreads[leader], axis=1)
    errors *= np.sqrt(1 - len(level.splits) / all_folds)
    # The rule may prefer a simpler candidate that is a little behind, but never a less simple one.
    margins = MARGIN_SLACK * rule.margins(leader, merits[leader])
    margins = margins * (rule.preference < rule.preference[leader])
    gaps = merits[leader] - merits - margins + NEGLIGIBLE * abs(merits[leader])
    return rule.positions[gaps > t_quantile(paired.degrees, CONFIDENCE) * errors].tolist()
