"""The ledger of looks at test rows. Each study lists its own in tags, which outlive deletion."""

from collections.abc import Iterator
from typing import Any

from mlflow.entities import ViewType

from valflow.support.digests import short_digest
from valflow.tracking.messages import Look, Looks
from valflow.tracking.store.store import every, experiment_batches

_LOOKS = "valflow.looks."  # then the test rows' digest, and a number from 0
_SKETCH = "valflow.rows."  # then the digest of the target's name


def tags_for(look: Look, tags: dict[str, str]) -> dict[str, str]:
    """The tags to set on a run that has `tags`. None of its earlier looks is lost."""
    key = f"{_LOOKS}{_rows_digest(look)}.0"
    procedures = dict.fromkeys([*tags.get(key, "").split(), short_digest(look.procedure)])
    return {key: " ".join(procedures), _sketch_key(look): look.sketch}


def looks_like(client: Any, look: Look, digest: str) -> list[Looks]:
    """Those of every study that may have tested some of the same rows, this one too."""
    own_rows, sketch_key = _rows_digest(look), _sketch_key(look)
    filters = [
        f"tags.`{sketch_key}` != ''",
        # A study from before sketches were kept is known by its rows, or by its data.
        f"tags.`{_LOOKS}{own_rows}.0` != ''",
        f"tags.`valflow.digest` = '{digest}'",
    ]
    found = {}
    for run in _search(client, filters):
        tags = run.data.tags
        ids = {
            (key.removeprefix(_LOOKS).partition(".")[0], procedure)
            for key, text in tags.items()
            if key.startswith(_LOOKS)
            for procedure in text.split()
        }
        sketch = None if any(rows == own_rows for rows, _ in ids) else tags.get(sketch_key)
        found[run.info.run_id] = Looks(frozenset(ids), sketch)
    return list(set(found.values()))


def _search(client: Any, filters: list[str]) -> Iterator[Any]:
    for some in experiment_batches(client, ViewType.ALL):
        for wanted in filters:
            yield from every(client.search_runs, some, wanted, ViewType.ALL)


def _rows_digest(look: Look) -> str:
    return short_digest(look.data, look.test_rows)


def _sketch_key(look: Look) -> str:
    return _SKETCH + short_digest(look.target)
