"""`imbalanced-accuracy`: choosing by accuracy where one class dominates."""

from valflow.checks.config_lines import config_line
from valflow.checks.context import CheckContext
from valflow.results.study import Finding

DOMINANT_SHARE = 0.75


def check(context: CheckContext) -> Finding | None:
    classes, counts = context.dataset.classes, context.class_counts
    if classes is None or context.metric != "accuracy":
        return None
    share = counts.max() / counts.sum()
    if share < DOMINANT_SHARE:
        return None
    return Finding(
        code="imbalanced-accuracy",
        message=f"Candidates are chosen by accuracy, but always answering "
        f"{str(classes[counts.argmax()])!r} is already right {share:.0%} of the time. Accuracy "
        "favours models that ignore the rarer rows.",
        cure=config_line("select", {"metric": "balanced_accuracy"}),
    )
