"""The splits of one level, validation or test, and the rows that they score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.rows import ScoredRows
from valflow.results.folds import FoldResult, Split
from valflow.results.study import SplitSize
from valflow.runtime.predictions import Predictions
from valflow.stats.units import Units

Folds = Sequence[FoldResult | None]


@dataclass(frozen=True, eq=False)
class Level:
    """The validation splits or the test splits, with the rows that they score."""

    dataset: Dataset
    splits: list[Split]
    pooled: bool = False
    leaves_groups_out: bool = False  # `loo` with `group`

    @property
    def is_one_sample(self) -> bool:
        """Its score is that of one set of rows, not a mean over folds."""
        return self.pooled or len(self.splits) == 1

    @cached_property
    def sizes(self) -> list[SplitSize]:
        return [
            SplitSize(
                name=each.name, repeat=each.repeat, train=each.train_size, scored=len(each.scored)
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
        """The degrees of freedom of a spread over `splits` splits; 0 with too few units."""
        units = self.units
        if units.too_few or splits < 2:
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
        return Units.of(self.dataset, self._scored[self._weights > 0])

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
