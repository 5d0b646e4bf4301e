"""The labels that an estimator is given, and the parameters that speak of them."""

from typing import Any

import numpy as np

from valflow.candidates.building import parameters, parts_of
from valflow.data.dataset import Dataset
from valflow.data.filters import same_labels
from valflow.errors import InputError, Key, nearest
from valflow.estimators import HistogramBoosting, XGBoost, booster_of, setting

_WEIGHTS_BY_LABEL = ("class_weight", "class_weights")
# Libraries apply these to the label that sorts last, which need not be the positive one.
_ABOUT_THE_POSITIVE_CLASS = """
    scale_pos_weight monotone_constraints monotonic_cst pos_bagging_fraction neg_bagging_fraction
    base_score
""".split()
_SCORERS_OF_THE_POSITIVE_CLASS = """
    average_precision f1 jaccard neg_negative_likelihood_ratio positive_likelihood_ratio precision
    recall
""".split()


def match_class_weights(estimator: Any, dataset: Dataset, key: Key) -> None:
    """Spells the keys of `class_weight` as the data do. A class left out has the weight 1."""
    labels = [] if dataset.classes is None else dataset.classes.tolist()
    for part in parts_of(estimator):
        for name in ("scale_pos_weight", "is_unbalance") if part is estimator else ():
            is_set = setting(part, name) not in (None, 1 if name == "scale_pos_weight" else False)
            if is_set and len(labels) > 2 and "ova" not in str(setting(part, "objective")):
                raise InputError(f"`{name}` has no effect unless there are two classes.", *key)
        if isinstance(booster_of(part), XGBoost) and parameters(part).get("class_weight"):
            raise InputError(
                f"{type(part).__name__} ignores `class_weight`. Use `scale_pos_weight`, a "
                "sampler in `steps`, or the dataset's `weight`.",
                *key,
            )
        for name, given in _weights_by_label(part).items():
            unknown = [written for written in given if not same_labels(written, labels)]
            if not unknown:
                named = {
                    label: weight
                    for written, weight in given.items()
                    for label in same_labels(written, labels)
                }
                part.set_params(**{name: dict.fromkeys(labels, 1.0) | named})
            elif part is estimator or any(isinstance(each, str) for each in unknown):
                # Inside an ensemble, scikit-learn's own way is to number the classes.
                hint = nearest(unknown[0], labels)
                raise InputError(f"`{name}` names {unknown[0]!r}, which is no class. {hint}", *key)


def needs_label_codes(estimator: Any, stops_early: bool) -> bool:
    own = booster_of(estimator)
    if any(map(_takes_one_for_positive, parts_of(estimator))):
        return True
    if own and stops_early and own.watches_label_codes:
        return True
    if isinstance(own, HistogramBoosting) and _weights_by_label(estimator):
        return True  # it looks its weights up by code
    if any(_weights_by_label(part) for part in parts_of(estimator) if part is not estimator):
        return True  # an ensemble may hand its members codes, whatever it is given
    boosters = (booster_of(part) for part in parts_of(estimator))
    return any(booster and booster.needs_label_codes for booster in boosters)


def needs_reversed_labels(estimator: Any, dataset: Dataset) -> bool:
    """Whether a parameter would otherwise act on the wrong one of two classes."""
    return dataset.positive == 0 and any(
        _takes_one_for_positive(part)
        or any(setting(part, name) is not None for name in _ABOUT_THE_POSITIVE_CLASS)
        for part in parts_of(estimator)
    )


def names_about_labels(dataset: Dataset, takes_codes: bool) -> list[str]:
    """The parameters that valflow must see, if they are to act on the classes that were meant."""
    about_positive = _ABOUT_THE_POSITIVE_CLASS if dataset.positive == 0 else []
    return [*about_positive, *(_WEIGHTS_BY_LABEL if takes_codes else ())]


def _takes_one_for_positive(part: Any) -> bool:
    own = parameters(part, deep=False)
    if type(part).__name__ == "FixedThresholdClassifier":
        return own["pos_label"] is None
    return isinstance(own.get("scoring"), str) and own["scoring"] in _SCORERS_OF_THE_POSITIVE_CLASS


def codes_among(known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The place in `known` of each of `classes`. Both hold positions in the dataset's classes."""
    order = np.argsort(known)
    return order[np.searchsorted(known[order], classes)]


def encode_class_weights(estimator: Any, classes: np.ndarray, known: np.ndarray) -> None:
    """For an estimator that is given each class's place in `known`."""
    labels = classes.tolist()
    for part in parts_of(estimator):
        for name, weights in _weights_by_label(part).items():
            if list(weights) == labels:
                by_code = {code: weights[labels[each]] for code, each in enumerate(known)}
                part.set_params(**{name: by_code})


def _weights_by_label(estimator: Any) -> dict[str, dict[Any, float]]:
    own = parameters(estimator, deep=False)
    return {name: own[name] for name in _WEIGHTS_BY_LABEL if isinstance(own.get(name), dict)}
