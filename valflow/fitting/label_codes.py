"""Class positions in place of labels, for the estimators that need them."""

from typing import Any

import numpy as np

from valflow.estimators import parameters_that
from valflow.estimators.introspection import parameters, parts_of


def codes_among(known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The place in `known` of each of `classes`. Both hold positions in the dataset's classes."""
    order = np.argsort(known)
    return order[np.searchsorted(known[order], classes)]


def encode_class_weights(estimator: Any, classes: np.ndarray, known: np.ndarray) -> None:
    """For an estimator that is given each class's place in `known`."""
    labels = classes.tolist()
    for part in parts_of(estimator):
        for name, weights in weights_by_label(part).items():
            if list(weights) == labels:
                by_code = {code: weights[labels[each]] for code, each in enumerate(known)}
                part.set_params(**{name: by_code})


def weights_by_label(estimator: Any) -> dict[str, dict[Any, float]]:
    own = parameters(estimator, deep=False)
    return {
        name: own[name]
        for name in parameters_that("class_weights")
        if isinstance(own.get(name), dict)
    }
