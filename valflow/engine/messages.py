"""A fold's warnings and reasons, as they are cached and shown."""

import re
from collections.abc import Mapping
from dataclasses import replace

from valflow.results.folds import FoldResult, Score, Undefined
from valflow.support.secrets import redact, redact_message
from valflow.support.tracebacks import summary

_FIGURE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?|(?<=pid=)\d+")


def redacted(result: FoldResult, secrets: Mapping[str, str]) -> FoldResult:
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
