"""What all intervals share."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.special import stdtrit

from valflow.metrics.metric import Metric
from valflow.results.records import Estimate

ALPHA = 0.05
TAILS = (ALPHA / 2, 1 - ALPHA / 2)
WITHHELD = "withheld"  # the method of an estimate whose score exists, but would mislead
NO_VARIANCE = "the scores do not vary, so their spread cannot be estimated"


@cache
def t_quantile(degrees: float, share: float = TAILS[1]) -> float:
    return float(stdtrit(degrees, share))


def is_negligible(spread: float, size: float) -> bool:
    """Whether the spread is no more than rounding error."""
    return not spread > 1e-10 * abs(size)


def bounded(metric: Metric, value: float, low: float, high: float, method: str) -> Estimate:
    """An estimate whose interval holds its value and stays within what the metric can be."""
    if not math.isfinite(high - low) or is_negligible(high - low, value):
        return Estimate(value=value, method=method, note=NO_VARIANCE)
    lowest, highest = metric.limits
    low, high = min(value, max(low, lowest)), max(value, min(high, highest))
    return Estimate(value=value, low=low, high=high, method=method)


def wilson(share: Any, trials: Any, z: float) -> tuple[Any, Any]:
    """Wilson's bounds on a share, or on each of several."""
    pull = z * z / trials
    reach = np.sqrt(np.maximum(pull * share * (1 - share), 0) + pull * pull / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def mapped(estimate: Estimate, function: Callable[[float], float], **more: Any) -> Estimate:
    """The estimate with a rising function applied to its value and its bounds."""
    numbers = {name: getattr(estimate, name) for name in ("value", "low", "high")}
    changed = {name: float(function(each)) for name, each in numbers.items() if each is not None}
    return estimate.model_copy(update=changed | more)
