"""What `valflow score` prints."""

from rich.console import Console

from valflow.report import insights, later_sentences, listings
from valflow.report.terminal.screen import say, show, show_findings
from valflow.report.terminal.summary import ROWS
from valflow.results.later_score import ScoreResult


def print_score(result: ScoreResult, console: Console) -> None:
    say(console, f" on {result.source}", "bold", label=result.model_uri)
    if result.seen_rows:
        say(console, later_sentences.left_out(result))
    for listing in (
        later_sentences.later_estimates(result),
        listings.classes(result, ROWS),
        listings.segments(result, ROWS, [result.metric]),
    ):
        if listing.rows:
            console.print()
            show(console, listing)
    console.print()
    show_findings(console, [each for each in result.findings if each.code != "below-promise"])
    say(console, result.verdict, "bold")
    for line in (
        later_sentences.versus_promised(result),
        later_sentences.versus_baseline(result)[1],
        insights.interval_in_words(result),
    ):
        if line:
            say(console, line)
    say(console, f"Logged as the run {result.run_id}, with report.html.", "dim")
