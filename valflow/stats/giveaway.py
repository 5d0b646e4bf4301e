"""Held-out scores that only the act of holding out can explain.

Leaving a row out makes its class the rarer one in training. A model that balances the classes, and
has nothing else to go on, can so call every held-out row right, though no training row.
"""

import math

from valflow.metrics import labels
from valflow.metrics.metric import Metric
from valflow.stats.level import Folds, Level
from valflow.stats.series import training_scores
from valflow.support.phrases import figure

SMALLEST_GAP = 0.1  # of the metric's range


def giveaway(level: Level, folds: Folds, metric: Metric, held_out: float | None) -> str | None:
    """Why this score cannot be believed, if it is far better than the same rows' in training."""
    span = metric.limits[1] - metric.limits[0]
    if held_out is None or not (
        level.trains_on_scored_rows and metric.uses_labels and span < math.inf
    ):
        return None
    # These rest on the rows that were called a class, which may be very few.
    if getattr(metric.formula, "rate", None) in (labels.precision, labels.npv):
        return None
    trained = training_scores(folds, [metric])[metric.name].mean
    chance = max(min(level.units.count, level.units.events), 1) ** -0.5
    if trained is None or metric.sign * (held_out - trained) <= span * max(SMALLEST_GAP, chance):
        return None
    return (
        f"{metric.name} is {figure(held_out)} on held-out rows but {figure(trained)} on the same "
        "rows in training, so leaving rows out gives their class away, as it can under balanced "
        "class weights; use stratified `kfold`"
    )
