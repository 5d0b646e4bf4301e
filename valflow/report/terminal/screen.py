"""Writing to a terminal or a pipe. Nothing written here is read as markup."""

import re
from collections.abc import Iterable
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from valflow.report.listings import Listing
from valflow.results.study import Finding

STYLES = {"chosen": "bold green", "dropped": "dim", "baseline": "dim"}
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
GAP = 2
NARROWEST_WORDS = 16


def plain(text: str) -> str:
    """One line, without the characters that a terminal would obey."""
    return CONTROL.sub(lambda found: " " if found[0].isspace() else repr(found[0])[1:-1], text)


def say(console: Console, text: str, style: str = "", *, label: str = "", indent: int = 0) -> None:
    """A paragraph. With a label, the style is the label's."""
    line = Text.assemble((plain(label), style), (plain(text), "" if label else style))
    for part in line.wrap(console, max(console.width - indent, 20), overflow="fold"):
        part.rstrip()
        console.print(Text(" " * indent) + part, soft_wrap=True)


def say_some(console: Console, lines: list[str], most: int, style: str = "") -> None:
    for line in lines[:most]:
        say(console, line, style, indent=2)
    if len(lines) > most:
        say(console, f"and {len(lines) - most:,} more", "dim", indent=2)


def show_findings(console: Console, findings: Iterable[Finding]) -> None:
    for finding in sorted(findings, key=lambda each: each.level != "warning"):
        style = "bold yellow" if finding.level == "warning" else "bold"
        level = "accepted" if finding.accepted else finding.level
        say(console, finding.message, style, label=f"{level} [{finding.code}] ")
        for line in (finding.cure or "").splitlines():
            console.print(Text(f"  cure: {plain(line)}", "cyan"), soft_wrap=True)


def print_decisions(decisions: list[tuple[str, str]], console: Console) -> None:
    """What `init` wrote to close a leak, and the evidence."""
    say(console, "Decided for you. The config has each other choice as a comment.", "bold")
    for line, why in decisions:
        console.print(Text(f"  {plain(line)}", "cyan"), soft_wrap=True)
        say(console, why, indent=4)


def widths(listing: Listing) -> list[int]:
    columns = zip(listing.header, *(row.cells for row in listing.rows), strict=True)
    return [max(cell_len(plain(cell)) for cell in column) for column in columns]


def fits(console: Console, listing: Listing) -> bool:
    return sum(widths(listing)) + GAP * (len(listing.header) - 1) <= console.width


def show(console: Console, listing: Listing) -> None:
    """A table. Words wrap to fit; numbers are never cut, even if the line then runs over."""
    sizes = widths(listing)
    excess = sum(sizes) + GAP * (len(sizes) - 1) - console.width
    for _ in range(excess):
        widest = max(listing.words, key=sizes.__getitem__)
        if sizes[widest] <= NARROWEST_WORDS:
            break
        sizes[widest] -= 1

    table = Table(box=None, pad_edge=False, padding=(0, GAP // 2))
    for column, (title, size) in enumerate(zip(listing.header, sizes, strict=True)):
        side: Any = "left" if column in listing.words else "right"
        table.add_column(Text(plain(title)), justify=side, width=size, overflow="fold")
    for row in listing.rows:
        table.add_row(*(Text(plain(cell)) for cell in row.cells), style=STYLES.get(row.kind))
    whole = console.options.update_width(sum(sizes) + GAP * len(sizes))
    for segments in console.render_lines(table, whole, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
    for note in listing.notes:
        say(console, note, "dim")
