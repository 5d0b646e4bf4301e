"""What `explain`, a prediction interval and a forecast's steps show, in words and tables."""

import math

from valflow.report.listings import Listing, Row
from valflow.report.methods import term_name
from valflow.results.digits import Digits, number, span
from valflow.results.explanations import Equation, ErrorRange
from valflow.results.records import Estimate
from valflow.results.study import Conclusions, Evaluation
from valflow.support.phrases import counted, listed

NAMED = 3
FEWEST_ROWS = 10  # for a range to be named as the worst


def in_brief(result: Conclusions) -> list[str]:
    """One line for each thing that was asked for."""
    return list(filter(None, [relies_on(result), result.more_rows, interval_in_words(result)]))


def relies_on(result: Conclusions) -> str:
    if not (losses := result.permutation_importance):
        return ""
    digits, means = Digits.of(result, result.metric), {name: s.mean for name, s in losses.items()}
    if all(each is None for each in means.values()):
        return f"No importance could be measured: {next(iter(losses.values())).undefined}"
    sets = {listed(each.columns) + " together": each.together for each in result.stand_ins}
    grouped = {name for each in result.stand_ins for name in each.columns}
    sets |= {name: each for name, each in losses.items() if name not in grouped}
    # One that some folds do as well without has not shown that it matters.
    clear = {
        name: each.mean or 0
        for name, each in sets.items()
        if (each.mean or 0) > (each.std or 0) / 2
    }
    leading = sorted(clear, key=lambda name: -clear[name])[:NAMED]
    if not leading:
        return f"No column clearly worsens {result.metric} when it is shuffled."
    named = "; ".join(f"{name} ({digits(clear[name])})" for name in leading)
    return f"What it relies on most, by the loss of {result.metric} when shuffled: {named}."


def stand_ins(result: Conclusions) -> str:
    if not (sets := [listed(each.columns) for each in result.stand_ins[:NAMED]]):
        return ""
    return (
        "Columns that are much alike can hide one another when one is shuffled alone: "
        f"{'; '.join(sets)}. Go by their importance together."
    )


def importances(result: Conclusions, most: int) -> Listing:
    digits, losses = Digits.of(result, result.metric), result.permutation_importance or {}
    rows = [
        Row([f"{listed(s.columns, 10)}, together", digits.spread(s.together)], "total")
        for s in result.stand_ins[:most]
    ]
    rows += [Row([name, digits.spread(each)]) for name, each in list(losses.items())[:most]]
    notes = [f"The {most} largest of {len(losses):,}."] if len(losses) > most else []
    return Listing(["shuffled", f"loss of {result.metric}"], rows, notes)


def errors(result: Conclusions) -> Listing:
    found, is_number = result.errors_by_range, result.task == "regression"
    digits = Digits(max((each.error for each in found), default=0) if is_number else 0.5)
    worst = worst_range(result)
    rows = [
        Row(
            [
                f"{each.column}: {each.value}",
                f"{each.rows:,}",
                digits(each.error),
                "" if each.bias is None else digits(each.bias),
            ],
            "total" if each is worst else "",
        )
        for each in found
    ]
    what = "predicted minus actual" if is_number else "predicted minus actual share of positives"
    has_bias = any(each.bias is not None for each in found)
    header = ["range", "rows", "mae" if is_number else "misclassified", "bias" if has_bias else ""]
    return Listing(
        header, rows, [f"On the validation rows. The bias is {what}."] if has_bias else []
    )


def worst_range(result: Conclusions) -> ErrorRange | None:
    large = [each for each in result.errors_by_range if each.rows >= FEWEST_ROWS]
    return max(large, key=lambda each: each.error, default=None)


def errs_most(result: Conclusions) -> str:
    worst = worst_range(result)
    return (
        f"Of its leading columns' ranges, it errs most where {worst.column} is {worst.value}."
        if worst and worst.error
        else ""
    )


def learning(result: Conclusions) -> Listing:
    digits, name = Digits.of(result, result.metric), result.metric
    rows = [
        Row([f"{each.rows:,}", digits.spread(each.train), digits.spread(each.val)])
        for each in result.learning_curve or []
    ]
    return Listing(["training rows", f"training {name}", f"validation {name}"], rows)


def interval_in_words(result: Evaluation) -> str:
    if (found := result.prediction_interval) is None:
        return ""
    reach = f"± {number(found.margin)}" + (
        f" on the {found.transform} scale" if found.transform else ""
    )
    if found.transform == "log":
        reach = f"divided and multiplied by {number(math.exp(found.margin))}"
    opening = f"The {100 * found.level:g}% prediction interval is the prediction {reach}."
    if found.coverage is None:
        return f"{opening} There are no test rows to check it on."
    spread = "" if found.low is None else f" ({found.low:.0%} to {found.high:.0%})"
    rows = counted(found.rows, "test row" if isinstance(result, Conclusions) else "row")
    return f"{opening} It held for {found.coverage:.0%}{spread} of {rows}."


def coverage(result: Evaluation) -> Listing:
    rows, found = [], result.prediction_interval
    if found and found.coverage is not None:
        width, share = Digits(found.width or 0), "{:.1%}".format
        overall = Estimate(value=found.coverage, low=found.low, high=found.high, method="")
        parts = [("all rows", found.rows, overall, found.width)]
        parts += [(f"{s.column} = {s.value}", s.rows, s.coverage, s.width) for s in found.segments]
        for name, count, own, size in parts:
            interval = "" if own.low is None else f"{share(own.low)} to {share(own.high)}"
            rows.append(Row([name, f"{count:,}", share(own.value), interval, width(size)]))
    return Listing(["", "rows", "covered", "95% interval", "mean width"], rows)


def steps(result: Conclusions) -> Listing:
    digits = Digits(max((each.mae for each in result.steps_ahead), default=0))
    rows = [
        Row(
            [
                span([each.first, each.last]),
                f"{each.rows:,}",
                digits(each.mae),
                digits(each.baseline_mae),
            ]
        )
        for each in result.steps_ahead
    ]
    return Listing(["steps ahead", "rows", "mae", "baseline"], rows)


def equation(found: Equation) -> Listing:
    rows = [Row(["intercept", f"{found.intercept:z.{found.digits}g}", ""])]
    rows += [
        Row(
            [
                term_name(each),
                f"{each.coefficient:z.{found.digits}g}",
                "" if each.gap is None else f"{each.gap:z.8g}",
            ]
        )
        for each in found.terms
    ]
    has_gaps = any(each.gap is not None for each in found.terms)
    return Listing(["term", "coefficient", "a gap counts as" if has_gaps else ""], rows)
