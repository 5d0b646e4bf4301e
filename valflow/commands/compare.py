"""What `valflow compare` prints: how studies differ, and how they score."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from rich.console import Console

from valflow.commands.pairing import difference, why_unpaired
from valflow.report.listings import Listing, Row
from valflow.report.terminal.screen import fits, say, show
from valflow.report.terminal.summary import RUN_PREFIX
from valflow.results.digits import Digits, p_value, shortened
from valflow.results.records import Comparison
from valflow.results.study import SCHEMA_VERSION, StudyResult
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
        for each in _pairings(other, studies[0]):
            say(console, each["sentence"], indent=2)


def comparison_json(studies: Sequence[StoredStudy]) -> str:
    shown = {"run_id", "dataset", "chosen", "metric", "estimates", "model_uri"}
    return json.dumps(
        {
            "schema_version": SCHEMA_VERSION,
            "studies": [
                {"experiment": each.experiment, **each.result.model_dump(include=shown)}
                for each in studies
            ],
            "differences": _differences(studies),
            "comparisons": [each for other in studies[1:] for each in _pairings(other, studies[0])],
        }
    )


def _differences(studies: Sequence[StoredStudy]) -> dict[str, list[str | None]]:
    facts = [_facts(each) for each in studies]
    by_key = {key: [each.get(key) for each in facts] for own in facts for key in own}
    return {key: values for key, values in by_key.items() if len(set(values)) > 1}


def _pairings(study: StoredStudy, reference: StoredStudy) -> list[dict[str, Any]]:
    """The difference on each level where both scored the same targets on the same splits."""
    result, first = study.result, reference.result

    def pairing(
        level: str | None, sentence: str, paired: Comparison | None = None
    ) -> dict[str, Any]:
        numbers = (paired or Comparison(difference=None)).model_dump(
            include={"difference", "low", "high", "p"}
        )
        who = {"run_id": result.run_id, "against": first.run_id, "metric": first.metric}
        return who | {"level": level, "paired": paired is not None, **numbers, "sentence": sentence}

    if first.metric not in result.directions:
        return [pairing(None, f"Not paired: only one of them has {first.metric}.")]
    if study.metric_config(first.metric) != reference.metric_config(first.metric):
        return [pairing(None, f"Not paired: they define {first.metric} differently.")]
    if (result.target, result.positive) != (first.target, first.positive):
        return [pairing(None, "Not paired: their targets differ.")]
    found = []
    for level, title in (("test", "test"), ("val", "validation")):
        if level == "test" and not (result.test or first.test):
            continue
        if reason := why_unpaired(study, reference, level):
            found.append(pairing(level, f"Not paired in {title}: {reason}."))
            continue
        paired = difference(study, reference, level)
        line = f"On the same {title} splits, {_in_words(first, paired)}"
        if level == "val" and any(e.test and len(e.candidates) > 1 for e in (result, first)):
            line += " These folds chose among candidates, so they favour the larger search."
        found.append(pairing(level, line, paired))
    return found


def _print_differences(studies: Sequence[StoredStudy], names: list[str], console: Console) -> None:
    rows = [
        Row([key, *(shortened(value or "-", VALUE_LENGTH) for value in values)])
        for key, values in _differences(studies).items()
    ]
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
    config = flattened(study.config)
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
