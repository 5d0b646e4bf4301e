"""Finds the columns that name a subject: a person, place or thing with several rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from valflow.checks import quick_model
from valflow.checks.context import FEWEST_ROWS, CheckContext
from valflow.checks.explained import explained, quantile_bins
from valflow.checks.quick_model import Trial
from valflow.config.datasets import Task
from valflow.data.identifiers import PERSON_WORDS
from valflow.data.typing.calendar import is_named_as_birth, is_named_as_clock, unit_of, words_of

FEWEST_VALUES = 10
FEWEST_VALUES_IF_NAMED = 5
MANY_VALUES = 20
SMALL_GROUP = 25  # rows
CHANCE = 1e-4  # for a column that looks like a subject for another reason too
MOST_COMPARED = 40  # other columns
KIND_WORDS = set("category class country group region segment state status type".split())
NUMBERING_WORDS = {"id", "no", "nr", "nbr", "num", "number", "name", "code", "key"}


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of repeated values, and how alike the rows that share one are."""

    context: CheckContext
    column: str
    values: np.ndarray  # of the judged rows

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(pd.factorize(self.values[self.present])[0])

    @cached_property
    def mates(self) -> float:
        """The other rows in a typical row's group, scaled up from the sample by its pairs."""
        sampled = len(self.values) / len(self.context.rows)
        return float(self.sizes @ (self.sizes - 1) / self.sizes.sum() / sampled)

    @cached_property
    def share(self) -> float:
        """Of the target, that knowing a row's value explains."""
        dataset = self.context.dataset
        return self._explains(dataset.task, dataset.y[self.context.judged])

    @cached_property
    def residual_share(self) -> float:
        """Of what the features leave unexplained."""
        return self._explains("regression", self.context.unexplained)

    @cached_property
    def naming(self) -> int:
        return naming_of(self.column)

    @cached_property
    def rows(self) -> np.ndarray:
        """A few thousand rows of whole groups."""
        context = self.context
        values = context.dataset.frame[self.column].take(context.rows)
        codes = pd.factorize(values)[0]
        order = np.random.default_rng(0).permutation(codes.max() + 1)
        so_far = np.cumsum(np.bincount(codes + 1)[1:][order])
        taken = order[: max(np.searchsorted(so_far, quick_model.MOST_ROWS), MANY_VALUES)]
        return context.rows[np.isin(codes, taken)]

    @cached_property
    def _codes(self) -> np.ndarray:
        return pd.factorize(self.context.dataset.frame[self.column].take(self.rows))[0]

    @cached_property
    def visits(self) -> list[str]:
        """The columns, such as a year or a dose, for whose values each subject has one row."""
        found = []
        for name in [each for each in self.context.dataset.types if each != self.column][
            :MOST_COMPARED
        ]:
            other = pd.factorize(self.context.dataset.frame[name].take(self.rows))[0] + 1
            pairs = len(pd.unique(self._codes * (other.max() + 1) + other))
            if pairs >= max(0.98 * len(other), 0.4 * (self._codes.max() + 1) * other.max()):
                found.append(name)
        return found if self.mates >= 2 else []

    @cached_property
    def shapes_features(self) -> bool:
        """Whether the rows that share a value are nearly the same in many of the other features."""
        others = [each for each in self.context.features if each != self.column][:MOST_COMPARED]
        table = pd.DataFrame(self.context.numbers(self.rows, others)).rank().fillna(0)
        shares = [explained("regression", each, self._codes).share for each in table.to_numpy().T]
        return sum(each > 0.9 for each in shares) >= max(1, len(others) / 3)

    @cached_property
    def is_amount(self) -> bool:
        """Whether it behaves as an age does, and not as a number that was given out."""
        dataset, rows = self.context.dataset, self.context.judged[self.present]
        if dataset.types[self.column] != "numeric" or self.naming:
            return False
        bins = quantile_bins(self.values[self.present], 5)
        if explained(dataset.task, dataset.y[rows], bins).share >= self.share / 2 > 0:
            return True
        return bool(self.sizes.max() > max(0.1 * self.sizes.sum(), 3 * self.sizes.mean()))

    @cached_property
    def trial(self) -> Trial:
        kept = slice(None, None, -(-len(self.rows) // (2 * quick_model.MOST_ROWS)))
        return quick_model.trial(
            self.context, self.rows[kept], quick_model.folds_by(self._codes[kept])
        )

    @property
    def has_small_groups(self) -> bool:
        runs = 1 + np.count_nonzero(np.diff(self.values[self.present]))
        is_listed_in_turn = bool(runs <= 1.1 * len(self.sizes))
        return (len(self.sizes) >= MANY_VALUES or is_listed_in_turn) and self.mates < SMALL_GROUP

    @cached_property
    def looks_like_subject(self) -> bool:
        """Whatever the target does."""
        return bool(self.naming or self.has_small_groups or self.visits or self.shapes_features)

    @property
    def owns_the_target(self) -> bool:
        """A subject's rows mostly have one label, or all have one number."""
        least = 0.6 if self.context.dataset.task == "classification" else 0.9999
        return self.share >= least and not self.is_amount and self.looks_like_subject

    @property
    def makes_rows_alike(self) -> bool:
        if self.share >= 0.9 and self.owns_the_target:
            return True
        share, residual = self.share, self.residual_share
        if max(share, residual) < 0.1:
            return False
        if self.naming == 2:
            return residual >= 0.1 or share >= 0.3
        if self.visits and not is_named_as_clock(self.column):
            return residual >= 0.1 or (share >= 0.8 and not self.is_amount)
        if self.is_amount or not self.looks_like_subject or (residual < 0.3 and share < 0.8):
            return False
        is_plain = bool(self.naming) or (self.has_small_groups and min(share, residual) >= 0.8)
        return is_plain or self.trial.is_flattered

    def determines(self, other: "Labels") -> bool:
        pairs = pd.DataFrame({"own": self.values, "other": other.values}).dropna().drop_duplicates()
        return len(pairs) <= 1.02 * len(self.sizes)

    def _explains(self, task: Task, y: np.ndarray) -> float:
        share, is_chance = explained(task, y[self.present], self.values[self.present], CHANCE)
        return 0.0 if is_chance else share


def naming_of(column: str) -> int:
    """2 for `patient_no` and `id`; 1 for `storeID`; 0 for `patient_age`."""
    words = words_of(column)
    stem = [word for word in words if word not in NUMBERING_WORDS]
    if (stem and stem[-1] in PERSON_WORDS) or words == ["id"]:
        return 2
    return int("id" in words[-2:] and KIND_WORDS.isdisjoint(stem[-1:]))


def repeated_labels(context: CheckContext) -> list[Labels]:
    """Categories, text and whole numbers of many values, each of which several rows have."""
    dataset = context.dataset
    if len(context.rows) < FEWEST_ROWS:
        return []
    taken = {*dataset.roles.values(), *dataset.time_columns}
    columns = [name for name in dataset.types if name not in taken]
    glimpse = np.nan_to_num(context.numbers(context.sample(200), columns))
    could_be = (glimpse == np.round(glimpse)).all(0) & (np.ptp(glimpse, axis=0) >= 4)
    columns = [
        name
        for name, could in zip(columns, could_be, strict=True)
        if could and (is_named_as_birth(name) or not unit_of(name, dataset.frame[name].iloc[:1000]))
    ]
    table = context.numbers(context.judged, columns)
    return [
        each
        for pair in zip(columns, table.T, strict=True)
        if _repeats(each := Labels(context, *pair))
    ]


def _repeats(labels: Labels) -> bool:
    if labels.present.mean() < 0.5:
        return False
    fewest = FEWEST_VALUES_IF_NAMED if labels.naming == 2 else FEWEST_VALUES
    sizes = labels.sizes
    return (
        len(sizes) >= fewest
        and sizes.max() <= sizes.sum() / 2
        and labels.mates >= (0.2 if labels.naming else 0.5)
    )
