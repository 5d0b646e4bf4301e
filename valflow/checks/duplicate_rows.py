"""`duplicate-rows`: copies of a row, which splits keep together where they can."""

from functools import partial
from typing import NamedTuple

import numpy as np

from valflow.checks.config_lines import config_line
from valflow.checks.context import CheckContext
from valflow.checks.leaks import leak_findings
from valflow.data.copies import LEAST_SHARE
from valflow.results.folds import Split
from valflow.results.study import Finding

MOST_SPLITS = 20


class Parted(NamedTuple):
    """Copies of a row that a split has put on both its sides."""

    level: str
    share: float  # of the scored rows, that have a copy among the training rows
    columns: tuple[str, ...] = ()


def check(context: CheckContext) -> list[Finding]:
    copies, plan = context.copies, context.plan
    if copies is None:
        return []
    levels = {"test": plan.test, "validate": plan.validation}
    shares = (Parted(level, _share_parted(copies, splits)) for level, splits in levels.items())
    if parted := [each for each in shares if each.share >= LEAST_SHARE]:
        return leak_findings(context, "duplicate-rows", parted, partial(_describe, context))
    count = len(copies) - len(np.unique(copies))
    message = (
        f"{count:,} of the {len(copies):,} rows are copies of another. A row and its copies stay "
        "on one side of every split. Rows that are only nearly equal may still be parted."
    )
    return [Finding(code="duplicate-rows", message=message, level="note")]


def _describe(context: CheckContext, parted: list[Parted]) -> tuple[str, str]:
    scored = "test" if parted[0].level == "test" else "validation"
    message = (
        f"{parted[0].share:.0%} of the {scored} rows have an exact copy among the training rows, "
        "so a model that memorises scores too well. Remove the copies from the data, or let "
        "valflow split the rows, which keeps copies together."
    )
    strategies = {context.plan.test_strategy, context.plan.validation_strategy}
    if strategies.isdisjoint({"column", "file"}):  # the copies are spread over the groups
        return message, config_line("group", None)
    usual = {"test": "holdout", "validate": "kfold"}
    return message, config_line("split", {each.level: usual[each.level] for each in parted})


def _share_parted(copies: np.ndarray, splits: list[Split]) -> float:
    some = splits[:: len(splits) // MOST_SPLITS + 1]
    parted = [np.isin(copies[split.scored], copies[split.train]) for split in some]
    return float(np.concatenate(parted).mean()) if parted else 0.0
