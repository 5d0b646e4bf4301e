"""The labels that an estimator is given, and the parameters that speak of them."""

from typing import Any

from valflow.data.dataset import Dataset
from valflow.data.filters import same_labels
from valflow.errors import InputError, Key, nearest
from valflow.estimators import adapter_for, parameters_that
from valflow.estimators.introspection import parts_of
from valflow.fitting.label_codes import weights_by_label


def match_class_weights(estimator: Any, dataset: Dataset, key: Key) -> None:
    """Spells the keys of `class_weight` as the data do. A class left out has the weight 1."""
    labels = [] if dataset.classes is None else dataset.classes.tolist()
    for part in parts_of(estimator):
        for name in ("scale_pos_weight", "is_unbalance") if part is estimator else ():
            is_set = adapter_for(part).value(name) not in (
                None,
                1 if name == "scale_pos_weight" else False,
            )
            if (
                is_set
                and len(labels) > 2
                and "ova" not in str(adapter_for(part).value("objective"))
            ):
                raise InputError(f"`{name}` has no effect unless there are two classes.", *key)
        for name, given in weights_by_label(part).items():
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
    own, *members = adapters = [adapter_for(part) for part in parts_of(estimator)]
    return (
        own.wants_label_codes(stops_early)
        or any(each.needs_label_codes or each.takes_one_for_positive() for each in adapters)
        # An ensemble may hand its members codes, whatever it is given.
        or any(weights_by_label(each.estimator) for each in members)
    )


def needs_reversed_labels(estimator: Any, dataset: Dataset) -> bool:
    """Libraries take the label that sorts last for the positive one, which it need not be."""
    return dataset.positive == 0 and any(
        adapter_for(part).takes_one_for_positive()
        or any(
            adapter_for(part).value(name) is not None for name in parameters_that("positive_class")
        )
        for part in parts_of(estimator)
    )


def names_about_labels(dataset: Dataset, takes_codes: bool) -> list[str]:
    """The parameters that valflow must see, if they are to act on the classes that were meant."""
    about_positive = parameters_that("positive_class") if dataset.positive == 0 else ()
    return [*about_positive, *(parameters_that("class_weights") if takes_codes else ())]
