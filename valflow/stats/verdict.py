"""Conclusions as sentences."""

from collections.abc import Mapping

from valflow.config.scoring import Requirement
from valflow.metrics.metric import Metric
from valflow.metrics.threshold import in_words
from valflow.results.digits import Digits
from valflow.results.records import Estimate
from valflow.results.study import Conclusions
from valflow.stats.absent_classes import ABSENT
from valflow.stats.bounds import WITHHELD
from valflow.stats.pooling import Pooled
from valflow.support.phrases import counted

STEERED = (
    "`tpe` steered by the validation scores, so they flatter its choice beyond correction; "
    "add a `test` split"
)


def verdict(result: Conclusions, metric: Metric, scored: Pooled, candidates: int) -> str:
    """Which number to quote, and why."""
    name, splits = metric.name, scored.level.splits
    estimate, digits, is_test = result.estimates[name], Digits.of(result, name), bool(result.test)
    if estimate.method == WITHHELD:
        return f"There is no {name} to quote: {estimate.note}."
    if estimate.value is None:
        return (
            f"There is no {name} to quote, as it is undefined on the test rows ({estimate.note}); "
            "hold out more rows, or quote another metric."
        )
    if estimate.low is None or estimate.high is None:
        spread = f"no interval: {estimate.note}"
    else:
        spread = f"95% interval {digits(estimate.low)} to {digits(estimate.high)}"

    how = "mean score over" if scored.together(metric) is None else "score of all rows held out in"
    if is_test and len(splits) == 1:
        rows = len(splits[0].scored)
        why = f"the score on {counted(rows, 'test row')} unseen in fitting and choosing"
    elif is_test:
        why = f"the {how} {len(splits):,} test splits, each unseen in fitting and choosing"
    elif not estimate.correction:
        why = f"the {how} {counted(len(splits), 'validation fold')}, "
        why += (
            "with no choice to flatter it" if candidates == 1 else "and owes nothing to the choice"
        )
    else:
        why = (
            f"the {how} {counted(len(splits), 'validation fold')}, "
            f"{digits(estimate.value - estimate.correction)}, corrected for the luck of choosing "
            f"among {candidates:,} candidates"
        )
    if estimate.note and ABSENT in estimate.note:
        why += ", averaged with the classes that those rows lack"
    return f"Quote {name} {digits(estimate.value)} ({spread}): it is {why}."


def unmet(result: Conclusions, require: Mapping[str, Requirement]) -> list[str]:
    missed = []
    for name, wanted in require.items():
        if miss := _miss(wanted, result.estimates[name], Digits.of(result, name)):
            surely = " with confidence" if wanted.confident else ""
            missed.append(f"{name} must be {in_words(wanted)}{surely}, but {miss}.")
    return missed


def _miss(wanted: Requirement, estimate: Estimate, digits: Digits) -> str | None:
    if estimate.value is None:
        return f"it is undefined: {estimate.note}"
    if not wanted.admits(estimate.value):
        return f"its estimate is {_shown(estimate.value, wanted, digits)}"
    if not wanted.confident:
        return None
    if estimate.low is None or estimate.high is None:
        return f"it has no interval: {estimate.note}"
    if wanted.admits(estimate.low) and wanted.admits(estimate.high):
        return None
    low, high = (_shown(each, wanted, digits) for each in (estimate.low, estimate.high))
    return f"its 95% interval is {low} to {high}"


def _shown(value: float, wanted: Requirement, digits: Digits) -> str:
    """In full where rounding would hide a miss."""
    shown = digits(value)
    is_hidden = wanted.admits(float(shown.replace(",", ""))) and not wanted.admits(value)
    return repr(value) if is_hidden else shown
