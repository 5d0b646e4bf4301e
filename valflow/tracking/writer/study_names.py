"""What sets a study apart: its config as params, and a name that says what was changed."""

from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from valflow.config.settings import OVERLAID
from valflow.results.digits import shortened
from valflow.support.phrases import one_line
from valflow.tracking.keys import safe_key
from valflow.tracking.messages import StudyStart
from valflow.tracking.writer.run_record import LONGEST_PARAM

NUMBER_TAG = "valflow.number"
SERIES_TAG = "valflow.series"  # a digest of the dataset's name, which any filter can hold
MISSED = " (requirement missed)"
MOST_PARAMS = 80
MOST_CHANGES, LONGEST_CHANGE = 2, 40
SECTIONS = (
    "data",
    "split",
    "preprocess",
    "models",
    "metrics",
    "select",
    "require",
    "seed",
    "refit",
)


def config_params(start: StudyStart) -> dict[str, str]:
    """The keys that the config writes for this study. Very many are logged by section."""
    config = yaml.safe_load(start.config_yaml) or {}
    data = config["data"] = (config.get("datasets") or {}).get(start.dataset)
    values = {name: config.get(name) for name in SECTIONS}
    for name in SECTIONS:
        if isinstance(data, dict) and (own := data.pop(name, None)) is not None:
            values[name] = (values[name] or {}) | own if name in OVERLAID else own
    for depth in (4, 2, 1):
        if len(params := dict(_to_depth(values, depth))) <= MOST_PARAMS:
            break
    return {safe_key(key): text[:LONGEST_PARAM] for key, text in params.items()}


def _to_depth(values: Mapping[Any, Any], depth: int, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict) and value and depth > 1:
            yield from _to_depth(value, depth - 1, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", one_line(value)


def name_after(runs: list[Any], start: StudyStart, params: Mapping[str, str]) -> tuple[str, int]:
    """Its name and number, given the runs of the dataset's latest studies, the newest first."""
    number = int(runs[0].data.tags[NUMBER_TAG]) + 1 if runs else 1
    previous = next((each for each in runs if each.info.status == "FINISHED"), None)
    name = f"{shortened(start.dataset, 100)} #{number}"
    if not previous:
        return name, number
    changes = _changes(previous.data.params, params)
    if not changes:
        is_same = previous.data.tags.get("valflow.digest") == start.digest
        return f"{name}: {'same config' if is_same else 'new data'}", number
    more = f", and {len(changes) - MOST_CHANGES} more" if len(changes) > MOST_CHANGES else ""
    shown = (shortened(each, LONGEST_CHANGE) for each in changes[:MOST_CHANGES])
    return f"{name}: {', '.join(shown)}{more}", number


def _changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    had, has = (dict.fromkeys(_model_of(key) for key in each) for each in (before, after))
    changes = [f"with {each}" for each in has if each not in had]
    changes += [f"without {each}" for each in had if each not in has]
    for key in dict.fromkeys([*after, *before]):
        is_config = key.partition(".")[0] in SECTIONS
        if is_config and _model_of(key) in had.keys() & has and before.get(key) != after.get(key):
            short = key.removeprefix("data.").removeprefix("split.").removeprefix("models.")
            short = short.replace(".grid.", " ").replace(".params.", " ")
            changes.append(f"{short}={after[key]}" if key in after else f"no {short}")
    return changes


def _model_of(key: str) -> str:
    return key.split(".")[1] if key.startswith("models.") else ""
