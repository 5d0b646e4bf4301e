"""A learning curve: the training sets that it takes, and what it says of more rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.metrics.metric import Metric
from valflow.results.digits import Digits
from valflow.results.explanations import CurvePoint
from valflow.results.folds import Split, Undefined
from valflow.splits.forward import latest
from valflow.splits.shuffling import strata_of
from valflow.stats.level import Folds, Level
from valflow.stats.paired import compared
from valflow.stats.pooling import Pooled
from valflow.stats.series import fold_scores, training_scores

SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
SLIGHT = 0.02  # of the way from the score to a perfect one


def smaller_splits(dataset: Dataset, split: Split, seed: int) -> list[Split]:
    """Nested, one for each share: of whole groups, or with `time` of the latest rows."""
    train = split.train
    if (times := dataset.times) is not None and np.ptp(times[train]):
        masks = [latest(times[train], round(share * len(train))) for share in SHARES[:-1]]
    else:
        kept_together = train if dataset.groups is None else dataset.groups[train]
        units = np.unique(kept_together, return_inverse=True)[1]
        strata = strata_of(units, None if dataset.classes is None else dataset.y[train])
        # Each unit's place among those of its class, from 0 up to 1, so every class comes early.
        order = pd.Series(np.random.default_rng(seed).random(len(strata))).groupby(strata).rank()
        places = (order.to_numpy() - 1) / np.bincount(strata)[strata]
        masks = [places[units] < share for share in SHARES[:-1]]
    return [*(replace(split, listed_train=train[each]) for each in masks), split]


def learning_curve(
    level: Level, sizes: Sequence[tuple[list[Split], Folds]], metric: Metric, digits: Digits
) -> tuple[list[CurvePoint], str]:
    """From the splits and folds of each share. A size at which any fit failed is left out."""
    scored = {
        round(np.mean([each.train_size for each in splits])): folds
        for splits, folds in sizes
        if all(folds) and fold_scores(folds, metric).mean is not None
    }
    points = [
        CurvePoint(
            rows=rows,
            train=training_scores(folds, [metric])[metric.name],
            val=fold_scores(folds, metric),
        )
        for rows, folds in scored.items()
    ]
    return points, _more_rows(
        {rows: Pooled(level, folds) for rows, folds in scored.items()}, metric, digits
    )


def _more_rows(by_rows: dict[int, Pooled], metric: Metric, digits: Digits) -> str:
    scores = {rows: each.score(metric) for rows, each in by_rows.items()}
    known = {rows: each for rows, each in scores.items() if not isinstance(each, Undefined)}
    if len(known) < 2:
        return "It cannot be told whether more rows would help, as smaller fits gave no score."
    *smaller, most = known
    ideal = metric.limits[metric.sign > 0]
    slight = SLIGHT * abs(known[most] - (ideal if math.isfinite(ideal) else 0))

    def gain_from(rows: int) -> tuple[float, float, str]:
        versus = compared(by_rows[most], by_rows[rows], metric, known[most] - known[rows])
        span = f"from {rows:,} to {most:,} training rows, {metric.name}"
        before, after = (digits(by_rows[each].by_fold(metric).mean) for each in (rows, most))
        change = f"{span} went from {before} to {after}"
        if versus.low is None or versus.high is None:
            return (
                (0.0, 0.0, change) if known[rows] == known[most] else (-math.inf, math.inf, change)
            )
        low, high = sorted((metric.sign * versus.low, metric.sign * versus.high))
        return low, high, change

    rows = "A longer history" if by_rows[most].level.dataset.times is not None else "More rows"
    low, high, last = gain_from(smaller[-1])
    if high < slight or not slight:
        return f"{rows} would hardly help this model: {last}."
    if low > 0:
        return f"{rows} would probably help: {last}, which is more than chance."
    if len(smaller) > 1 and (earlier := gain_from(smaller[-2]))[0] > 0:
        return f"{rows} may help: {earlier[2]}, though the last step's gain could be chance."
    return f"It is unclear whether {rows.lower()} would help: {last}, which could be chance."
