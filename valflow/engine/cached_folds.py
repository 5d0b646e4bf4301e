"""Reads and writes one workload's folds in the cache."""

import re
from collections.abc import Mapping
from dataclasses import replace

from valflow.engine.cache import Cache, CacheEntry, Reuse
from valflow.engine.requests import FitRequest, Fitted, Workload
from valflow.metrics.metric import Metric
from valflow.metrics.score import score
from valflow.results.folds import FoldResult, Score, Undefined
from valflow.support.digests import digest
from valflow.support.secrets import redact, redact_message
from valflow.support.tracebacks import summary

_FIGURE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?|(?<=pid=)\d+")


class CachedFolds:
    """The cache as one workload sees it. A cached fold is scored anew for a new metric."""

    def __init__(
        self, cache: Cache, workload: Workload, reuse: Reuse, secrets: Mapping[str, str]
    ) -> None:
        self._cache, self._reuse, self._secrets = cache, reuse, secrets
        self._dataset, self._keys = workload.dataset, workload.fingerprints
        self._metrics: list[Metric] = workload.metrics.load()
        self._metric_keys = {each.name: each.key for each in self._metrics if each.function is None}

    def read(self, request: FitRequest) -> Fitted | None:
        spec, split = request.candidate.spec, request.split
        if self._reuse == "nothing" or (key := self._key(request)) is None:
            return None
        if self._reuse == "released" and not self._keys.code(spec).is_released:
            return None
        entry = self._cache.read(key)
        if entry is None:
            return None
        train, held_out = entry.result.train, entry.result.held_out
        new = [m for m in self._metrics if m.function or entry.metric_keys.get(m.name) != m.key]
        if new:
            if entry.train_predictions is None:
                return None
            train = train | score(new, self._dataset, split.train, entry.train_predictions)
            held_out = held_out | score(new, self._dataset, split.scored, entry.result.predictions)
        result = replace(
            entry.result,
            train={each.name: train[each.name] for each in self._metrics},
            held_out={each.name: held_out[each.name] for each in self._metrics},
            reused=True,
        )
        return Fitted(_redacted(result, self._secrets) if new else result, outputs=entry.outputs)

    def write(self, request: FitRequest, fitted: Fitted) -> Fitted:
        """Returns it as it would be read back."""
        if fitted.result is None:
            return fitted
        result = _redacted(fitted.result, self._secrets)
        if key := self._key(request):
            entry = CacheEntry(result, fitted.train_predictions, self._metric_keys, fitted.outputs)
            self._cache.write(key, entry)
        return Fitted(result, outputs=fitted.outputs)

    def _key(self, request: FitRequest) -> str | None:
        of_outputs = [getattr(each, "key", None) for each in request.outputs]
        if request.uses_every_row or None in of_outputs:
            return None
        key = self._keys.fold(request.candidate.spec, request.split)
        return digest(key, *of_outputs) if of_outputs else key


def _redacted(result: FoldResult, secrets: Mapping[str, str]) -> FoldResult:
    """The result with its texts free of secrets, and then shortened."""

    def shown(scores: dict[str, Score]) -> dict[str, Score]:
        return {
            name: replace(each, reason=summary(each.reason, secrets))
            if isinstance(each, Undefined)
            else each
            for name, each in scores.items()
        }

    warnings = tuple(dict.fromkeys(_gist(each, secrets) for each in result.warnings))
    if secrets:  # a level may be one, and is in its column's name
        features = {redact(name, secrets): each for name, each in result.learned.features.items()}
        result = replace(result, learned=replace(result.learned, features=features))
    return replace(
        result, train=shown(result.train), held_out=shown(result.held_out), warnings=warnings
    )


def _gist(warning: str, secrets: Mapping[str, str]) -> str:
    """Its first line, without the figures that would make each fold's warning another one."""
    first = redact_message(warning, secrets).partition("\n")[0]
    return summary(_FIGURE.sub("…", first), {}).rstrip(": ")
