"""Findings about a study's data and its results, one a file. docs/findings.md explains each."""

from valflow.checks import (
    duplicate_rows,
    grid_edge,
    groups_span_time,
    imbalanced_accuracy,
    miscalibrated,
    no_better_than_baseline,
    overfitting,
    rare_classes,
    reused_test,
    target_leak,
    undeclared_groups,
    undeclared_time,
    undercovered,
)
from valflow.checks.context import CheckContext
from valflow.checks.subjects import repeated_labels
from valflow.results.study import Conclusions, Finding

BEFORE_FITTING = (groups_span_time, rare_classes, imbalanced_accuracy)
AFTER_FITTING = (
    no_better_than_baseline,
    overfitting,
    miscalibrated,
    undercovered,
    grid_edge,
    reused_test,
)


def find_leaks(context: CheckContext) -> list[Finding]:
    """The findings that stop a run, or would but for `accept`. No test row's target is read."""
    repeated = repeated_labels(context)
    subjects = undeclared_groups.subjects_among(context, repeated)
    # A patient's age settles a label that belongs to the patient, and gives nothing away.
    whose = [each.column for each in repeated if any(own.determines(each) for own in subjects)]
    return [
        *target_leak.check(context, whose),
        *undeclared_groups.check(context, subjects),
        *undeclared_time.check(context, repeated, subjects),
        *duplicate_rows.check(context),
    ]


def before_fitting(context: CheckContext) -> list[Finding]:
    return [*find_leaks(context), *filter(None, (each.check(context) for each in BEFORE_FITTING))]


def after_fitting(result: Conclusions) -> list[Finding]:
    return [finding for each in AFTER_FITTING if (finding := each.check(result))]
