"""What the checks before fitting may read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.results.folds import Plan, Split

FEWEST_ROWS = 20  # below this, any pattern may be chance


@dataclass(frozen=True, eq=False)
class Setting:
    dataset: Dataset
    plan: Plan
    features: list[str]
    metric: str = ""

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
