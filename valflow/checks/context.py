"""What the checks before fitting may read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from valflow.checks.explained import residuals
from valflow.config.datasets import DatasetSettings, Leak
from valflow.data.dataset import Dataset
from valflow.results.folds import Split, SplitPlan
from valflow.runtime.cells import folded

FEWEST_ROWS = 20  # below this, any pattern may be chance
MOST_ROWS = 30_000
MOST_CELLS = 1_000_000
MOST_CLASSES = 10


@dataclass(frozen=True, eq=False)
class CheckContext:
    """A dataset with its splits and settings, as the checks before fitting read them."""

    dataset: Dataset
    plan: SplitPlan
    features: list[str]
    settings: DatasetSettings
    metric: str = ""
    copies: np.ndarray | None = None  # a code that the copies of a row share

    def accepts(self, code: Leak, columns: Sequence[str]) -> bool:
        accepted = self.settings.accept
        if code not in accepted or (listed := accepted[code]) is None:
            return code in accepted
        return {folded(each) for each in columns} <= {folded(each) for each in listed}

    @property
    def splits(self) -> list[Split]:
        """Validation splits that hold no test row; with several test splits, none of the first."""
        return self.plan.inner[0] if self.plan.inner else self.plan.validation

    @property
    def rows(self) -> np.ndarray:
        return self.splits[0].pool

    @cached_property
    def class_counts(self) -> np.ndarray:
        """Rows of each class. Empty for regression."""
        classes = self.dataset.classes
        if classes is None:
            return np.zeros(0, dtype=np.intp)
        return np.bincount(self.dataset.y[self.rows], minlength=len(classes))

    def sample(self, most: int) -> np.ndarray:
        """At most this many of `rows`, in order, and the same ones every time."""
        if len(self.rows) <= most:
            return self.rows
        return np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))

    def numbers(self, rows: np.ndarray, columns: list[str]) -> np.ndarray:
        """Columns as floats: dates as ticks, categories and text as codes, gaps as NaN."""
        frame, types = self.dataset.frame, self.dataset.types
        table = np.empty((len(rows), len(columns)), order="F")
        numeric = [place for place, name in enumerate(columns) if types[name] == "numeric"]
        table[:, numeric] = frame[[columns[place] for place in numeric]].take(rows).to_numpy(float)
        for place, name in enumerate(columns):
            if types[name] == "datetime":
                dates = frame[name].to_numpy()[rows]
                table[:, place] = np.where(np.isnat(dates), np.nan, dates.astype(np.int64))
            elif types[name] != "numeric":
                codes = pd.factorize(frame[name].array.take(rows))[0]
                table[:, place] = np.where(codes < 0, np.nan, codes)
        table[np.isinf(table)] = np.nan
        return table

    @cached_property
    def judged(self) -> np.ndarray:
        """The rows that groups and clocks are judged by."""
        return self.sample(min(MOST_ROWS, max(2_000, MOST_CELLS // (len(self.dataset.types) + 1))))

    @cached_property
    def unexplained(self) -> np.ndarray:
        """`residuals` for the `judged` rows."""
        return self.residuals(self.judged)

    def residuals(self, rows: np.ndarray) -> np.ndarray:
        """What least squares on the features leaves of the target."""
        columns = [name for name in self.features if self.dataset.types[name] != "text"]
        is_category = [self.dataset.types[name] == "categorical" for name in columns]
        return residuals(self.numbers(rows, columns), is_category, self.outputs(rows))

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """The target as columns of numbers: one for each of the commonest classes."""
        y = self.dataset.y[rows]
        if self.dataset.classes is None:
            return y.reshape(len(rows), -1)
        commonest = np.argsort(-self.class_counts, kind="stable")[:MOST_CLASSES]
        return (y[:, None] == commonest[: 1 if len(commonest) == 2 else None]).astype(float)
