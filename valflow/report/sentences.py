"""What the terminal, the report and the notebook say in words."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from valflow.report.shortlist import ranked, standing
from valflow.results.digits import Digits, number
from valflow.results.records import Comparison
from valflow.results.study import Evaluation, Period, Promotion, Ranking, StudyResult
from valflow.support.phrases import counted, listed

RULES = {
    "best": "the best in validation {metric}",
    "one_se": "the simplest within one standard error of the best validation {metric}",
    "within": "the simplest within the tolerance of the best validation {metric}",
}


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:].rstrip('.')}."


def task(result: StudyResult) -> str:
    text = f"{result.task} of {listed(result.target)}"
    if result.positive is not None:
        text += f" (positive: {result.positive})"
    elif result.classes:
        text += f" ({len(result.classes)} classes)"
    return f"{text}, {counted(result.rows, 'row')}, {counted(len(result.features), 'feature')}"


def during(period: Period) -> str:
    first, last = (
        each if isinstance(each, str) else f"{each:.12g}" for each in (period.first, period.last)
    )
    return first if first == last else f"{first} to {last}"


def final_fit(result: StudyResult) -> str:
    refit, final = result.protocol.refit, result.final
    if refit == "none":
        return "No final model was kept."
    if refit == "train":
        return "The final model is the one fitted on the training rows."
    if final is None:
        return "The final model was refitted on all the rows that may train."
    if final.rows == result.rows:
        return f"The final model was refitted on all {counted(result.rows, 'row')}."
    rows = f"{final.rows:,} of {result.rows:,} rows"
    return f"The final model was refitted on the {rows} that `train_where` keeps."


def direction(result: Evaluation) -> str:
    return "lower is better" if result.sign < 0 else "higher is better"


def why_chosen(result: StudyResult) -> str:
    if len(result.candidates) == 1:
        return "the only candidate"
    rule = RULES[result.protocol.rule].format(metric=result.metric)
    tried = sum(each.status != "skipped" for each in result.candidates)
    return f"{rule} of {counted(tried, 'candidate')}"


def ties(result: StudyResult) -> str:
    tied = sum(standing(result, each) == "tied" for each in ranked(result))
    return f"{counted(tied, 'other')} may be as good as the best." if tied else ""


def mishaps(result: StudyResult) -> str:
    statuses: Counter[str] = Counter(each.status for each in result.candidates)
    statuses["skipped"] += result.untried
    fates = {
        "failed": "failed",
        "timeout": "ran out of time",
        "dropped": "left the race early",
        "skipped": "skipped when the budget ran out",
    }
    parts = [f"{statuses[status]:,} {fate}" for status, fate in fates.items() if statuses[status]]
    return sentence(listed(parts)) if parts else ""


def versus_baseline(result: StudyResult) -> tuple[str, str]:
    """`better`, `worse` or `unclear`, and a sentence that says so."""
    where = "on the test rows" if result.test else "in validation"
    if result.estimates[result.metric].correction:
        where += ", allowing for the choice,"
    return lead_in_words(result, result.baseline.versus_chosen, where)


def lead_in_words(result: Evaluation, versus: Comparison | None, where: str) -> tuple[str, str]:
    if versus is None or versus.difference is None:
        return "unclear", f"It cannot be compared with the baseline by {result.metric}."
    digits = Digits.of(result, result.metric)
    gain = -result.sign * versus.difference
    if versus.low is None or versus.high is None:
        return "unclear", (
            f"Its gain over the baseline {where} is {digits(gain)}, with no interval to say "
            f"whether by chance{f': {versus.note}' if versus.note else ''}."
        )
    low, high = sorted((-result.sign * versus.low, -result.sign * versus.high))
    if high < 0:
        return "worse", (
            f"It is worse than the baseline {where} by {digits(-gain)} "
            f"({digits(-high)} to {digits(-low)})."
        )
    amount = f"{digits(gain)} ({digits(low)} to {digits(high)})"
    if low > 0:
        return "better", f"It beats the baseline {where} by {amount}."
    return (
        "unclear",
        f"It cannot be told apart from the baseline {where.rstrip(',')}: the gain is {amount}.",
    )


def promotion_in_words(result: StudyResult, promotion: Promotion) -> str:
    alias, new, old = promotion.alias, promotion.to_version, promotion.from_version
    if old is None or old == new:
        return f"The alias {alias} points to version {new}; no other had it."
    if promotion.moved:
        what = f"The alias {alias} moved from version {old} to version {new}"
    else:
        what = f"The alias {alias} stays with version {old}, and version {new} does not get it"
    if promotion.rule == "always":
        return f"{what}, with no comparison, as `promote` is `always`."
    proof = (
        " `promote: better` asks for proof that it is better." if promotion.rule == "better" else ""
    )
    if promotion.doubt:
        proof = f" {promotion.doubt} `promote: always` moves the alias regardless."
    if promotion.difference is None:
        return f"{what}. Version {old} could not be compared: {promotion.note}.{proof}"
    digits, gain = Digits.of(result, result.metric), result.sign * promotion.difference
    amount = f"{'better' if gain > 0 else 'worse'} by {digits(abs(gain))}" if gain else "the same"
    if promotion.low is not None and promotion.high is not None:
        bounds = sorted(
            each * (-1 if promotion.difference < 0 else 1)
            for each in (promotion.low, promotion.high)
        )
        amount += f" ({digits(bounds[0])} to {digits(bounds[1])})"
        amount += ", which could be chance" if bounds[0] <= 0 else ""
    if promotion.method == "paired":
        where = f"On {counted(promotion.rows, 'row')} that both held out"
        why = f" There is no interval: {promotion.note}." if promotion.note and gain else ""
    else:
        where, why = (
            "By the two studies' estimates",
            f" Version {old} could not be scored on the same rows: {promotion.note}.",
        )
    proof = "" if promotion.moved else proof
    return f"{what}. {where}, the new model's {result.metric} is {amount}.{why}{proof}"


def spread(result: StudyResult) -> str:
    folds = len(result.protocol.validation)
    if result.protocol.pooled:
        return (
            f"Validation scores pool the {folds:,} held-out rows; ± is the spread of single rows."
        )
    return f"Mean ± standard deviation over {folds:,} folds." if folds > 1 else ""


def failures(result: StudyResult) -> list[str]:
    names = defaultdict(list)
    for each in result.candidates:
        if each.status in ("failed", "timeout"):
            names[each.error or each.status].append(each.name)
    return [f"{listed(group, 3)}: {error}" for error, group in names.items()]


def undefined(result: StudyResult, metrics: Iterable[str]) -> list[str]:
    """Why validation scores are missing, each reason once."""
    scored = [(each.name, each.val) for each in ranked(result) if each.status == "ok"]
    names = defaultdict(list)
    for metric in metrics:
        for name, scores in [*scored, (result.baseline.name, result.baseline.val)]:
            if (series := scores.get(metric)) and series.undefined:
                names[metric, series.undefined, series.mean is None].append(name)
    affected = defaultdict(list)
    for (metric, reason, wholly), group in names.items():
        who = "" if len(group) > len(scored) else f" for {listed(group, 3)}"
        affected[f"undefined{'' if wholly else ' in some folds'}{who}: {reason}"].append(metric)
    return [
        f"{', '.join(group)} {'is' if len(group) == 1 else 'are'} {text.rstrip('.')}."
        for text, group in affected.items()
    ]


def estimate_notes(result: StudyResult, shown: Collection[str]) -> list[str]:
    metrics = defaultdict(list)
    for metric, estimate in result.estimates.items():
        if estimate.note and metric in shown:
            metrics[estimate.note.rstrip(".")].append(metric)
    notes = [
        sentence(note) if len(group) == len(shown) else f"{', '.join(group)}: {note}."
        for note, group in metrics.items()
    ]
    lacking = [
        f"{metric} ({series.undefined.rstrip('.')})"
        for metric, series in (result.baseline.test or result.baseline.val).items()
        if metric in shown
        and result.baseline.estimate(metric) is None
        and series.undefined
        and series.undefined not in metrics
    ]
    if lacking:
        notes.append(f"The baseline has no {', '.join(lacking)}.")
    return [*notes, *filter(None, [whose_test_scores(result)])]


def whose_test_scores(result: StudyResult) -> str:
    if not set(result.test_choices) - {result.chosen}:
        return ""
    return (
        "Each test split made its own choice, so the test scores measure the whole procedure "
        "rather than this candidate."
    )


def stability(result: StudyResult) -> list[str]:
    lines = []
    if len(result.test_choices) > 1:
        often = (f"{name} ({n})" for name, n in Counter(result.test_choices).most_common())
        lines.append(f"Chosen in the {len(result.test_choices):,} test splits: {listed(often)}.")
    if result.coefficients and len(result.protocol.validation) > 1:
        changing, total = result.coefficients.sign_changes, len(result.coefficients.features)
        lines.append(
            f"Coefficients that change sign between folds: {len(changing):,} of {total:,} "
            f"({listed(changing, 3)})."
            if changing
            else "No coefficient changes sign between folds."
        )
    if thresholds := _thresholds(result):
        lines.append(f"Decision threshold: {listed(thresholds)}.")
    return lines


def _thresholds(result: StudyResult) -> list[str]:
    parts = []
    if result.final and result.final.threshold is not None:
        parts.append(f"{number(result.final.threshold)} in the final model")
    for series, where in (
        (result.test_threshold, "on the test rows"),
        (result.threshold, "in validation"),
    ):
        if series and series.mean is not None:
            varies = f" ± {Digits(abs(series.mean))(series.std)}" if series.std else ""
            parts.append(f"{number(series.mean)}{varies} {where}")
    return parts


def warnings(result: StudyResult) -> list[str]:
    return [f"{text} ({counted(n, 'fit')})" for text, n in Counter(result.warnings).most_common()]


def effort(result: StudyResult) -> str:
    text = counted(result.fits.done, "fit")
    if result.fits.reused:
        text += f", {result.fits.reused:,} reused"
    if result.test_looks:
        text += f"; {counted(result.test_looks, 'look')} at these test rows so far"
    return f"{text}."


def headline(result: Evaluation) -> tuple[str, str]:
    """The selection metric's estimate and its interval."""
    digits, estimate = Digits.of(result, result.metric), result.estimates[result.metric]
    return digits(estimate.value), digits.interval(estimate)


def rank_tests(ranking: Ranking) -> list[str]:
    friedman = "undefined" if ranking.p is None else f"p = {ranking.p:.3g}"
    differing = [
        f"{pair.first} and {pair.second} (p = {pair.p_adjusted:.3g})"
        for pair in ranking.pairs
        if pair.p_adjusted < 0.05
    ]
    return [
        f"Friedman test: {friedman}. Critical difference of mean ranks: "
        f"{ranking.critical_difference:.2f}.",
        f"These differ after Holm's correction: {listed(differing, 10)}."
        if differing
        else "No pair of models differs after Holm's correction.",
        *(
            f"{model} is not ranked: it has no score on {listed(datasets)}."
            for model, datasets in ranking.left_out.items()
        ),
    ]
