"""The longer tables, for which only the report has room."""

from valflow.report import sentences
from valflow.report.charts.scores import whisker, whisker_axis
from valflow.report.charts.variation import largest_features
from valflow.report.listings import MARKS, Listing, Row, leaderboard_key
from valflow.report.shortlist import dividing_score, leaders, quadrant, standing
from valflow.results.digits import Digits, p_value
from valflow.results.records import Series
from valflow.results.study import SplitSize, StudyResult

MOST_FOLDS = 50
MOST_FEATURES = 4


def leaderboard(result: StudyResult, most: int) -> Listing:
    metric, digits = result.metric, Digits.of(result, result.metric)
    axis, divide = whisker_axis(result), dividing_score(result)
    rows = []
    for rank, each in leaders(result, most):
        kind = standing(result, each)
        versus = None if kind == "chosen" else each.versus_chosen
        cells = [
            f"{MARKS.get(kind, '')} {rank}".strip(),
            each.name,
            digits.spread(each.train.get(metric)),
            digits.spread(each.val.get(metric)),
            digits.interval(each.interval),
            whisker(axis, result.mean(each.val, metric), each.interval),
            p_value(versus.p_adjusted if versus else None),
            quadrant(result, each, divide),
        ]
        rows.append(Row(cells, kind))
    notes = [leaderboard_key(result, rows), *sentences.undefined(result, [metric])]
    if compared := len(rows) > 1:
        notes[0] += " p tests whether any other candidate is better, allowing for their number."
    baseline = result.baseline
    scores = [digits.spread(side.get(metric)) for side in (baseline.train, baseline.val)]
    mark = whisker(axis, result.mean(baseline.val, metric), None)
    rows.append(Row(["", baseline.name, *scores, "", mark, "", ""], "baseline"))
    header = ["", "candidate", f"training {metric}", f"validation {metric}", "95% interval"]
    return Listing([*header, "", "p" if compared else "", "fit"], rows, notes, words=(1, 7))


def all_metrics(result: StudyResult, most: int) -> Listing:
    digits = {metric: Digits.of(result, metric) for metric in result.directions}
    scored = [(each.name, each.val, standing(result, each)) for _, each in leaders(result, most)]
    rows = [
        Row([name, *(write(result.mean(val, metric)) for metric, write in digits.items())], kind)
        for name, val, kind in [*scored, (result.baseline.name, result.baseline.val, "baseline")]
    ]
    return Listing(["candidate", *digits], rows, sentences.undefined(result, digits))


def validation_folds(result: StudyResult) -> Listing:
    """The chosen candidate in each fold: both scores, and its largest coefficients."""
    chosen, metric, digits = (
        result.chosen_candidate,
        result.metric,
        Digits.of(result, result.metric),
    )
    columns = [
        (f"training {metric}", chosen.train.get(metric), digits),
        (f"validation {metric}", chosen.val.get(metric), digits),
    ]
    learned = [("threshold", result.threshold)]
    if fitted := result.coefficients:
        learned.append(("intercept", fitted.intercept))
        learned += [(n, fitted.features[n]) for n in largest_features(fitted, MOST_FEATURES)]
    columns += [
        (name, series, Digits(max(abs(series.mean or 0), series.std or 0, 0.1 * _is_zero(series))))
        for name, series in learned
        if series
    ]
    listing = _by_split(result.protocol.validation, columns)
    if result.protocol.pooled:
        listing.notes.append("The validation mean is the score of all held-out rows together.")
    return listing


def _is_zero(series: Series) -> bool:
    return abs(series.mean or 0) + (series.std or 0) < 1e-12


def tested_splits(result: StudyResult) -> Listing:
    metric, digits = result.metric, Digits.of(result, result.metric)
    columns = [
        (f"test {metric}", (result.test or {}).get(metric), digits),
        ("baseline", (result.baseline.test or {}).get(metric), digits),
    ]
    listing = _by_split(result.protocol.test, columns)
    choices = iter(result.test_choices)
    rows = [Row([*cells, "" if kind else next(choices, "")], kind) for cells, kind in listing.rows]
    header = [*listing.header, "chosen there"]
    return Listing(header, rows, listing.notes, words=(0, len(header) - 1))


def _by_split(splits: list[SplitSize], columns: list[tuple[str, Series | None, Digits]]) -> Listing:
    present = [(name, series, digits) for name, series, digits in columns if series]
    rows = []
    for index, split in enumerate(splits[:MOST_FOLDS]):
        values = (digits(series.folds[index]) for _, series, digits in present)
        rows.append(Row([split.name, f"{split.scored:,}", *values]))
    if len(splits) > 1:
        rows.append(Row(["mean", "", *(d(series.mean) for _, series, d in present)], "total"))
        rows.append(Row(["std", "", *(d(series.std) for _, series, d in present)], "total"))
    notes = []
    if len(splits) > MOST_FOLDS:
        notes.append(
            f"The first {MOST_FOLDS} of {len(splits):,} splits; folds.csv scores them all."
        )
    return Listing(["split", "rows scored", *(name for name, _, _ in present)], rows, notes)
