"""Splits inside one fit: for thresholds, calibration, encoders, stacking and early stopping.

`rows` are the fit's training rows, which a bootstrap may repeat. Results are positions in `rows`.
Rows that cannot be split raise FitError, which fails that fit alone.
"""

import math

import numpy as np

from valflow.data.dataset import Dataset
from valflow.errors import FitError
from valflow.splits.forward import keep_groups_apart, latest
from valflow.splits.shuffling import deal_folds, draw_holdout

Pair = tuple[np.ndarray, np.ndarray]


def needs_own_inner_splits(dataset: Dataset, rows: np.ndarray) -> bool:
    """Whether an estimator's own shuffling of these rows would leak."""
    has_roles = dataset.groups is not None or dataset.times is not None
    return has_roles or bool(np.bincount(rows).max() > 1)


def inner_folds(dataset: Dataset, rows: np.ndarray, folds: int, seed: int) -> list[Pair]:
    """At most `folds` folds: a partition of `rows`, or with `time` forward only."""
    random, labels = np.random.default_rng(seed), _labels(dataset, rows)
    if dataset.times is not None:
        times = dataset.times[rows]
        distinct = np.unique(times)
        blocks = np.array_split(distinct, min(folds + 1, len(distinct)))[1:]
        masks = [(times < block[0], (times >= block[0]) & (times <= block[-1])) for block in blocks]
        return _forward(dataset, rows, masks, random)
    units = _units(dataset, rows)
    folds = min(folds, units.max() + 1)
    if labels is not None:  # so that every fold can hold two classes
        units_by_class = np.bincount(np.unique(labels * len(rows) + units) // len(rows))
        folds = min(folds, max(2, np.sort(units_by_class)[-2:][0]))
    fold_of = deal_folds(units, labels, folds, random)
    return [_pair(fold_of != fold, fold_of == fold) for fold in range(folds)]


def inner_holdout(dataset: Dataset, rows: np.ndarray, size: float, seed: int) -> Pair:
    """The rows to fit, and a share of about `size` to watch: with `time`, the latest."""
    random, wanted = np.random.default_rng(seed), math.ceil(size * len(rows))
    if dataset.times is not None:
        times = dataset.times[rows]
        cuts = [latest(times, wanted)] if times.min() < times.max() else []
        return _forward(dataset, rows, [(~is_late, is_late) for is_late in cuts], random)[0]
    is_held = draw_holdout(_units(dataset, rows), _labels(dataset, rows), wanted, random)
    return _pair(~is_held, is_held)


def _labels(dataset: Dataset, rows: np.ndarray) -> np.ndarray | None:
    return dataset.y[rows].astype(np.intp) if dataset.task == "classification" else None


def _units(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    kept_together = rows if dataset.groups is None else dataset.groups[rows]
    distinct, units = np.unique(kept_together, return_inverse=True)
    if len(distinct) < 2:
        noun = "row" if dataset.groups is None else "group"
        raise FitError(f"This model splits its training rows again, but they are one {noun}.")
    return units


def _pair(is_train: np.ndarray, is_scored: np.ndarray) -> Pair:
    return np.flatnonzero(is_train), np.flatnonzero(is_scored)


def _forward(
    dataset: Dataset, rows: np.ndarray, masks: list[Pair], random: np.random.Generator
) -> list[Pair]:
    groups = None if dataset.groups is None else dataset.groups[rows]
    if dataset.gap and masks:
        times = np.asarray(dataset.times)[rows]
        masks = [(dataset.gap.clear_of(times[late].min(), times), late) for _, late in masks]
        if not any(early.any() for early, _ in masks):
            raise FitError(
                "This model splits its training rows again, but `gap` leaves it none to fit."
            )
    pairs = [keep_groups_apart(groups, *_pair(*sides), random) for sides in masks]
    pairs = [(train, scored) for train, scored in pairs if len(train) and len(scored)]
    if not pairs:
        noun = "time" if groups is None else "time or one group"
        raise FitError(f"This model splits its training rows again, but they share one {noun}.")
    if (labels := _labels(dataset, rows)) is not None:  # early rows may all be of one class
        return [pair for pair in pairs if np.ptp(labels[pair[0]]) > 0] or pairs
    return pairs
