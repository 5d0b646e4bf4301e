"""What `valflow compare` prints: how studies differ, and how they score."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import pandas as pd
import yaml
from rich.console import Console

from valflow.report.formats import Digits, p_value, shortened
from valflow.report.leaderboard import sign_of
from valflow.report.listings import Listing, Row
from valflow.report.screen import say, show
from valflow.report.terminal import RUN_PREFIX
from valflow.results.study import Comparison, StudyResult

MOST_DIFFERENCES = 40
VALUE_LENGTH = 120


class Stored(Protocol):
    @property
    def result(self) -> StudyResult: ...
    @property
    def experiment(self) -> str: ...
    def artifact(self, name: str) -> bytes: ...


def print_comparison(studies: Sequence[Stored], console: Console) -> None:
    names = [(each.result.run_id or "")[:RUN_PREFIX] for each in studies]
    rows = [
        Row([name, each.experiment, each.result.dataset, each.result.chosen])
        for name, each in zip(names, studies, strict=True)
    ]
    show(console, Listing(["study", "experiment", "dataset", "chosen"], rows, words=(0, 1, 2, 3)))
    console.print()
    _print_differences(studies, names, console)
    console.print()
    show(console, _estimates([each.result for each in studies], names))
    for name, other in zip(names[1:], studies[1:], strict=True):
        console.print()
        say(console, _paired(other, studies[0]), "bold", label=f"{name} minus {names[0]}: ")


def _print_differences(studies: Sequence[Stored], names: list[str], console: Console) -> None:
    facts = [_facts(each) for each in studies]
    rows = []
    for key in dict.fromkeys(key for each in facts for key in each):
        values = [each.get(key, "-") for each in facts]
        if len(set(values)) > 1:
            rows.append(Row([key, *(shortened(value, VALUE_LENGTH) for value in values)]))
    if not rows:
        say(console, "Their configs, data and versions are the same.")
        return
    more = len(rows) - MOST_DIFFERENCES
    notes = [f"{more:,} more differences not shown."] if more > 0 else []
    words = tuple(range(len(names) + 1))
    show(console, Listing(["what differs", *names], rows[:MOST_DIFFERENCES], notes, words))


def _facts(study: Stored) -> dict[str, str]:
    result = study.result
    return {
        "data digest": result.digest[:12],
        "rows": f"{result.rows:,}",
        **dict(_flattened(yaml.safe_load(study.artifact("config.yaml")) or {})),
        **{f"{name} version": version for name, version in result.versions.items()},
    }


def _flattened(section: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            text = (
                value
                if isinstance(value, str)
                else json.dumps(value, default=str, ensure_ascii=False)
            )
            yield f"{prefix}{key}", text


def _estimates(results: list[StudyResult], names: list[str]) -> Listing:
    selecting = [each.metric for each in results]
    rows = []
    for metric in dict.fromkeys([*selecting, *(m for each in results for m in each.estimates)]):
        having = [(n, r) for n, r in zip(names, results, strict=True) if metric in r.estimates]
        if len(having) < 2 and metric not in selecting:
            continue
        for place, (name, result) in enumerate(having):
            digits, estimate = Digits.of(having[0][1], metric), result.estimates[metric]
            source = "test rows" if result.test else "validation"
            cells = [name, digits(estimate.value), digits.interval(estimate), source]
            rows.append(Row(["" if place else metric, *cells]))
    return Listing(["metric", "study", "estimate", "95% interval", "from"], rows, words=(0, 1, 4))


def _paired(study: Stored, reference: Stored) -> str:
    from valflow.inference.paired import paired_difference

    result, first = study.result, reference.result
    metric = first.metric
    if metric not in result.directions:
        return f"not paired, since only one of them has {metric}."
    if result.digest != first.digest:
        return "not paired, since their data differ. Only the intervals above compare them."
    ours, theirs = (
        pd.read_parquet(io.BytesIO(s.artifact("splits.parquet"))) for s in (study, reference)
    )
    lines = []
    for level, title, sizes, scores in (
        ("test", "test", first.protocol.test, (result.test, first.test)),
        (
            "val",
            "validation",
            first.protocol.validation,
            (result.chosen_candidate.val, first.chosen_candidate.val),
        ),
    ):
        if scores[0] and scores[1] and _same_splits(ours, theirs, level):
            paired = paired_difference(scores[0][metric].folds, scores[1][metric].folds, sizes)
            lines.append(f"On the same {title} splits, {_difference(first, paired)}")
    return (
        " ".join(lines)
        or "not paired, since their splits differ. Only the intervals above compare them."
    )


def _same_splits(first: pd.DataFrame, second: pd.DataFrame, level: str) -> bool:
    ours, theirs = (
        each.loc[each["level"] == level, ["fold", "position", "count"]].reset_index(drop=True)
        for each in (first, second)
    )
    return bool(ours.equals(theirs))


def _difference(reference: StudyResult, paired: Comparison) -> str:
    digits = Digits.of(reference, reference.metric)
    text = f"{reference.metric} differs by {digits(paired.difference)}"
    if paired.difference is None or paired.low is None or paired.high is None:
        return f"{text}, with no interval."
    verdict = "better" if sign_of(reference) * paired.difference < 0 else "worse"
    if paired.low <= 0 <= paired.high:
        verdict = "they cannot be told apart"
    return f"{text} ({digits.interval(paired)}, p {p_value(paired.p)}): {verdict}."
