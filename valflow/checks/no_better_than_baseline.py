"""`no-better-than-baseline`: the chosen model has not shown that it learned anything."""

from valflow.checks.config_lines import config_line
from valflow.results.digits import Digits
from valflow.results.study import Conclusions, Finding

FAMILIES = {
    "regression": ("Ridge", "RandomForestRegressor"),
    "classification": ("LogisticRegression", "RandomForestClassifier"),
}


def check(result: Conclusions) -> Finding | None:
    own, plain = result.estimates[result.metric].value, result.baseline.estimates.get(result.metric)
    where = "on the test rows" if result.test else "in validation"
    if own is None or plain is None:
        own, plain = result.mean(result.chosen_candidate.val), result.mean(result.baseline.val)
        where = "in validation"
    if own is None or plain is None:
        return None

    digits = Digits.of(result, result.metric)
    rival = f"{digits(plain)} for {result.baseline_in_words}"
    scores = f"{result.metric} is {digits(own)} {where}, against {rival}"
    if result.sign * (own - plain) <= 1e-9 * abs(plain):
        verdict = f"is no better than the baseline: its {scores}."
    elif _may_be_chance(result) and not _is_far_ahead(result, own, plain):
        verdict = f"cannot be told apart from the baseline: its {scores}, which may be chance."
    else:
        return None
    tried = {each.estimator for each in result.candidates}
    untried = [name for name in FAMILIES[result.task] if name not in tried]
    return Finding(
        code="no-better-than-baseline",
        message=f"{result.chosen} {verdict} It needs more telling features, more rows or another "
        "kind of model.",
        cure=config_line("models", {"another": {"estimator": untried[0]}}) if untried else None,
    )


def _may_be_chance(result: Conclusions) -> bool:
    paired = result.baseline.versus_chosen
    if paired is None or paired.difference is None:
        return False
    return paired.low is None or paired.high is None or paired.low <= 0 <= paired.high


def _is_far_ahead(result: Conclusions, own: float, plain: float) -> bool:
    """A few rows give a wide interval even to a model that plainly works."""
    room = abs(plain) / 2 if result.sign < 0 else 1 - plain
    validated = result.gain(result.chosen_candidate.val, result.baseline.val)
    return 0 < room / 2 <= min(validated, result.sign * (own - plain))
