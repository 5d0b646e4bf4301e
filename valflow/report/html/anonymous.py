"""A result without the values that may name a person: groups' ids, and the words of a text."""

from valflow.results.study import Coefficients, SplitSize, StudyResult

MOST_SITES = 20  # a column with more values than this, each a fold, may well hold ids


def anonymous(result: StudyResult) -> StudyResult:
    protocol = result.protocol
    numbered = {
        "test": _numbered(protocol.test, protocol.test_strategy),
        "validation": _numbered(protocol.validation, protocol.validation_strategy),
    }
    return result.model_copy(
        update={
            "protocol": protocol.model_copy(update=numbered),
            "coefficients": _without_words(result.coefficients, result.features),
            "importances": _without_words(result.importances, result.features),
        }
    )


def _numbered(splits: list[SplitSize], strategy: str) -> list[SplitSize]:
    are_groups = len(splits) > 1 and all(each.scored_groups == 1 for each in splits)
    if strategy != "loo" and not (
        strategy == "column" and (are_groups or len(splits) > MOST_SITES)
    ):
        return splits
    return [each.model_copy(update={"name": f"fold {n}"}) for n, each in enumerate(splits)]


def _without_words(learned: Coefficients | None, types: dict[str, str]) -> Coefficients | None:
    """The user's own steps may name a word in any way, so only what is plainly no word is kept."""
    texts = [name for name, kind in types.items() if kind == "text"]
    if learned is None or not texts:
        return learned
    others = {name for name, kind in types.items() if kind != "text"}
    starts = tuple(name + mark for name in others for mark in ("=", ": ", "_", " [", " ("))
    names, count = {}, 0
    for name in sorted(learned.features, key=lambda each: -abs(learned.features[each].mean or 0)):
        text = next((each for each in texts if name.startswith(f"{each}: ")), None)
        if text is None and (name in others or name.startswith(starts)):
            names[name] = name
        else:
            count += 1
            names[name] = f"{text}: word {count}" if text else f"unnamed feature {count}"
    return Coefficients(
        intercept=learned.intercept,
        features={names[name]: series for name, series in learned.features.items()},
        sign_changes=[names[name] for name in learned.sign_changes],
    )
