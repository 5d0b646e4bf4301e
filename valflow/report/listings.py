"""Results as rows of text, which the terminal and the HTML pages both lay out."""

from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from valflow.report import sentences
from valflow.report.shortlist import leaders, ranked, standing
from valflow.results.digits import UNDEFINED, Digits
from valflow.results.records import Scores
from valflow.results.study import Evaluation, Ranking, StudyResult
from valflow.support.phrases import counted

MARKS = {"chosen": "*", "tied": "=", "dropped": "x"}
MEANINGS = {
    "chosen": "chosen",
    "tied": "not shown to be worse than the best",
    "dropped": "dropped in the race",
}


class Row(NamedTuple):
    """One row of a listing."""

    cells: list[str]
    kind: str = ""  # chosen, tied, dropped or baseline


@dataclass
class Listing:
    """A table of text, for the terminal or a page."""

    header: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    words: tuple[int, ...] = (0,)  # the columns that hold words; the others hold numbers


def leaderboard(result: StudyResult, most: int, others: list[str]) -> Listing:
    """The selection metric on both sides, then the validation means of the `others`."""
    metric = result.metric
    digits = {name: Digits.of(result, name) for name in (metric, *others)}

    def scores(train: Scores, val: Scores) -> list[str]:
        spreads = [digits[metric].spread(side.get(metric)) for side in (train, val)]
        return spreads + [digits[name](result.mean(val, name)) for name in others]

    rows = []
    for rank, each in leaders(result, most):
        kind = standing(result, each)
        place = f"{MARKS.get(kind, '')} {rank}".strip()
        rows.append(Row([place, each.name, *scores(each.train, each.val)], kind))
    notes = [leaderboard_key(result, rows)]
    baseline = result.baseline
    rows.append(Row(["", baseline.name, *scores(baseline.train, baseline.val)], "baseline"))
    header = ["", "candidate", f"train {metric}", f"val {metric}", *others]
    return Listing(header, rows, notes + sentences.undefined(result, digits), words=(1,))


def leaderboard_key(result: StudyResult, rows: list[Row]) -> str:
    kinds = {row.kind for row in rows}
    marks = ", ".join(f"{MARKS[kind]} {text}" for kind, text in MEANINGS.items() if kind in kinds)
    parts = [f"{marks}.", f"{sentences.direction(result).capitalize()}.", sentences.spread(result)]
    if result.baseline.rule:
        parts.append(f"The baseline is {result.baseline.rule}.")
    if hidden := len(ranked(result)) - len(rows):
        parts.append(f"{counted(hidden, 'more candidate')} not shown.")
    return " ".join(filter(None, parts))


def estimates(result: StudyResult, metrics: list[str]) -> Listing:
    """The chosen candidate on every metric, beside the baseline on the same rows."""
    rows = []
    for metric in dict.fromkeys([result.metric, *metrics]):
        digits, estimate = Digits.of(result, metric), result.estimates.get(metric)
        cells = [
            metric,
            digits(result.mean(result.chosen_candidate.val, metric)),
            digits(estimate.value if estimate else result.mean(result.test, metric)),
            digits.interval(estimate),
            digits(result.baseline.estimate(metric)),
        ]
        rows.append(Row(cells, "chosen" if metric == result.metric else ""))
    quoted = "test" if result.test else "estimate"
    header = ["metric", "validation", quoted, "95% interval", "baseline"]
    return Listing(header, rows, sentences.estimate_notes(result, [row.cells[0] for row in rows]))


def segments(result: Evaluation, most: int, metrics: list[str]) -> Listing:
    """Up to `most` values of each segment column: those with the most rows."""
    digits = [Digits.of(result, metric) for metric in metrics]
    rows, notes = [], []
    has_events = any(each.events is not None for each in result.segments)
    for column in dict.fromkeys(each.column for each in result.segments):
        values = [each for each in result.segments if each.column == column]
        if len(values) > most:
            notes.append(f"{column}: the {most} largest of {len(values):,} segments.")
            values = sorted(values, key=lambda each: -each.rows)[:most]
        for each in values:
            scores = [each.scores.get(metric) for metric in metrics]
            first, *rest = (d(s.value if s else None) for d, s in zip(digits, scores, strict=True))
            interval = digits[0].interval(scores[0])
            counts = [f"{each.rows:,}", *([f"{each.events:,}"] if has_events else [])]
            rows.append(Row([f"{column} = {each.value}", *counts, first, interval, *rest]))
            if scores[0] and scores[0].note:
                notes.append(f"Where a value or interval is missing: {scores[0].note.rstrip('.')}.")
    header = [
        "segment",
        "rows",
        *(["events"] if has_events else []),
        metrics[0],
        "95% interval",
        *metrics[1:],
    ]
    return Listing(header, rows, list(dict.fromkeys(notes)))


def segment_differences(result: Evaluation, most: int) -> Listing:
    digits, rows = Digits.of(result, result.metric), []
    for each in sorted(result.segments, key=lambda each: -each.rows)[:most]:
        if versus := each.versus_largest:
            largest = max(
                (s for s in result.segments if s.column == each.column), key=lambda s: s.rows
            )
            name = f"{each.column}: {each.value} minus {largest.value}"
            rows.append(Row([name, digits(versus.difference), digits.interval(versus)]))
    note = "The intervals take segments as independent, and do not allow for their number."
    return Listing(["segments", result.metric, "95% interval"], sorted(rows), [note])


def classes(result: Evaluation, most: int) -> Listing:
    """Scores by class; of very many classes, the weakest."""
    scores, notes = result.by_class, []
    if len(scores) > most:
        notes.append(f"The {most} of {len(scores):,} classes with the lowest f1.")
        scores = sorted(scores, key=lambda each: (each.f1 is None, each.f1))[:most]
    share = Digits(0.5)
    rows = [
        Row([each.label, f"{each.rows:,}", *map(share, (each.precision, each.recall, each.f1))])
        for each in scores
    ]
    if any(UNDEFINED in row.cells[2:] for row in rows):
        notes.append("Precision is undefined for a class never predicted, recall for one absent.")
    return Listing(["class", "rows", "precision", "recall", "f1"], rows, notes)


def per_model(result: StudyResult) -> Listing:
    digits = Digits.of(result, result.metric)
    rows = [
        Row(
            [each.model, each.candidate, digits(each.score)],
            "chosen" if each.candidate == result.chosen else "",
        )
        for each in result.per_model
    ]
    score = f"{'test' if result.test else 'estimated'} {result.metric}"
    return Listing(["model", "its best candidate", score], rows, words=(0, 1))


def ranks(ranking: Ranking) -> Listing:
    """Datasets by models, the best mean rank first."""
    models = sorted(ranking.mean_ranks, key=ranking.mean_ranks.__getitem__)
    rows = []
    for dataset, scores in ranking.scores.items():
        digits = Digits(median(map(abs, scores.values())))
        values = (digits(scores.get(model)) for model in models)
        rows.append(Row([f"{dataset} ({ranking.metrics[dataset]})", *values]))
    rows.append(Row(["mean rank", *(f"{ranking.mean_ranks[m]:.2f}" for m in models)], "chosen"))
    return Listing(["dataset", *models], rows, sentences.rank_tests(ranking))
