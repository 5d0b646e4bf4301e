"""What `valflow run` prints when it is done."""

import os
import re
import shlex
from pathlib import Path

from rich.console import Console
from rich.text import Text

from valflow.report import insights, listings, sentences
from valflow.report.listings import Listing, Row
from valflow.report.shortlist import leaders
from valflow.report.terminal.screen import fits, plain, say, say_some, show, show_findings
from valflow.results.digits import COUNTS, Digits, shortened
from valflow.results.study import Ranking, RunResult, StudyResult
from valflow.support.phrases import counted
from valflow.support.secrets import redact

LEADERS = 10
ROWS = 10
METRICS = 15
MESSAGES = 5
MESSAGE_LENGTH = 400
RUN_PREFIX = 8
# With every warning, these notes come before the number, as they say what it is a score of.
ON_THE_NUMBER = ("duplicate-rows", "groups-span-time", "dropped-rows")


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
    if result.untried or any(each.status == "skipped" for each in result.candidates):
        say(console, f"{sentences.mishaps(result)} Run again to go on.", "yellow")
    _print_messages(console, "Failed, so not chosen:", sentences.failures(result), "red")
    console.print()
    later = [
        each for each in result.findings if each.level == "note" and each.code not in ON_THE_NUMBER
    ]
    if first := [each for each in result.findings if each not in later]:
        show_findings(console, first)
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
    for line in (
        sentences.versus_baseline(result)[1],
        *insights.in_brief(result),
        *sentences.stability(result),
    ):
        say(console, line)
    if later or result.warnings or result.unmet:
        console.print()
    show_findings(console, later)
    _print_messages(console, "Estimators warned:", sentences.warnings(result), "yellow")
    for sentence in result.unmet:
        say(console, sentence, "bold red", label="Requirement missed: ")
    say(console, sentences.effort(result), "dim")
    if result.registered:
        say(console, f"Registered as {result.registered}")
    if promotion := result.promotion:
        say(console, promotion.sentence, "" if promotion.moved else "bold red")


def _worth_showing(result: StudyResult) -> list[str]:
    """All but the regression metrics that nobody asked for and that these rows leave undefined."""
    if result.named_metrics is None or result.task == "classification":
        return list(result.directions)
    scores = [result.baseline.val, *(each.val for _, each in leaders(result, LEADERS))]
    return [
        name
        for name in result.directions
        if name in result.named_metrics
        or not any(each[name].undefined for each in [*scores, result.test or scores[0]])
    ]


def _widest_leaderboard(result: StudyResult, console: Console) -> Listing:
    """The leaderboard with as many of the other metrics as fit on a line."""
    others = [name for name in _worth_showing(result) if name != result.metric]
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
    metrics = [name for name in _worth_showing(result) if name not in counts]
    listing = listings.estimates(result, metrics[:METRICS])
    if more := len(metrics) - len(listing.rows):
        listing.notes.append(f"The report has {counted(more, 'more metric')}.")
    show(console, listing)
    if counts:
        values = (f"{m} {Digits.of(result, m)(result.estimates[m].value)}" for m in counts)
        sizes = result.protocol.test or result.protocol.validation
        per_split = len(sizes) > 1 and max(each.scored for each in sizes) > 1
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


def _quoted(text: str) -> str:
    """For a shell, which is to expand each ${NAME} and nothing else."""
    parts = re.split(r"(\$\{\w+\})", text)
    return "".join(
        f'"{part}"' if n % 2 else shlex.quote(part) for n, part in enumerate(parts) if part
    )


def _print_next_steps(run: RunResult, console: Console) -> None:
    default = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path.cwd() / 'mlflow.db'}"
    is_default = run.tracking_uri.replace("\\", "/") == redact(default).replace("\\", "/")
    store = "" if is_default else f" --tracking-uri {_quoted(run.tracking_uri)}"
    runs = {each.dataset: (each.run_id or "latest")[:RUN_PREFIX] for each in run.studies}
    which = "RUN" if len(runs) > 1 else next(iter(runs.values()))
    steps = [
        (f"valflow ui{store}", "compare candidates and folds in MLflow"),
        (f"valflow report {which}{store}", "write the report"),
    ]
    if any(each.model_uri for each in run.studies):
        steps.append((f"valflow predict {which} new.csv{store}", "use the model"))
    width = max(len(command) for command, _ in steps)
    say(console, "Next:", "bold")
    for command, purpose in steps:
        line = Text.assemble(
            (f"  {plain(command):{width}}", "cyan"), (f"  # {plain(purpose)}", "dim")
        )
        console.print(line, soft_wrap=True)
    if len(runs) > 1:
        choices = ", ".join(f"{prefix} ({dataset})" for dataset, prefix in runs.items())
        say(console, f"RUN is one of {choices}.", indent=2)
