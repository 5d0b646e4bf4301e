"""What `valflow compare` prints: how studies differ, and how they score."""

import json
from collections.abc import Sequence
from functools import partial

import yaml
from rich.console import Console

from valflow.commands.pairing import definition_of, difference, why_unpaired
from valflow.report.listings import Listing, Row
from valflow.report.terminal.screen import fits, say, show
from valflow.report.terminal.summary import RUN_PREFIX
from valflow.results.digits import Digits, p_value, shortened
from valflow.results.study import Comparison, StudyResult
from valflow.support.phrases import flattened
from valflow.tracking.store.stored import StoredStudy

MOST_DIFFERENCES = 40
VALUE_LENGTH = 120


def print_comparison(studies: Sequence[StoredStudy], console: Console) -> None:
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
        say(console, f"{name} against {names[0]}", "bold")
        for line in _paired(other, studies[0]):
            say(console, line, indent=2)


def _print_differences(studies: Sequence[StoredStudy], names: list[str], console: Console) -> None:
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
    listing = Listing(["what differs", *names], rows[:MOST_DIFFERENCES], notes, words)
    if fits(console, listing):
        show(console, listing)
        return
    say(console, "What differs", "bold")
    for (key, *values), _ in listing.rows:
        say(console, key)
        for name, value in zip(names, values, strict=True):
            say(console, value, "dim", label=f"{name}  ", indent=2)
    for note in notes:
        say(console, note, "dim")


def _facts(study: StoredStudy) -> dict[str, str]:
    result, as_json = study.result, partial(json.dumps, default=str, ensure_ascii=False)
    config = flattened(yaml.safe_load(study.artifact("config.yaml")) or {})
    return {
        "data digest": result.digest[:12],
        "rows": f"{result.rows:,}",
        **{key: each if isinstance(each, str) else as_json(each) for key, each in config},
        **{f"{name} version": version for name, version in result.versions.items()},
    }


def _estimates(results: list[StudyResult], names: list[str]) -> Listing:
    selecting = [each.metric for each in results]
    rows = []
    for metric in dict.fromkeys([*selecting, *(m for each in results for m in each.estimates)]):
        having = [(n, r) for n, r in zip(names, results, strict=True) if metric in r.estimates]
        if len(having) < 2 and metric not in selecting:
            continue
        for place, (name, result) in enumerate(having):
            digits, estimate = Digits.of(result, metric), result.estimates[metric]
            source = "test rows" if result.test else "validation"
            cells = [name, digits(estimate.value), digits.interval(estimate), source]
            rows.append(Row(["" if place else metric, *cells]))
    return Listing(["metric", "study", "estimate", "95% interval", "from"], rows, words=(0, 1, 4))


def _paired(study: StoredStudy, reference: StoredStudy) -> list[str]:
    """The difference on each level where both scored the same targets on the same splits."""
    result, first = study.result, reference.result
    if first.metric not in result.directions:
        return [f"Not paired: only one of them has {first.metric}."]
    if definition_of(study, first.metric) != definition_of(reference, first.metric):
        return [f"Not paired: they define {first.metric} differently."]
    if (result.target, result.positive) != (first.target, first.positive):
        return ["Not paired: their targets differ."]
    lines = []
    for level, title in (("test", "test"), ("val", "validation")):
        if level == "test" and not (result.test or first.test):
            continue
        if reason := why_unpaired(study, reference, level):
            lines.append(f"Not paired in {title}: {reason}.")
            continue
        line = (
            f"On the same {title} splits, {_in_words(first, difference(study, reference, level))}"
        )
        if level == "val" and any(
            each.test and len(each.candidates) > 1 for each in (result, first)
        ):
            line += " These folds chose among candidates, so they favour the larger search."
        lines.append(line)
    return lines


def _in_words(reference: StudyResult, paired: Comparison) -> str:
    metric, digits = reference.metric, Digits.of(reference, reference.metric)
    if paired.difference is None:
        return f"{metric} cannot be compared: {paired.note}."
    if paired.difference == 0:
        return f"{metric} is the same."
    way = "better" if reference.sign * paired.difference > 0 else "worse"
    text = f"{metric} is {way} by {digits(abs(paired.difference))}"
    if paired.low is None or paired.high is None:
        why = f": {paired.note}" if paired.note else ""
        return f"{text}, with no interval to say whether by chance{why}."
    evidence = f"difference {digits.interval(paired)}, p {p_value(paired.p)}"
    chance = ", which could be chance" if paired.low <= 0 <= paired.high else ""
    return f"{text}{chance} ({evidence})."
