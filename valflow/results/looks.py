"""Looks at test rows, as they pass between a study and the ledger."""

from typing import NamedTuple


class Look(NamedTuple):
    """One study's use of its test rows. All but the sketch are digests."""

    target: str  # its name
    data: str  # the target's values
    test_rows: str  # their positions
    procedure: str  # every pipeline that is tested
    sketch: str  # a sample of the test rows' hashes, by which other studies know them


class Looks(NamedTuple):
    """What the ledger holds of one study."""

    ids: frozenset[tuple[str, str]]  # its test rows and its procedures
    sketch: str | None  # None where it is known to share test rows
