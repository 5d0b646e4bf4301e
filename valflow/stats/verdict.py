"""Conclusions as sentences."""

from collections.abc import Mapping

from valflow.config.base import Bounds
from valflow.metrics.threshold import in_words
from valflow.results.study import Estimate
from valflow.stats.level import Level
from valflow.support.phrases import counted, figure

TOGETHER = "of all held-out rows together"
STEERED = "after `race` or `tpe`, only a `test` split gives an honest estimate"


def verdict(
    name: str, estimate: Estimate, test: Level | None, candidates: int, validation_mean: float
) -> str:
    """Which number to quote, and why."""
    if estimate.note == STEERED:
        return (
            f"There is no {name} to quote: the search steered by the validation scores, so they "
            "flatter it beyond correction; add a `test` split."
        )
    if estimate.value is None:
        return (
            f"There is no {name} to quote, as it is undefined on the test rows ({estimate.note}); "
            "hold out more rows, or quote another metric."
        )
    if estimate.low is None or estimate.high is None:
        spread = f"no interval: {estimate.note}"
    else:
        spread = f"95% interval {figure(estimate.low)} to {figure(estimate.high)}"

    if test is not None and len(test.splits) == 1:
        rows = len(test.splits[0].scored)
        why = f"the score on {counted(rows, 'test row')} unseen in fitting and choosing"
    elif test is not None:
        why = (
            f"the score over {len(test.splits):,} test splits, each unseen in fitting and choosing"
        )
    elif candidates == 1:
        why = "the validation score, which no choice among candidates has flattered"
    else:
        why = (
            f"the validation score of {figure(validation_mean)}, corrected for the luck of "
            f"choosing among {candidates:,} candidates"
        )
    if estimate.note == TOGETHER:
        why += ", taking all held-out rows together"
    return f"Quote {name} {figure(estimate.value)} ({spread}): it is {why}."


def unmet(require: Mapping[str, Bounds], estimates: Mapping[str, Estimate]) -> list[str]:
    missed = []
    for name, bounds in require.items():
        estimate, wanted = estimates[name], f"{name} must be {in_words(bounds)}"
        if estimate.value is None:
            missed.append(f"{wanted}, but it is undefined: {estimate.note}.")
        elif not bounds.admits(estimate.value):
            shown = figure(estimate.value)
            if bounds.admits(float(shown.replace(",", ""))):  # rounding hides the miss
                shown = repr(estimate.value)
            missed.append(f"{wanted}, but its estimate is {shown}.")
    return missed
