"""`undercovered`: the prediction interval holds less often than it says."""

from valflow.results.study import Conclusions, Evaluation, Finding
from valflow.support.phrases import listed

SHORTFALL = 0.1  # in a segment, where some are bound to fall a little short


def check(result: Evaluation) -> Finding | None:
    if (found := result.prediction_interval) is None or found.coverage is None:
        return None
    promise = f"The {100 * found.level:g}% prediction interval"
    if found.high is not None and found.high < found.level:
        message = (
            f"{promise} held for only {found.coverage:.0%} of the scored rows. Their errors are "
            "larger than those that it was made from, as when things change over time."
        )
        return Finding(code="undercovered", message=message)
    group = result.protocol.group if isinstance(result, Conclusions) else None  # names stay out
    short = [
        f"{share:.0%} where `{each.column}` is {each.value}"
        for each in found.segments
        if (share := each.coverage.value) is not None
        and share < found.level - SHORTFALL
        and (each.coverage.high or 1) < found.level
        and each.column != group
    ]
    if not short:
        return None
    message = f"{promise} holds on average, but for only {listed(short)}."
    if found.transform is None:
        message += " If errors grow with the target, `target_transform: log` lets the bounds grow."
    return Finding(code="undercovered", message=message, level="note")
