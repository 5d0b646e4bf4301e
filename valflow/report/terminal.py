"""What `valflow run` prints when it is done."""

import os
import shlex
from pathlib import Path

from rich.console import Console
from rich.text import Text

from valflow.report import listings, sentences
from valflow.report.formats import COUNTS, Digits, shortened
from valflow.report.listings import Listing, Row
from valflow.report.screen import fits, plain, say, say_some, show, show_findings
from valflow.results.study import Ranking, RunResult, StudyResult

LEADERS = 10
ROWS = 10
MESSAGES = 5
MESSAGE_LENGTH = 400
RUN_PREFIX = 8


def print_run(run: RunResult, console: Console) -> None:
    for result in run.studies:
        _print_study(result, console)
        console.print()
    if run.ranking:
        _print_ranking(run.ranking, console)
        console.print()
    _print_next_steps(run, console)


def _print_study(result: StudyResult, console: Console) -> None:
    say(console, f": {sentences.task(result)}", "bold", label=result.dataset)
    say(console, result.protocol.description, "dim")
    console.print()
    show(console, _widest_leaderboard(result, console))
    _print_messages(console, "Failed, so not chosen:", sentences.failures(result), "red")
    console.print()
    _print_estimates(result, console)
    for listing in (
        listings.classes(result, ROWS),
        listings.segments(result, ROWS, [result.metric]),
        listings.per_model(result),
    ):
        if listing.rows:
            console.print()
            show(console, listing)
    console.print()
    say(console, result.verdict, "bold")
    say(console, " ".join([sentences.versus_baseline(result)[1], *sentences.stability(result)]))
    if result.findings or result.warnings or result.unmet:
        console.print()
    show_findings(console, result.findings)
    _print_messages(console, "Estimators warned:", sentences.warnings(result), "yellow")
    for sentence in result.unmet:
        say(console, sentence, "bold red", label="Requirement missed: ")
    say(console, sentences.effort(result), "dim")
    if result.registered:
        say(console, f"Registered as {result.registered}")


def _widest_leaderboard(result: StudyResult, console: Console) -> Listing:
    """The leaderboard with as many of the other metrics as fit on a line."""
    others = [name for name in result.directions if name != result.metric]
    listing = listings.leaderboard(result, LEADERS, [])
    for count in range(1, len(others) + 1):
        wider = listings.leaderboard(result, LEADERS, others[:count])
        if not fits(console, wider):
            break
        listing = wider
    return listing


def _print_estimates(result: StudyResult, console: Console) -> None:
    say(console, f", {sentences.why_chosen(result)}.", "bold", label=f"Chosen: {result.chosen}")
    counts = [name for name in result.estimates if name in COUNTS and name != result.metric]
    show(console, listings.estimates(result, [m for m in result.directions if m not in counts]))
    if counts:
        values = (f"{m} {Digits.of(result, m)(result.estimates[m].value)}" for m in counts)
        per_split = len(result.protocol.test or result.protocol.validation) > 1
        say(console, f"Counts{' per split' if per_split else ''}: {', '.join(values)}")


def _print_messages(console: Console, title: str, lines: list[str], style: str) -> None:
    if lines:
        say(console, title, f"bold {style}")
        say_some(console, [shortened(line, MESSAGE_LENGTH) for line in lines], MESSAGES)


def _print_ranking(ranking: Ranking, console: Console) -> None:
    say(console, f"Models ranked over {len(ranking.scores)} datasets", "bold")
    listing = listings.ranks(ranking)
    if not fits(console, listing):
        pairs = zip(listing.header[1:], listing.rows[-1].cells[1:], strict=True)
        notes = [*listing.notes, "The report has each model's score on each dataset."]
        listing = Listing(["model", "mean rank"], [Row(list(pair)) for pair in pairs], notes)
    show(console, listing)


def _print_next_steps(run: RunResult, console: Console) -> None:
    default = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path.cwd() / 'mlflow.db'}"
    is_default = run.tracking_uri.replace("\\", "/") == default.replace("\\", "/")
    store = "" if is_default else f" --tracking-uri {shlex.quote(run.tracking_uri)}"
    steps = [(f"valflow ui{store}", "compare candidates and folds in MLflow")]
    for result in run.studies:
        if result.run_id is None:
            continue
        prefix = result.run_id[:RUN_PREFIX]
        which = f" ({result.dataset})" if len(run.studies) > 1 else ""
        steps.append((f"valflow report {prefix}{store}", f"write the report{which}"))
        if result.model_uri:
            steps.append((f"valflow predict {prefix} new.csv{store}", f"use the model{which}"))
    width = max(len(command) for command, _ in steps)
    say(console, "Next:", "bold")
    for command, purpose in steps:
        line = Text.assemble(
            (f"  {plain(command):{width}}", "cyan"), (f"  # {plain(purpose)}", "dim")
        )
        console.print(line, soft_wrap=True)
