"""A summary of each of a model's features, and the features of new rows that moved a long way."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pydantic import BaseModel, TypeAdapter

from valflow.data.dataset import Dataset
from valflow.results.study import Finding
from valflow.support.phrases import figure, listed, quoted

MOST_ROWS = 5_000  # that are looked at, on either side
MOST_COLUMNS = 300
FEWEST_ROWS = 10
CUTS, LEVELS, BLOCKS = 20, 20, 12
FAR = 0.5  # of all rows would have to move. A shift of 1.35 standard deviations moves that many
BY_CHANCE = 3.0  # over the root of the number of rows
BEYOND_BLOCKS = 0.15
TELLING_SHARE = 0.15  # levels that hold fewer rows between them may be subjects, who come and go
WITH_TIME, WEEKS = 0.25, 53
WIDTHS_OUTSIDE, SHARE_OUTSIDE = 3, 0.05


class FeatureSummary(BaseModel):
    """A feature's training values, as shares: up to each of some cuts, or of its common levels."""

    gaps: float
    cuts: list[float] = []
    levels: list[str] = []
    shares: list[float] = []  # of the values that are present
    usual: float = 0.0  # how far a stretch of the training rows themselves lies from them all
    follows_time: bool = False  # like the month, of which any new batch holds just one or two


SUMMARIES = TypeAdapter(dict[str, FeatureSummary])


def summarise(dataset: Dataset, features: list[str], rows: np.ndarray) -> dict[str, FeatureSummary]:
    """Seasons and sites move a column within the training rows, and may do so again."""
    if dataset.times is not None:
        rows = rows[np.argsort(dataset.times[rows], kind="stable")]
    rows, summaries = _spread_over(rows), {}
    for name in features[:MOST_COLUMNS]:
        values = dataset.frame[name].iloc[rows]
        summary = summaries[name] = _summary(values, dataset.types[name])
        blocks = np.array_split(np.arange(len(rows)), min(BLOCKS, max(len(rows) // FEWEST_ROWS, 1)))
        codes = _codes(values, summary)
        moves = [_distance(codes[each], summary) - len(each) ** -0.5 for each in blocks]
        summary.usual = round(max(0.0, *moves), 3)
        if dataset.times is not None and summary.usual > WITH_TIME:
            summary.follows_time = values.nunique() <= WEEKS
    return summaries


def drift_in(frame: pd.DataFrame, summaries: Mapping[str, FeatureSummary]) -> Finding | None:
    """`frame` holds typed features."""
    if len(frame := sampled(frame)) < FEWEST_ROWS:
        return None
    moved = {n: how for n, each in summaries.items() if (how := _how_it_moved(frame[n], each))}
    if not moved:
        return None
    evidence = listed([f"`{name}` {how}" for name, how in moved.items()], 6)
    return Finding(
        code="drift",
        message=f"These rows are far from the model's training rows: {evidence}. Look for a change "
        "of units or codes. If the change is real, retrain.",
        columns=list(moved),
    )


def sampled(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that `drift_in` would look at."""
    return frame.iloc[_spread_over(np.arange(len(frame)))]


def _spread_over(rows: np.ndarray) -> np.ndarray:
    """In their order. A fixed step could keep time with a cycle in the rows."""
    if len(rows) <= MOST_ROWS:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), MOST_ROWS, replace=False))]


def _summary(values: pd.Series, kind: str) -> FeatureSummary:
    present = values.dropna()
    summary = FeatureSummary(gaps=round(1 - len(present) / len(values), 4))
    if kind == "numeric" and len(present):
        shares = (np.arange(CUTS + 1) / CUTS).clip(0.01, 0.99)
        cuts = np.quantile(present, shares, method="inverted_cdf")
        # Rounded to a thousandth of the range, a cut is no row's value but by chance.
        places = 3 - int(np.floor(np.log10(np.ptp(cuts) or abs(cuts[0]) or 1)))
        summary.cuts = np.unique(cuts.round(places)).tolist()
    elif kind == "categorical":
        counts = present.value_counts().head(LEVELS)
        summary.levels = counts.index[counts >= 5].tolist()
    summary.shares = _shares(_codes(values, summary), summary).round(4).tolist()
    return summary


def _codes(values: pd.Series, summary: FeatureSummary) -> np.ndarray:
    """Each value's bin, or -1 for a gap. The last is above all cuts, or for all other levels."""
    if summary.cuts:
        codes = np.searchsorted(summary.cuts, values.to_numpy())
    elif summary.levels:
        codes = pd.Index(summary.levels).get_indexer(pd.Index(values)) % (len(summary.levels) + 1)
    else:  # dates and text always move, so only their gaps are watched
        codes = np.zeros(len(values), dtype=np.intp)
    return np.where(values.isna(), -1, codes)


def _shares(codes: np.ndarray, summary: FeatureSummary) -> np.ndarray:
    counts = np.bincount(codes[codes >= 0], minlength=len(summary.cuts or summary.levels) + 1)
    return counts / max(counts.sum(), 1)


def _distance(codes: np.ndarray, summary: FeatureSummary) -> float:
    """Kuiper's for numbers, and total variation for levels or for gaps: the largest."""
    of_gaps = abs(float(np.mean(codes < 0)) - summary.gaps)
    if np.count_nonzero(codes >= 0) < max(FEWEST_ROWS, len(codes) / 10) or summary.gaps > 0.9:
        return of_gaps
    changes = _shares(codes, summary) - summary.shares
    return max(of_gaps, np.ptp(np.cumsum(changes)) if summary.cuts else abs(changes).sum() / 2)


def _how_it_moved(values: pd.Series, summary: FeatureSummary) -> str | None:
    codes, present = _codes(values, summary), values.dropna()
    limit = max(FAR, BY_CHANCE / len(values) ** 0.5, summary.usual + BEYOND_BLOCKS)
    if abs((gaps := 1 - len(present) / len(values)) - summary.gaps) > limit:
        return f"is empty in {gaps:.0%} of them, and was in {summary.gaps:.0%}"
    if len(present) < FEWEST_ROWS:
        return None
    is_far = _distance(codes, summary) > max(limit, BY_CHANCE / len(present) ** 0.5)
    is_far &= not summary.follows_time
    if cuts := summary.cuts:
        is_far |= not summary.follows_time and _is_renumbered(present, summary)
        reach = WIDTHS_OUTSIDE * (cuts[-1] - cuts[0])
        outside = np.count_nonzero(~present.between(cuts[0] - reach, cuts[-1] + reach))
        if is_far or (reach and outside >= max(FEWEST_ROWS / 2, SHARE_OUTSIDE * len(present))):
            low, high = np.quantile(present, [0.01, 0.99])
            return f"is mostly {_span(low, high)}, and was {_span(cuts[0], cuts[-1])}"
    elif summary.levels and (is_far or _is_recoded(codes[codes >= 0], summary)):
        now = present.value_counts().head(3)
        return f"is mostly {quoted(now.index[now > 0])}, and was {quoted(summary.levels[:3])}"
    return None


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([figure(low), figure(high)]))


def _is_recoded(codes: np.ndarray, summary: FeatureSummary) -> bool:
    """A level that every stretch of training had is gone, or all are, and unknown ones came."""
    now, before = _shares(codes, summary), np.array(summary.shares)
    gone = before[:-1][now[:-1] == 0]
    if now[-1] == 1 and gone.sum() > TELLING_SHARE:
        gone = gone.sum(keepdims=True)
    gone = gone[(gone * len(codes) >= FEWEST_ROWS) & (gone > summary.usual)]
    return bool(len(gone) and now[-1] - before[-1] > gone.sum() / 2)


def _is_renumbered(values: pd.Series, summary: FeatureSummary) -> bool:
    """The same for codes that are read as numbers, such as 1, 2, 3 that became 0, 1, 2."""
    if len(summary.cuts) > CUTS // 2 or any(each % 1 for each in summary.cuts):
        return False
    is_outside = ~values.between(summary.cuts[0], summary.cuts[-1])
    return _is_recoded(np.where(is_outside, len(summary.cuts), _codes(values, summary)), summary)
