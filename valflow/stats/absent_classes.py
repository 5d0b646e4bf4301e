"""A macro average over every class, when the scored rows lack some."""

import numpy as np

from valflow.metrics import labels
from valflow.metrics.metric import Metric
from valflow.metrics.probabilities import RocAuc
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError
from valflow.results.records import Estimate
from valflow.stats.pooling import Pooled
from valflow.support.phrases import quoted

ABSENT = "no scored row is"


def over_every_class(
    estimate: Estimate, metric: Metric, scored: Pooled, validated: Pooled | None
) -> Estimate:
    """Absent classes are the rare ones, which a model finds least, so dropping them flatters.

    Each takes its validation score, or else that of a class never found. The bounds allow it any.
    """
    rows, formula = scored.rows, metric.formula
    if estimate.value is None or rows.dataset.classes is None or rows.dataset.positive is not None:
        return estimate
    # An absent class is seldom called, so these rates would be near 1 for it.
    if isinstance(formula, labels.Macro) and formula.rate in (labels.specificity, labels.npv):
        return estimate
    if rows.confusion.actual.all() or (own := _by_class(metric, rows)) is None:
        return estimate
    if not (absent := np.isnan(own)).any():
        return estimate
    unfound = 0.5 if isinstance(formula, RocAuc) else 0.0
    known = _by_class(metric, validated.rows) if validated else None
    others = unfound if known is None else np.nan_to_num(known[absent], nan=unfound).mean()
    share = float(absent.mean())

    def with_others(value: float | None, theirs: float) -> float | None:
        return None if value is None else float((1 - share) * value + share * theirs)

    counted_as = "never found" if known is None else "in validation"
    note = (
        f"{ABSENT} {quoted(rows.classes[absent].tolist(), 3)}; such a class counts as "
        f"{counted_as}, and the interval allows it any score"
    )
    return Estimate(
        value=with_others(estimate.value, others),
        low=with_others(estimate.low, 0.0),
        high=with_others(estimate.high, 1.0),
        method=estimate.method,
        note="; ".join(filter(None, [estimate.note, note])),
        correction=estimate.correction * (1 - share),
    )


def _by_class(metric: Metric, rows: ScoredRows) -> np.ndarray | None:
    try:
        return metric.formula.by_class(rows)
    except UndefinedError:
        return None
