"""`overfitting`: a closer fit to the training rows that costs on held-out rows.

A gap between the two sides is no fault by itself: a forest has one, and may still be the best.
"""

from valflow.checks import no_better_than_baseline
from valflow.checks.config_lines import config_line
from valflow.estimators import adapter_named
from valflow.results.digits import Digits
from valflow.results.records import Scores
from valflow.results.study import CandidateResult, Conclusions, Finding
from valflow.support.phrases import listed


def check(result: Conclusions) -> Finding | None:
    return _of_chosen(result) or _of_others(result)


def _of_chosen(result: Conclusions) -> Finding | None:
    chosen, baseline = result.chosen_candidate, result.baseline
    learned = result.gain(chosen.train, baseline.train)
    is_large = learned > 0.1 * abs(result.mean(baseline.train) or 0)
    if baseline.rule or not (is_large and result.gain(chosen.val, baseline.val) <= 0):
        return None
    grid = dict(adapter_named(chosen.estimator).regularising_grid)
    return Finding(
        code="overfitting",
        message=f"{chosen.name} learns its training rows and nothing that carries over: "
        f"{_both_sides(result, chosen)}, where the baseline has "
        f"{_shown(result, baseline.val)}. Restrain it, or use fewer features.",
        cure=config_line("grid", grid) if grid else None,
    )


def _of_others(result: Conclusions) -> Finding | None:
    chosen = result.chosen_candidate
    lead = result.gain(chosen.val, result.baseline.val)
    overfitted = [
        each
        for each in result.candidates
        if each.status == "ok"
        and not (each.versus_chosen and each.versus_chosen.tied and _beats_baseline(result, each))
        and result.gain(each.train, chosen.train) > 0
        and result.gain(chosen.val, each.val) > lead / 2 > 0
    ]
    if not overfitted or no_better_than_baseline.check(result):  # a lead by chance is no measure
        return None
    worst = min(overfitted, key=lambda each: result.gain(each.val, chosen.val))
    return Finding(
        code="overfitting",
        message=f"{listed([each.name for each in overfitted], 3)} fitted the training rows better "
        f"than the chosen candidate, and held-out rows much worse. For {worst.name}, "
        f"{_both_sides(result, worst)}, where the chosen one has "
        f"{_shown(result, chosen.val)}. Validation has already ruled this out.",
        level="note",
    )


def _beats_baseline(result: Conclusions, candidate: CandidateResult) -> bool:
    return result.gain(candidate.val, result.baseline.val) > 0


def _both_sides(result: Conclusions, candidate: CandidateResult) -> str:
    return (
        f"{result.metric} is {_shown(result, candidate.train)} in training and "
        f"{_shown(result, candidate.val)} in validation"
    )


def _shown(result: Conclusions, scores: Scores) -> str:
    return Digits.of(result, result.metric)(result.mean(scores))
