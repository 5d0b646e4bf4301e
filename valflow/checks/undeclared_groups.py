"""`undeclared-groups`: rows of one subject on both sides of a split."""

from valflow.checks.context import CheckContext
from valflow.checks.leaks import leak_findings, role_cure
from valflow.checks.subjects import Labels
from valflow.results.study import Finding
from valflow.support.phrases import listed


def subjects_among(context: CheckContext, repeated: list[Labels]) -> list[Labels]:
    """The likeliest first, without those that only restate another, as a patient's age does."""
    roles = context.dataset.roles
    order = sorted(
        repeated,
        key=lambda each: (
            context.accepts("undeclared-groups", each.columns),
            each.naming,
            len(each.sizes),
        ),
        reverse=True,
    )
    found: list[Labels] = []
    for each in order:
        is_known = any(other.determines(each) for other in found)
        # A forecast for known shops is no leak, and nor is a hospital once its patients are apart.
        is_strict = "time" in roles or ("group" in roles and each.naming < 2)
        if not is_known and (each.owns_the_target if is_strict else each.makes_rows_alike):
            found.append(each)
    return found


def check(context: CheckContext, subjects: list[Labels]) -> list[Finding]:
    parted = [each for each in subjects if _straddles(context, each.column)]
    return leak_findings(context, "undeclared-groups", parted, _describe)


def _describe(subjects: list[Labels]) -> tuple[str, str]:
    first, *others = subjects
    context = first.context
    values = context.dataset.frame[first.column].take(context.rows).nunique()
    alike = f"{first.share:.0%} of the target"
    if first.residual_share > first.share + 0.05:
        alike = f"{first.residual_share:.0%} of what the features leave unexplained"
    message = (
        f"`{first.column}` has {values:,} values that repeat across training and scored rows, and "
        f"knowing which one a row has explains {alike}. A model can score well by recognising "
        f"them.{first.trial.sentence('with them on both sides', 'with them kept apart')}"
    )
    if others:
        message += f" Rows are also alike by {listed([f'`{each.column}`' for each in others])}."
    return message, role_cure(context, "group", first.columns)


def _straddles(context: CheckContext, column: str) -> bool:
    values, plan = context.dataset.frame[column], context.plan
    return plan.pooled or any(
        values.take(split.scored).dropna().isin(values.take(split.train)).mean() > 0.05
        for split in [*context.splits[-3:], *plan.test[:1]]
    )
