"""The splits of one level, validation or test, and the rows that they score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valflow.data.dataset import Dataset
from valflow.data.periods import Timeline
from valflow.metrics.rows import ScoredRows
from valflow.results.folds import FoldResult, Split, SplitPlan
from valflow.results.study import SplitSize
from valflow.runtime.predictions import Predictions
from valflow.stats.drift_in_time import drifts
from valflow.stats.units import FEWEST_UNITS, Units

Folds = Sequence[FoldResult | None]

# Folds train on each other's scored rows, so their errors go together more than the units show.
STRETCH = 1.2
PAIRED_STRETCH = 1.3  # a difference cancels much of each row's own noise, but not that part


@dataclass(frozen=True, eq=False)
class Level:
    """The validation splits or the test splits, with the rows that they score."""

    dataset: Dataset
    splits: list[Split]
    pooled: bool = False
    strategy: str = ""
    drifts: bool = False  # pooled, following the target's level in time would pass for skill

    @property
    def is_one_sample(self) -> bool:
        """Its score is that of one set of rows, not a mean over folds."""
        return self.pooled or len(self.splits) == 1

    @property
    def stretch(self) -> float:
        """The factor on a score's standard error, which takes the units as independent."""
        return STRETCH if len(self.splits) > 1 else 1.0

    @property
    def paired_stretch(self) -> float:
        """Likewise, on that of a difference."""
        return PAIRED_STRETCH if len(self.splits) > 1 else 1.0

    @cached_property
    def distinct_rows(self) -> int:
        return int(np.count_nonzero(np.bincount(self._scored)))

    @property
    def repeats_rows(self) -> bool:
        """Some rows are scored by several splits."""
        return self.distinct_rows < len(self._scored)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """The distinct scored rows of each class; empty for a regression."""
        if self.dataset.classes is None:
            return np.zeros(0, dtype=np.intp)
        return np.bincount(self.dataset.y[np.flatnonzero(np.bincount(self._scored))])

    @property
    def tiny_classes(self) -> np.ndarray:
        return np.flatnonzero((self.class_sizes > 0) & (self.class_sizes < FEWEST_UNITS))

    @property
    def trains_on_scored_rows(self) -> bool:
        """The rows take turns, so training and held-out scores are of the same rows."""
        dataset = self.dataset
        return len(self.splits) > 1 and dataset.times is None and dataset.trainable is None

    @cached_property
    def sizes(self) -> list[SplitSize]:
        times = self.dataset.times
        groups = self.dataset.groups if "group" in self.dataset.roles else None
        timeline = None if times is None else Timeline(times)
        return [
            SplitSize(
                name=each.name,
                repeat=each.repeat,
                train=each.train_size,
                scored=len(each.scored),
                scored_groups=None if groups is None else len(np.unique(groups[each.scored])),
                train_period=timeline and timeline.period(each.train),
                scored_period=timeline and timeline.period(each.scored),
            )
            for each in self.splits
        ]

    @cached_property
    def overlap(self) -> float:
        """Scored rows for each training row. A row that a bootstrap drew twice counts once."""
        trained = sum(
            each.train_size
            if each.listed_train is None
            else 1 + np.count_nonzero(np.diff(each.listed_train))
            for each in self.splits
        )
        return len(self._scored) / trained

    def degrees(self, splits: int) -> float:
        """The degrees of freedom of a spread over repeated splits; 0 with too few units."""
        units = self.units
        if not units.degrees or splits < 2:
            return 0
        if units.kind != "rows" and self.folds_per_repeat < len(self.splits):
            # Repeats reshuffle the same few groups, so both numbers limit what is known.
            return 1 / (1 / (splits - 1) + 1 / (units.count - 1))
        return min(splits, units.count) - 1

    @property
    def folds_per_repeat(self) -> float:
        return len(self.splits) / len({each.repeat for each in self.splits})

    @cached_property
    def _scored(self) -> np.ndarray:
        return np.concatenate([each.scored for each in self.splits])

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = self.dataset.weights
        return np.ones(len(self._scored)) if weights is None else weights[self._scored]

    @cached_property
    def fold_of_row(self) -> np.ndarray:
        """The fold of each of `rows`."""
        lengths = [len(each.scored) for each in self.splits]
        return np.arange(len(lengths)).repeat(lengths)[self._weights > 0]

    @cached_property
    def units(self) -> Units:
        units = Units.of(self.dataset, self._scored[self._weights > 0])
        if self.strategy == "column" and 1 < len(self.splits) < units.count:
            # The folds may be sites, whose rows go together though no `group` says so.
            return replace(units.regrouped(self.fold_of_row, "folds"), fewest=2)
        return units

    def first(self, count: int, units: Units) -> tuple["Level", Units]:
        """The first splits alone, with their rows' part of `units`."""
        if count == len(self.splits):
            return self, units
        part = replace(self, splits=self.splits[:count])
        return part, replace(units, codes=units.codes[: len(part.fold_of_row)])

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of the weight of its fold, or of the one sample."""
        weights = self._weights[self._weights > 0]
        if self.is_one_sample:
            return weights / weights.sum()
        return weights / np.bincount(self.fold_of_row, weights)[self.fold_of_row]

    @cached_property
    def folds_are_units(self) -> bool:
        """No fold holds more than one unit, as when one group is left out at a time."""
        same_fold = np.diff(self.fold_of_row) == 0
        return not np.diff(self.units.codes)[same_fold].any()

    def rows(self, folds: Folds) -> ScoredRows:
        """The held-out rows of every fold that was fitted, end to end."""
        fitted = [(split, fold) for split, fold in zip(self.splits, folds, strict=True) if fold]
        predictions = Predictions.joined([fold.predictions for _, fold in fitted])
        positions = np.concatenate([split.scored for split, _ in fitted])
        return ScoredRows.of(self.dataset, positions, predictions)


def levels_of(dataset: Dataset, plan: SplitPlan) -> tuple[Level, Level]:
    """The validation level and the test level."""
    validation, test = plan.validation, plan.test
    return (
        Level(
            dataset, validation, plan.pooled, plan.validation_strategy, drifts(dataset, validation)
        ),
        Level(dataset, test, plan.test_pooled, plan.test_strategy, drifts(dataset, test)),
    )
