"""A stored model's scores on new rows, in words and as a table."""

from valflow.report import sentences
from valflow.report.listings import Listing, Row
from valflow.results.digits import COUNTS, Digits
from valflow.results.later_score import ScoreResult
from valflow.support.phrases import counted


def later_verdict(result: ScoreResult) -> str:
    name, estimate = result.metric, result.estimates[result.metric]
    digits, rows = Digits.of(result, name), counted(result.rows, "row")
    rows += "" if result.seen_rows is None else " that the model did not train on"
    if estimate.value is None:
        return f"{name} is undefined on the {rows}: {estimate.note}."
    spread = (
        f"95% interval {digits.interval(estimate)}"
        if estimate.low is not None
        else f"no interval: {estimate.note}"
    )
    note = f"; {estimate.note.rstrip('.')}" if estimate.note and estimate.low is not None else ""
    return f"{name} is {digits(estimate.value)} ({spread}) on {rows}{note}."


def left_out(result: ScoreResult) -> str:
    return (
        f"Left out {counted(result.seen_rows, 'row')} that it trained on."
        if result.seen_rows
        else ""
    )


def versus_promised(result: ScoreResult) -> str:
    versus, promised = result.versus_promised, result.promised.get(result.metric)
    if versus is None or versus.difference is None or promised is None:
        return ""
    digits = Digits.of(result, result.metric)
    said = f"the {digits(promised.value)} that its study promised"
    way = "better" if result.sign * versus.difference > 0 else "worse"
    if versus.low is None or versus.high is None:
        return f"There is no interval to compare its {result.metric} with {said}."
    if versus.low <= 0 <= versus.high:
        return f"Its {result.metric} is within chance of {said}."
    low, high = sorted(map(abs, (versus.low, versus.high)))
    amount = f"{digits(abs(versus.difference))} ({digits(low)} to {digits(high)})"
    return f"Its {result.metric} is {way} than {said}, by {amount}."


def versus_baseline(result: ScoreResult) -> tuple[str, str]:
    return sentences.lead_in_words(result, result.versus_baseline, "on these rows")


def later_estimates(result: ScoreResult) -> Listing:
    rows = []
    notes: dict[str, list[str]] = {}
    for name in dict.fromkeys([result.metric, *result.directions]):
        digits, estimate = Digits.of(result, name), result.estimates[name]
        # The study's counts are of another number of rows.
        promised = None if name in COUNTS else result.promised.get(name)
        cells = [name, digits(estimate.value), digits.interval(estimate)]
        cells += [digits(promised.value) if promised else "", digits.interval(promised)]
        rows.append(
            Row([*cells, digits(result.baseline[name])], "chosen" if name == result.metric else "")
        )
        if estimate.note:
            notes.setdefault(estimate.note.rstrip("."), []).append(name)
    header = ["metric", "new rows", "95% interval", "promised", "interval", "baseline"]
    return Listing(header, rows, [f"{', '.join(names)}: {note}." for note, names in notes.items()])
