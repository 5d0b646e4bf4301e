"""The parts of the data that can be taken as independent: rows, groups or blocks of time."""

import math
from dataclasses import dataclass, replace

import numpy as np

from valflow.data.dataset import Dataset

TIME_BLOCKS = 10
FEWEST_UNITS = 5


@dataclass(frozen=True, eq=False)
class Units:
    """The independent parts of the scored rows."""

    codes: np.ndarray  # each scored row's unit, from 0
    count: int
    kind: str  # in the plural
    events: float = math.inf  # the rows or groups of the rarer class, or of all but the commonest
    hold_one_class: bool = False  # they are groups, each with one label
    fewest: int = FEWEST_UNITS  # that can support an interval

    @classmethod
    def of(cls, dataset: Dataset, positions: np.ndarray) -> "Units":
        """The units of these rows. A row that several splits score is still one unit."""
        if dataset.groups is None:
            units = cls._numbered(positions, "rows")
        else:
            units = cls._numbered(dataset.groups[positions], "groups")
        if dataset.classes is not None and len(positions):
            y = dataset.y[positions]
            is_common = y == np.bincount(y).argmax()
            sides = [~is_common, is_common] if len(dataset.classes) == 2 else [~is_common]
            events = min(np.count_nonzero(units.sums(side)) for side in sides)
            pairs = (
                len(np.unique(units.codes * len(dataset.classes) + y))
                if units.kind == "groups"
                else 0
            )
            units = replace(units, events=int(events), hold_one_class=pairs == units.count)
        if dataset.times is None:
            return units
        times = dataset.times[positions]
        blocks = np.searchsorted(np.sort(times), times) * TIME_BLOCKS // max(len(times), 1)
        first_block = np.full(units.count, TIME_BLOCKS)  # a group stays whole
        np.minimum.at(first_block, units.codes, blocks)
        in_time = units.regrouped(first_block[units.codes], "blocks of time")
        return units if dataset.groups is not None and in_time.too_few else in_time

    def regrouped(self, labels: np.ndarray, kind: str) -> "Units":
        """The same rows, with a unit for each label."""
        return replace(self._numbered(labels, kind), events=self.events)

    @classmethod
    def _numbered(cls, labels: np.ndarray, kind: str) -> "Units":
        used = np.bincount(labels) > 0
        return cls((np.cumsum(used) - 1)[labels], int(used.sum()), kind)

    @property
    def are_single_rows(self) -> bool:
        return self.kind == "rows" and self.count == len(self.codes)

    @property
    def too_few(self) -> str | None:
        """Why these units cannot support an interval."""
        if self.count >= self.fewest:
            return None
        return f"an interval needs {self.fewest} or more scored {self.kind}, not {self.count}"

    @property
    def too_few_events(self) -> str | None:
        """Why they cannot support one that rests on the rarer class."""
        if self.too_few or self.events >= FEWEST_UNITS:
            return self.too_few
        kind = "groups" if self.kind == "groups" else "rows"
        return (
            f"an interval needs {FEWEST_UNITS} or more scored {kind} of the rarer class, "
            f"not {self.events}"
        )

    @property
    def degrees(self) -> int:
        """The degrees of freedom of a spread over these units; 0 with too few."""
        return 0 if self.too_few_events else int(min(self.count, self.events)) - 1

    def bundled(self, most: int, seed: int) -> "Units":
        """Merged at random into at most `most`. Bundles are independent too, and cost less."""
        if self.count <= most:
            return self
        bundle = np.random.default_rng([seed, 0]).permutation(self.count) % most
        return replace(self, codes=bundle[self.codes], count=most)

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, by_row, self.count)

    def draws(self, resamples: int, seed: int) -> np.ndarray:
        """(resamples, units): how often each unit is drawn into each bootstrap sample."""
        drawn = np.random.default_rng([seed, 1]).integers(self.count, size=(resamples, self.count))
        drawn += self.count * np.arange(resamples)[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
