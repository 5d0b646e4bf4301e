"""How far the chosen candidate's probabilities are from what happened."""

import contextlib

import numpy as np

from valflow.metrics.calibration import Recalibration
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError
from valflow.results.study import Reliability
from valflow.stats.bounds import t_quantile
from valflow.stats.influence import standard_error
from valflow.stats.pooling import Pooled
from valflow.stats.units import Units

MOST_ROWS = 20_000
MOST_CLASSES = 10  # the commonest are recalibrated


def reliability_of(validated: Pooled, method: str | None) -> Reliability | None:
    """None without probabilities, or with too few rows to judge by."""
    rows, dataset = validated.rows, validated.level.dataset
    if rows.predictions.proba is None:
        return None
    if len(rows) > MOST_ROWS:
        rows = rows.take(np.random.default_rng(0).choice(len(rows), MOST_ROWS, replace=False))
    if not (units := Units.of(dataset, rows.positions)).degrees:
        return None
    commonest = np.argsort(-np.bincount(rows.y, minlength=len(rows.classes)), kind="stable")
    labels = commonest[:MOST_CLASSES] if dataset.positive is None else np.array([dataset.positive])
    outcomes, proba = rows.y[:, None] == labels, rows.proba[:, labels].astype(float)
    mended = np.column_stack([_recalibrated(rows, each) for each in labels])
    shares, predicted = rows.mean(outcomes), rows.mean(proba)
    losses, mended_losses, prior_losses = (
        (outcomes - each) ** 2 for each in (proba, mended, shares)
    )

    gains = (losses - mended_losses).sum(axis=1)
    gain = float(rows.mean(gains))
    error = standard_error(units.sums((gains - gain) * rows.weights / rows.total))
    worst = rows.mean(losses - mended_losses).argmax()
    return Reliability(
        brier=rows.mean(losses).sum(),
        recalibrated_brier=rows.mean(mended_losses).sum(),
        prior_brier=rows.mean(prior_losses).sum(),
        is_significant=gain > t_quantile(units.degrees) * error,
        label=str(rows.classes[labels[worst]]),
        predicted=predicted[worst],
        observed=shares[worst],
        method=method,
    )


def _recalibrated(rows: ScoredRows, label: int) -> np.ndarray:
    for has_slope in (True, False):
        with contextlib.suppress(UndefinedError):
            fitted = Recalibration(rows, label, has_slope)
            # A falling line would learn only that each fold's class shares lean away from its rows.
            if not has_slope or fitted.coefficients[1] > 0:
                return fitted.proba
    return rows.proba[:, label]
