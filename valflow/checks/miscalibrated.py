"""`miscalibrated`: the chosen candidate's probabilities cannot be read as chances."""

from valflow.checks.config_lines import config_line
from valflow.results.digits import Digits
from valflow.results.study import Conclusions, Finding

SMALLEST_GAIN = 0.1  # from recalibrating, as a share of the prior's Brier score


def check(result: Conclusions) -> Finding | None:
    found = result.reliability
    if found is None or not found.is_significant:
        return None
    if found.brier - found.recalibrated_brier < SMALLEST_GAIN * found.prior_brier:
        return None
    digits = Digits(found.brier)
    message = (
        f"{result.chosen} gives probabilities that cannot be read as chances. In validation its "
        f"Brier score is {digits(found.brier)}, where always predicting the class shares has "
        f"{digits(found.prior_brier)} and recalibrating would give "
        f"{digits(found.recalibrated_brier)}."
    )
    if abs(found.predicted - found.observed) > 0.2 * min(found.observed, 1 - found.observed):
        message += (
            f" It gives {found.label!r} {found.predicted:.1%} on average, and "
            f"{found.observed:.1%} of the rows are."
        )
    if found.method:
        message += " It is calibrated already, so the held-out rows differ from the training rows."
    else:
        message += f" Calibrate the model `{result.chosen_candidate.model}`."
    return Finding(
        code="miscalibrated",
        message=message,
        cure=None if found.method else config_line("calibrate", "sigmoid"),
        level="warning" if found.brier > found.prior_brier else "note",
    )
