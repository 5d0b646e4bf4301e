"""What the chosen candidate learned, and how much that changes from fold to fold."""

import math
from collections.abc import Iterable, Sequence

from valflow.results.folds import Learned
from valflow.results.study import Coefficients, Series
from valflow.stats.series import series_of


def weights_of(learned: Sequence[Learned], kind: str) -> Coefficients | None:
    """The coefficients or importances by fold. A feature that a fold lacks is null there."""
    own = [each if each.kind == kind else Learned() for each in learned]
    names = dict.fromkeys(name for each in own for name in each.features)
    if not names:
        return None
    features = {name: _series(each.features.get(name) for each in own) for name in names}
    intercept = _series(each.intercept for each in own)
    # A coefficient that is zero but for rounding has no sign.
    zero = 1e-12 * max(abs(each.mean or 0.0) for each in features.values())
    return Coefficients(
        intercept=None if intercept.mean is None else intercept,
        features=features,
        sign_changes=[name for name, each in features.items() if _changes_sign(each, zero)],
    )


def threshold_of(learned: Sequence[Learned]) -> Series | None:
    series = _series(each.threshold for each in learned)
    return None if series.mean is None else series


def _series(values: Iterable[float | None]) -> Series:
    return series_of(
        [each if each is not None and math.isfinite(each) else None for each in values]
    )


def _changes_sign(series: Series, zero: float) -> bool:
    values = [each for each in series.folds if each is not None]
    return min(values, default=0) < -zero and max(values, default=0) > zero
