"""A result without the values that may name a person: ids, and the words of a text."""

import re
from collections import Counter

from valflow.results.study import Coefficients, SplitSize, StudyResult

MOST_SITES = 20  # a column with more values than this, as folds or levels, may well hold ids


def anonymous(result: StudyResult) -> StudyResult:
    protocol = result.protocol
    numbered = {
        "test": _numbered(protocol.test, protocol.test_strategy),
        "validation": _numbered(protocol.validation, protocol.validation_strategy),
    }
    return result.model_copy(
        update={
            "protocol": protocol.model_copy(update=numbered),
            "coefficients": _unnamed(result.coefficients, result.features),
            "importances": _unnamed(result.importances, result.features),
            "segments": [
                each.model_copy(update={"value": f"group {n}"})
                if each.column == protocol.group
                else each
                for n, each in enumerate(result.segments, 1)
            ],
        }
    )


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
