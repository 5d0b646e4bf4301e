"""Decision curve analysis (Vickers and Elkin 2006)."""

import numpy as np

from valflow.results.explanations import DecisionCurve
from valflow.stats.breakdown import each_row_once
from valflow.stats.pooling import Pooled

THRESHOLDS = np.arange(1, 100) / 100


def decision_curve(scored: Pooled) -> DecisionCurve | None:
    """For two classes with probabilities. A false positive weighs the threshold's odds."""
    positive = scored.level.dataset.positive
    if positive is None or scored.rows.predictions.proba is None or not len(scored.rows):
        return None
    rows = each_row_once(scored.rows)
    reached = np.searchsorted(THRESHOLDS, rows.proba[:, positive], side="right")
    # Of each class, the share of all rows that reach no threshold or more, one or more, and so on.
    true, false = (
        np.bincount(reached, rows.weights * side, len(THRESHOLDS) + 1)[::-1].cumsum()[::-1]
        / rows.total
        for side in (rows.y == positive, rows.y != positive)
    )
    odds = THRESHOLDS / (1 - THRESHOLDS)
    return DecisionCurve(
        thresholds=THRESHOLDS.tolist(),
        model=(true[1:] - odds * false[1:]).tolist(),
        everyone=(true[0] - odds * false[0]).tolist(),
    )
