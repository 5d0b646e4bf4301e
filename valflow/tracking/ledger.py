"""Counts looks at test rows. Each study run lists its own in tags, which outlive deletion."""

from itertools import islice
from typing import Any

from mlflow.entities import ViewType

from valflow.tracking.keys import short_digest
from valflow.tracking.store import every

_LOOKS_PER_TAG = 400
_EXPERIMENTS_PER_SEARCH = 100


def ledger_key(data_key: str, test_rows_key: str) -> str:
    return f"valflow.looks.{short_digest(data_key, test_rows_key)}"


def with_looks(tags: dict[str, str], key: str, pipeline_keys: list[str]) -> dict[str, str]:
    """The tags to set on a run that has `tags`. Its looks keep their places, so none is lost."""
    looks = list(dict.fromkeys([*_listed(tags, key), *map(short_digest, pipeline_keys)]))
    starts = range(0, len(looks), _LOOKS_PER_TAG)
    return {
        f"{key}.{part}": " ".join(looks[start : start + _LOOKS_PER_TAG])
        for part, start in enumerate(starts)
    }


def count_looks(client: Any, key: str) -> int:
    experiments = (each.experiment_id for each in every(client.search_experiments, ViewType.ALL))
    looks: set[str] = set()
    while some := list(islice(experiments, _EXPERIMENTS_PER_SEARCH)):
        for run in every(client.search_runs, some, f"tags.`{key}.0` != ''", ViewType.ALL):
            looks.update(_listed(run.data.tags, key))
    return len(looks)


def _listed(tags: dict[str, str], key: str) -> list[str]:
    looks: list[str] = []
    part = 0
    while (text := tags.get(f"{key}.{part}")) is not None:
        looks += text.split()
        part += 1
    return looks
