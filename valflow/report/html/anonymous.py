"""A result without the values that may name a person: ids, and the words of a text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from valflow.results.explanations import Equation
from valflow.results.study import Coefficients, SplitSize, StudyResult

MOST_SITES = 20  # a column with more values than this, as folds or levels, may well hold ids


def anonymous(result: StudyResult) -> StudyResult:
    protocol, interval, final = result.protocol, result.prediction_interval, result.final
    numbered = {
        "test": _numbered(protocol.test, protocol.test_strategy),
        "validation": _numbered(protocol.validation, protocol.validation_strategy),
    }
    return result.model_copy(
        update={
            "protocol": protocol.model_copy(update=numbered),
            "coefficients": _unnamed(result.coefficients, result.features),
            "importances": _unnamed(result.importances, result.features),
            "segments": _without_groups(result.segments, protocol.group),
            "prediction_interval": interval
            and interval.model_copy(
                update={"segments": _without_groups(interval.segments, protocol.group)}
            ),
            "final": final
            and final.model_copy(update={"equation": _without_ids(final.equation, protocol.group)}),
        }
    )


def _without_groups(segments: Sequence[Any], group: str | None) -> list[Any]:
    return [
        each.model_copy(update={"value": f"group {n}"}) if each.column == group else each
        for n, each in enumerate(segments, 1)
    ]


def _without_ids(equation: Equation | None, group: str | None) -> Equation | None:
    if equation is None:
        return None
    levels = Counter(each.column for each in equation.terms)
    terms = [
        each.model_copy(update={"level": f"level {n}"})
        if each.level is not None and (levels[each.column] > MOST_SITES or each.column == group)
        else each
        for n, each in enumerate(equation.terms, 1)
    ]
    return equation.model_copy(update={"terms": terms})


def _numbered(splits: list[SplitSize], strategy: str) -> list[SplitSize]:
    are_groups = len(splits) > 1 and all(each.scored_groups == 1 for each in splits)
    if strategy != "loo" and not (
        strategy == "column" and (are_groups or len(splits) > MOST_SITES)
    ):
        return splits
    return [each.model_copy(update={"name": f"fold {n}"}) for n, each in enumerate(splits)]


def _unnamed(learned: Coefficients | None, types: dict[str, str]) -> Coefficients | None:
    """The user's own steps may name a feature in any way, so beside text only plain ones stay."""
    if learned is None:
        return None
    by_size = sorted(learned.features, key=lambda each: -abs(learned.features[each].mean or 0))
    columns = {name: _column_of(name, types) for name in by_size}
    levels, has_text = Counter(columns.values()), "text" in types.values()
    names, counts = {}, Counter[str]()
    for name, column in columns.items():
        if column is None:
            stem = "unnamed feature" if has_text else None
        elif types[column] == "text":
            stem = f"{column}: word"
        else:
            has_many = types[column] == "categorical" and levels[column] > MOST_SITES
            stem = f"{column}: level" if has_many and name != column else None
        if stem:
            counts[stem] += 1
        names[name] = f"{stem} {counts[stem]}" if stem else name
    return Coefficients(
        intercept=learned.intercept,
        features={names[name]: series for name, series in learned.features.items()},
        sign_changes=[names[name] for name in learned.sign_changes],
    )


def _column_of(feature: str, columns: dict[str, str]) -> str | None:
    """The longest column name that the feature's starts with, as a step would write it."""
    ends = [each.start() for each in re.finditer(r"=|: |_| \[| \(|$", feature)]
    return next((feature[:end] for end in reversed(ends) if feature[:end] in columns), None)
