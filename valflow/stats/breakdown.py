"""The chosen candidate in detail: its scores by class and segment, and what each fold learned."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from valflow.metrics import labels
from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import quotient
from valflow.results.candidate import PipelineSpec
from valflow.results.folds import Learned
from valflow.results.records import Estimate, Series
from valflow.results.study import ClassScore, Coefficients, SegmentScore
from valflow.stats.bounds import WITHHELD
from valflow.stats.correction import corrected_like
from valflow.stats.paired import unpaired
from valflow.stats.pooling import Pooled
from valflow.stats.sample_intervals import SampleIntervals
from valflow.stats.series import pooled_scores, series_of
from valflow.stats.units import Units
from valflow.support.pickled import Pickled

MOST_SEGMENTS = 50  # of one column
RANGES = 5  # that a column of more numbers or dates than that is cut into


def by_class(scored: Pooled) -> list[ClassScore]:
    dataset = scored.level.dataset
    if dataset.classes is None or dataset.positive is not None:
        return []
    rows = each_row_once(scored.rows)
    counts = np.bincount(dataset.y[np.unique(rows.positions)], minlength=len(rows.classes))
    rates = np.column_stack(
        [quotient(*rate(rows.confusion)) for rate in (labels.precision, labels.recall, labels.f1)]
    )
    scores = []
    for label, count, own in zip(rows.classes, counts, rates, strict=True):
        precision, recall, f1 = (None if np.isnan(each) else each for each in own)
        scores.append(
            ClassScore(label=str(label), rows=count, precision=precision, recall=recall, f1=f1)
        )
    return scores


def by_segment(
    scored: Pooled,
    metrics: Sequence[Metric],
    overall: Mapping[str, Estimate],
    seed: int,
    deciding: Metric,
) -> list[SegmentScore]:
    """Each segment's scores, corrected as the `overall` estimates were."""
    level, dataset = scored.level, scored.level.dataset
    if not dataset.segments:
        return []
    rows = each_row_once(scored.rows)
    found = []
    for column in dataset.segments:
        segments = list(segments_of(dataset.frame[column].iloc[rows.positions]))
        of_column = []
        for value, members in segments:
            own = rows.take(members)
            units = Units.of(dataset, own.positions)
            intervals = SampleIntervals(units, level.stretch, seed, len(segments), peers=[rows])
            plain = intervals.estimates(metrics, own, pooled_scores(level, own, metrics))
            scores = {m.name: _like_overall(plain[m.name], m, overall[m.name]) for m in metrics}
            y = dataset.y[np.unique(own.positions)]
            events = None if dataset.positive is None else np.count_nonzero(y == dataset.positive)
            of_column.append(
                SegmentScore(column=column, value=value, rows=len(y), scores=scores, events=events)
            )
        largest = max(of_column, key=lambda each: each.rows, default=None)
        for each in of_column:
            if largest and each is not largest and not deciding.formula.is_total(rows):
                each.versus_largest = unpaired(*(s.scores[deciding.name] for s in (each, largest)))
        found += of_column
    return found


def _like_overall(own: Estimate, metric: Metric, overall: Estimate) -> Estimate:
    if overall.method == WITHHELD:
        return overall
    if overall.value is None or not overall.correction:
        return own
    return corrected_like(own, metric, overall.value - overall.correction, overall.value)


def each_row_once(rows: ScoredRows) -> ScoredRows:
    """A row that was held out several times shares its weight among its predictions."""
    times_scored = np.bincount(rows.positions)[rows.positions]
    return replace(rows, row_weights=rows.row_weights / times_scored)


def segments_of(column: pd.Series, most: int = MOST_SEGMENTS) -> Iterator[tuple[str, np.ndarray]]:
    codes, values = pd.factorize(column, sort=True)
    names = [_as_text(each) for each in values] if len(values) <= most else []
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    if names or not len(values):
        part_of_value = np.arange(len(values))
    elif column.dtype.kind in "fM":
        _, first, part_of_value = np.unique(
            (np.cumsum(counts) - counts) * RANGES // counts.sum(),
            return_index=True,
            return_inverse=True,
        )
        ends = zip(first, [*first[1:] - 1, -1], strict=True)
        names = [f"{_as_text(values[low])} to {_as_text(values[high])}" for low, high in ends]
    else:
        commonest = np.sort(np.argsort(-counts, kind="stable")[: most - 1])
        part_of_value = np.full(len(values), len(commonest))
        part_of_value[commonest] = np.arange(len(commonest))
        names = [*map(_as_text, values[commonest]), f"({len(values) - len(commonest)} others)"]
    parts = np.append(part_of_value, len(names))[codes]  # a missing value has the code -1
    for part, name in enumerate([*names, "(missing)"]):
        if len(members := np.flatnonzero(parts == part)):
            yield name, members


def _as_text(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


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


def costs_tuned_for(spec: PipelineSpec) -> dict[str, float] | None:
    if not isinstance(spec.threshold, Pickled):
        return None
    formula = spec.threshold.load()[0].formula
    return dict(formula.costs) if isinstance(formula, labels.Cost) else None


def _series(values: Iterable[float | None]) -> Series:
    return series_of(
        [each if each is not None and math.isfinite(each) else None for each in values]
    )


def _changes_sign(series: Series, zero: float) -> bool:
    values = [each for each in series.folds if each is not None]
    return min(values, default=0) < -zero and max(values, default=0) > zero
