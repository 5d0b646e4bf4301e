"""A dataset's keys as `valflow init` settles them, until no finding would stop its run."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from valflow.checks import find_leaks
from valflow.checks.config_lines import config_line
from valflow.checks.context import CheckContext
from valflow.checks.leaks import accepting, when_accepted
from valflow.checks.subjects import naming_of
from valflow.config.datasets import DatasetSettings
from valflow.config.document import parse_document
from valflow.config.environment import expand
from valflow.data.identifiers import is_named_as_id
from valflow.data.typing.calendar import unit_of
from valflow.errors import InputError
from valflow.results.study import Finding

Line = tuple[str, Any, str]  # a key, its value and a comment
MOST_CURES = 6
MOST_LISTED_FEATURES = 40
_WHY = {
    "exclude": "gives the target away",
    "group": "its rows are alike, so they stay on one side",
    "time": "the target moves with it, so training comes first",
    "where": "drops the rows that have none",
    "features": "with the parts of the time that recur",
}
_OF_IDS = {
    "group": "an id that repeats, so the scores are for new ones",
    "types": "an id, not an amount",
}
_WHEN_CURED = {
    "exclude": "if it is not known before the target is",
    "group": "if the model will meet new ones",
    "time": "if the model will predict later rows",
}


@dataclass
class Draft:
    """A dataset's keys, each with a comment and the other choices."""

    name: str
    keys: dict[str, Any]
    comments: dict[str, str] = field(default_factory=dict)
    alternatives: dict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))
    decisions: list[tuple[str, str]] = field(default_factory=list)


def settle_leaks(
    draft: Draft, context: CheckContext, planned: Callable[[Draft], CheckContext]
) -> CheckContext:
    """Cures each leak where the config then still runs, and otherwise accepts it."""
    cures = 0
    while stops := [each for each in find_leaks(context) if each.stops]:
        finding = _first_to_settle(stops, context)
        cured = _cure(draft, finding, context, planned) if cures < MOST_CURES else None
        cures += 1
        context = cured or _accept(draft, finding, context)
    return context


def settle_ids(
    draft: Draft, context: CheckContext, planned: Callable[[Draft], CheckContext]
) -> CheckContext:
    """An id that repeats is no amount: it names a subject, or else a category."""
    dataset = context.dataset
    ids = [
        name
        for name in dataset.features
        if dataset.types[name] == "numeric"
        and is_named_as_id(name)
        and not (dataset.frame[name] % 1 > 0).any()
    ]
    has_role = not draft.keys.keys().isdisjoint({"group", "time"})
    people = [] if has_role else [name for name in ids if naming_of(name) == 2][:1]
    added: dict[str, Any] = {"group": people[0]} if people else {}
    if others := [name for name in ids if name not in people]:
        added["types"] = dict.fromkeys(others, "categorical")
    for keys in (added, {"types": dict.fromkeys(ids, "categorical")}) if ids else ():
        try:
            context = planned(replace(draft, keys=draft.keys | keys))
        except InputError:  # too few groups, say
            continue
        draft.keys |= keys
        draft.comments |= {key: _OF_IDS[key] for key in keys}
        draft.decisions += [(config_line(key, keys[key]), f"It is {_OF_IDS[key]}.") for key in keys]
        break
    return context


def _first_to_settle(stops: list[Finding], context: CheckContext) -> Finding:
    """A panel, such as sales by shop and day, is there to be forecast."""
    by_code = {each.code: each for each in stops}
    group, time = by_code.get("undeclared-groups"), by_code.get("undeclared-time")
    if stops[0] is group and time and set(time.columns) <= context.dataset.types.keys():
        who, when = _cure_of(group)[1], _cure_of(time)[1]
        when = when if isinstance(when, list) else [when]
        table = context.dataset.frame[[who, *when]].take(context.rows)
        if table[who].nunique() * len(table[when].drop_duplicates()) <= 2 * len(
            table.drop_duplicates()
        ):
            return time
    return stops[0]


def _cure_of(finding: Finding) -> tuple[str, Any, dict[str, Any]]:
    """Its key and value, and any other key that it needs."""
    values = expand(parse_document(str(finding.cure), "a cure").values, {})
    (key, value), *others = json.loads(json.dumps(values)).items()  # as plain text again
    return key, value, dict(others)


def _cure(
    draft: Draft, finding: Finding, context: CheckContext, planned: Callable[[Draft], CheckContext]
) -> CheckContext | None:
    key, value, others = _cure_of(finding)
    # Both roles at once ask about new groups in the future, which few users mean.
    has_role = key != "exclude" and not draft.keys.keys().isdisjoint({"group", "time"})
    if (
        key not in _WHEN_CURED
        or value is None
        or (has_role and (key == "time" or "group" in draft.keys))
    ):
        return None
    added = {key: value} | others | _cycles_kept(context, value if key == "time" else None)
    try:
        cured = planned(replace(draft, keys=draft.keys | added))
    except InputError:  # no feature is left, say, or too few groups
        return None
    draft.keys |= added
    draft.comments |= {name: _WHY[name] for name in added}
    other = accepting(context.settings, [finding])
    draft.alternatives[key].append(("accept", other, f"instead, {when_accepted(finding)}"))
    draft.decisions.append((config_line(key, value), finding.message))
    return cured


def _cycles_kept(context: CheckContext, time: Any) -> dict[str, list[str]]:
    """A month or an hour is a good feature, but as a part of `time` it would be none."""
    if not isinstance(time, list) or len(context.features) > MOST_LISTED_FEATURES:
        return {}
    frame = context.dataset.frame
    trends = [name for name in time if unit_of(name, frame[name]) == "year"]
    return {"features": [name for name in context.features if name not in trends]}


def _accept(draft: Draft, finding: Finding, context: CheckContext) -> CheckContext:
    key, value, others = _cure_of(finding)
    draft.keys["accept"] = accepting(context.settings, [finding])
    draft.comments["accept"] = "the verdict will name these"
    if key in _WHEN_CURED:
        draft.alternatives["accept"].append((key, value, f"instead, {_WHEN_CURED[key]}"))
        draft.alternatives["accept"] += [(*each, "with the line above") for each in others.items()]
    line = config_line("accept", {finding.code: finding.columns})
    draft.decisions.append(
        (line, f"{finding.message} This is right only {when_accepted(finding)}.")
    )
    settings = DatasetSettings.model_validate(draft.keys)
    return replace(context, settings=settings)
