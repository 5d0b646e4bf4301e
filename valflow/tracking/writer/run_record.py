"""A run as plain data, the same whichever way it gets into the store."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from valflow.tracking.keys import safe_key
from valflow.tracking.messages import now

LONGEST_NAME = 250
LONGEST_PARAM = 6000
LONGEST_TAG = 8000


@dataclass
class RunRecord:
    """A whole run, or with `run_id` what is to be added to one. A series has a value a step."""

    key: str  # unique in its study, and the same in every attempt
    experiment_id: str
    name: str = ""
    status: str | None = None  # None leaves it as it is
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    series: dict[str, dict[int, float | None]] = field(default_factory=dict)
    start: int = field(default_factory=now)
    time: int = field(default_factory=now)  # of its metrics, and of its end
    run_id: str | None = None

    def __post_init__(self) -> None:
        self.name = self.name[:LONGEST_NAME]
        self.params = {safe_key(key): text[:LONGEST_PARAM] for key, text in self.params.items()}
        self.tags = {safe_key(key): text[:LONGEST_TAG] for key, text in self.tags.items()}
        self.metrics = {
            safe_key(key): each for key, each in self.metrics.items() if _is_number(each)
        }

    @property
    def end(self) -> int | None:
        return None if self.status == "RUNNING" else self.time

    def points(self) -> Iterator[tuple[str, float | None, int, int]]:
        """Key, value, timestamp and step. Sent twice they are the same, so MLflow keeps one."""
        for key, value in self.metrics.items():
            yield key, value, self.time, 0
        for key, values in self.series.items():
            for step, value in values.items():
                if _is_number(value):
                    yield safe_key(key), value, self.start, step

    def beyond(self, stored: "RunRecord") -> "RunRecord | None":
        """What this adds to a stored run, if anything. MLflow never changes a param."""
        news = replace(
            self,
            run_id=stored.run_id,
            start=stored.start,
            status=None if self.status == stored.status else self.status,
            params={key: text for key, text in self.params.items() if key not in stored.params},
            tags={key: text for key, text in self.tags.items() if stored.tags.get(key) != text},
            metrics={
                key: each for key, each in self.metrics.items() if stored.metrics.get(key) != each
            },
        )
        return (
            news if news.status or news.params or news.tags or news.metrics or news.series else None
        )

    def absorb(self, news: "RunRecord") -> None:
        self.status = news.status or self.status
        self.params |= news.params
        self.tags |= news.tags
        self.metrics = {**self.metrics, **news.metrics}


def _is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
