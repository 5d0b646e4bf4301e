"""A support vector classifier's labels and decision scores, from one pass over its kernel."""

import copy
from itertools import combinations
from typing import Any

import numpy as np


def is_plain_svc(estimator: Any) -> bool:
    kind = type(estimator)
    return (
        kind.__module__.startswith("sklearn.svm.")
        and kind.__name__ in ("SVC", "NuSVC")
        and estimator.decision_function_shape == "ovr"
        and not estimator.break_ties
    )


def winners_and_scores(svc: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """What `predict` gives, as positions in `classes_`, and what `decision_function` gives."""
    classes = len(svc.classes_)
    if classes == 2:
        scores = svc.decision_function(X)
        return (scores >= 0).astype(int), scores
    by_pairs = copy.copy(svc)
    by_pairs.decision_function_shape = "ovo"
    margins = by_pairs.decision_function(X)
    # On a margin of exactly 0, libsvm votes for the second of a pair, and the scores for the first.
    wins, points, lead = np.zeros((3, len(margins), classes))
    for margin, (first, second) in zip(margins.T, combinations(range(classes), 2), strict=True):
        for side, won, scored, sign in (
            (first, margin > 0, margin >= 0, 1),
            (second, margin <= 0, margin < 0, -1),
        ):
            wins[:, side] += won
            points[:, side] += scored
            lead[:, side] += sign * margin
    return wins.argmax(axis=1), points + lead / (3 * (np.abs(lead) + 1))
