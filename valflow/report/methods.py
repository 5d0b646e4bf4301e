"""A study as a paper would state it: the methods, and a linear model's equation."""

from collections import Counter

from valflow.report import sentences
from valflow.results.digits import Digits
from valflow.results.explanations import Equation, Term
from valflow.results.study import StudyResult
from valflow.support.phrases import counted, listed, one_line

EVERY = 10**6


def methods(result: StudyResult) -> str:
    parts = [
        *_data(result),
        *_choice(result),
        *_pipeline(result),
        *_evaluation(result),
        sentences.final_fit(result),
    ]
    if software := [f"{name} {version}" for name, version in result.versions.items()]:
        parts.append(f"The software was {listed(software, EVERY)}, with the seed {result.seed}.")
    return " ".join(filter(None, parts))


def texts_of(result: StudyResult) -> dict[str, bytes]:
    """By file name."""
    texts = {"methods.txt": methods(result)}
    if result.final and result.final.equation:
        texts["equation.txt"] = "\n".join(equation_lines(result.final.equation))
    return {name: f"{text}\n".encode() for name, text in texts.items()}


def equation_lines(equation: Equation) -> list[str]:
    lines = [f"{equation.outcome} = {equation.intercept:z.{equation.digits}g}"]
    for term in equation.terms:
        sign, gap = "-" if term.coefficient < 0 else "+", term.gap
        aside = "" if gap is None else f"  (a gap counts as {gap:z.8g})"
        lines.append(
            f"  {sign} {abs(term.coefficient):.{equation.digits}g} * {term_name(term)}{aside}"
        )
    return lines


def term_name(term: Term) -> str:
    return term.column if term.level is None else f"[{term.column} = {term.level}]"


def _data(result: StudyResult) -> list[str]:
    protocol, target = result.protocol, listed(result.target, EVERY)
    if result.positive is not None:
        target += f" (positive class: {result.positive})"
    elif result.classes:
        target += f" ({len(result.classes)} classes)"
    features, rows = counted(len(result.features), "feature"), counted(result.rows, "row")
    parts = [
        f"We predicted {target} from {features} in {rows}.",
        f"The protocol was: {protocol.description.rstrip('.')}.",
    ]
    if protocol.group:
        parts.append(f"Rows with the same {protocol.group} stayed on one side of every split.")
    if protocol.time:
        parts.append(f"Training rows always came earlier in {protocol.time} than scored rows.")
    if protocol.weight:
        is_ignored = any(each.code == "weights-ignored" for each in result.findings)
        fits = (
            ", but not every estimator could take the weights" if is_ignored else ", as were fits"
        )
        parts.append(f"Scores were weighted by {protocol.weight}{fits}.")
    return parts


def _choice(result: StudyResult) -> list[str]:
    if len(result.candidates) == 1:
        only = result.chosen_candidate
        return [
            f"One candidate was fitted, {only.name} ({only.estimator}), with no choice to make."
        ]
    kinds = Counter(each.estimator for each in result.candidates)
    tried = listed([f"{name} ({count:,})" for name, count in kinds.items()], EVERY)
    rule = sentences.RULES[result.protocol.rule].format(metric=result.metric)
    parts = [
        f"We compared {counted(len(result.candidates), 'candidate')}, as settings of {tried}.",
        sentences.mishaps(result),
        f"We chose {result.chosen} ({result.chosen_candidate.estimator}), as {rule}.",
    ]
    if len(result.protocol.test) > 1:
        parts.append("The choice was made again within the training rows of each test split.")
    return parts


def _pipeline(result: StudyResult) -> list[str]:
    parts = []
    if own := [
        f"{k} = {one_line(v)}"
        for k, v in result.settings.items()
        if k not in ("preprocess", "steps")
    ]:
        parts.append(f"Its fixed settings were {listed(own, EVERY)}.")
    if result.steps:
        steps = "; ".join(result.steps)
        parts.append(f"Its preprocessing was fitted on each split's training rows alone: {steps}.")
    return parts


def _evaluation(result: StudyResult) -> list[str]:
    estimate, parts = result.estimates[result.metric], []
    if result.reliability and result.reliability.method:
        method = result.reliability.method
        parts.append(f"Probabilities were calibrated ({method}) on folds within the training rows.")
    if result.threshold:
        is_tuned = (
            len({*result.threshold.folds, result.final and result.final.threshold} - {None}) > 1
        )
        where = (
            "tuned on folds within the training rows" if is_tuned else f"{result.threshold.mean:g}"
        )
        parts.append(f"The decision threshold was {where}.")
    if estimate.value is None:
        return [*parts, result.verdict]
    value, interval = sentences.headline(result)
    spread = f" (95% interval {interval}; method: {estimate.method})" if interval else ""
    source = result.verdict.partition("): it is ")[2]
    parts.append(f"The estimated {result.metric} was {value}{spread}, which is {source}")
    if result.test_looks > 1:
        parts.append(f"These test rows have now been used by {result.test_looks:,} analyses.")
    digits = Digits.of(result, result.metric)
    if (plain := result.baseline.estimate(result.metric)) is not None:
        parts.append(f"The baseline, {result.baseline_in_words}, scored {digits(plain)}.")
    if found := result.prediction_interval:
        parts.append(
            f"{100 * found.level:g}% prediction intervals were set by the conformal quantile of "
            "the absolute validation errors."
        )
    if result.permutation_importance:
        parts.append("Permutation importance was measured on validation rows.")
    return parts
