"""Findings about a study's data and its results, one a file. docs/findings.md explains each."""

from valflow.checks import (
    duplicate_rows,
    grid_edge,
    groups_span_time,
    imbalanced_accuracy,
    no_better_than_baseline,
    overfitting,
    rare_classes,
    reused_test,
    target_leak,
    undeclared_groups,
    undeclared_time,
)
from valflow.checks.setting import Setting
from valflow.data.dataset import Dataset
from valflow.results.folds import Plan
from valflow.results.study import Finding, StudyResult

BEFORE_FITTING = (
    target_leak,
    undeclared_groups,
    undeclared_time,
    groups_span_time,
    duplicate_rows,
    rare_classes,
    imbalanced_accuracy,
)
AFTER_FITTING = (no_better_than_baseline, overfitting, grid_edge, reused_test)


def before_fitting(
    dataset: Dataset, plan: Plan, metric_name: str, columns: list[str]
) -> list[Finding]:
    """`columns` are the features that any model uses. No test row is read."""
    setting = Setting(dataset, plan, columns, metric_name)
    return [finding for each in BEFORE_FITTING if (finding := each.check(setting))]


def after_fitting(dataset: Dataset, result: StudyResult) -> list[Finding]:
    return [finding for each in AFTER_FITTING if (finding := each.check(result))]
