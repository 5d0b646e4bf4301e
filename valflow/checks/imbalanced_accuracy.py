"""`imbalanced-accuracy`: choosing by accuracy where one class dominates."""

from valflow.checks.setting import Setting
from valflow.checks.wording import config_line
from valflow.results.study import Finding

DOMINANT_SHARE = 0.75


def check(setting: Setting) -> Finding | None:
    classes, counts = setting.dataset.classes, setting.class_counts
    if classes is None or setting.metric != "accuracy":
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
