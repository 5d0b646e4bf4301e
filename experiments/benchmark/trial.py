"""What a case is given, and what it gives back."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

# A table's title and headings. Its ratio is always the second figure over the first.
AGAINST_PEER = ("Against the peer", "valflow", "Peer", "Peer / valflow")
GROWTH = ("Ten times the size", "Before", "After", "After / before")
FEEDING = ("Feeding a cluster", "CPU for each fit", "Time of a fit", "Workers kept busy")


@dataclass(frozen=True)
class Reading:
    label: str
    first: float
    second: float
    unit: str = "s"
    table: tuple[str, str, str, str] = AGAINST_PEER


@dataclass(frozen=True)
class Trial:
    root: Path
    scale: float
    peer_first: bool

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.root))

    def both(self, ours, theirs):
        """Calls the two sides. They take turns to go first, from pair to pair."""
        if self.peer_first:
            return (theirs(), ours())[::-1]
        return ours(), theirs()
