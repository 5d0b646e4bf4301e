"""`rare-classes`: classes with too few rows to learn or to score."""

import numpy as np

from valflow.checks.config_lines import config_line
from valflow.checks.context import CheckContext
from valflow.results.study import Finding
from valflow.support.phrases import listed

FEWEST_IN_CLASS = 10
MOST_LISTED = 30


def check(context: CheckContext) -> Finding | None:
    classes, counts = context.dataset.classes, context.class_counts
    is_rare = counts < FEWEST_IN_CLASS
    if classes is None or not is_rare.any():
        return None
    rare = sorted(zip(counts[is_rare].tolist(), map(str, classes[is_rare]), strict=True))
    common = [each.item() if isinstance(each, np.generic) else each for each in classes[~is_rare]]
    can_drop = 2 <= len(common) <= MOST_LISTED
    where = " outside the test rows" if context.plan.test else ""
    return Finding(
        code="rare-classes",
        message=f"Too few rows{where} to learn or score a class: "
        f"{listed([f'{label!r} has {count}' for count, label in rare])}. Folds may lack such a "
        "class, and one row can swing a score. "
        + ("Merge it with another, or leave it out." if can_drop else "Repeats steady the scores."),
        cure=config_line("where", {context.dataset.target[0]: common})
        if can_drop
        else _repeats(context),
    )


def _repeats(context: CheckContext) -> str | None:
    if context.dataset.times is not None or context.splits[-1].repeat > 0:
        return None
    return config_line("split", {"test": "none", "validate": {"strategy": "kfold", "repeats": 10}})
