"""`undeclared-groups`: rows of one subject on both sides of a split."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.checks.explained import explained, quantile_bins
from valflow.checks.setting import FEWEST_ROWS, Setting
from valflow.checks.undeclared_time import clocks_of
from valflow.checks.wording import config_line, words_of
from valflow.results.study import Finding

FEWEST_GROUPS = 10
MOST_ROWS = 30_000
MOST_CELLS = 1_000_000
# A column with such a name needs less evidence, as its values are labels and not amounts.
SUBJECT_WORDS = {"id", "subject", "patient", "participant", "customer", "user", "speaker"}
NUMBERING_WORDS = {"no", "nr", "nbr", "number", "name", "code", "key"}


class Suspect(NamedTuple):
    is_named_as_subject: bool
    share: float
    column: str


def check(setting: Setting) -> Finding | None:
    if not (suspect := find(setting)):
        return None
    values = setting.dataset.frame[suspect.column].take(setting.rows).nunique()
    return Finding(
        code="undeclared-groups",
        message=f"`{suspect.column}` has {values:,} values that repeat across training and scored "
        f"rows, and knowing which one a row has explains {suspect.share:.0%} of the target. A "
        "model can score well by recognising them. If it will meet new ones, keep them apart.",
        cure=config_line("group", suspect.column),
    )


def find(setting: Setting) -> Suspect | None:
    dataset = setting.dataset
    # With `time`, scoring the later rows of known groups is a forecast, and no leak.
    if dataset.groups is not None or dataset.times is not None or len(setting.rows) < FEWEST_ROWS:
        return None
    columns = _columns_of_labels(setting)
    rows = setting.sample(min(MOST_ROWS, max(2_000, MOST_CELLS // (len(columns) + 1))))
    targets = [dataset.y[rows], *_without_trend(setting, rows)]
    suspects = [
        suspect
        for column, values in zip(columns, setting.numbers(rows, columns).T, strict=True)
        for y in targets
        if (suspect := _judge(setting, column, values, y)) and _straddles(setting, column)
    ]
    return max(suspects, default=None)


def _columns_of_labels(setting: Setting) -> list[str]:
    """Categories, text and whole numbers."""
    dataset = setting.dataset
    others = dataset.roles.values()
    columns = [
        name for name, kind in dataset.types.items() if kind != "datetime" and name not in others
    ]
    glimpse = np.nan_to_num(setting.numbers(setting.sample(200), columns))
    could_be = (glimpse == np.round(glimpse)).all(0) & (np.ptp(glimpse, axis=0) >= 4)
    return [name for name, could in zip(columns, could_be, strict=True) if could]


def _without_trend(setting: Setting, rows: np.ndarray) -> list[np.ndarray]:
    """The target less its line in time, if any: growth hides how alike a subject's rows are."""
    y, clocks = setting.dataset.y[rows], clocks_of(setting)[:1]
    times = setting.numbers(rows, clocks)
    if setting.dataset.task == "classification" or not clocks or not np.ptp(times) > 0:
        return []
    times = times - times.mean()
    return [y - times @ np.linalg.lstsq(times, y)[0]]


def _judge(setting: Setting, column: str, values: np.ndarray, y: np.ndarray) -> Suspect | None:
    present = ~np.isnan(values)
    if present.mean() < 0.9:
        return None
    sizes = np.bincount(pd.factorize(values[present])[0])
    # The size of a typical row's group, scaled up from the sample by its pairs of rows.
    mates = (sizes @ (sizes - 1)) / sizes.sum() * len(setting.rows) / len(y)
    is_named = _is_named_as_subject(column)
    fewest_groups, fewest_mates, least_share = (
        (5, 0.5, 0.3) if is_named else (FEWEST_GROUPS, 2, 0.8)
    )
    if len(sizes) < fewest_groups or mates < fewest_mates or sizes.max() > sizes.sum() / 2:
        return None
    share, is_chance = explained(setting.dataset.task, y[present], values[present])
    if share < least_share or is_chance:
        return None
    if not is_named and setting.dataset.types[column] == "numeric":
        trend = explained(setting.dataset.task, y[present], quantile_bins(values[present], 5))
        if trend.share >= share / 2:  # an amount, whose effect is smooth
            return None
    return Suspect(is_named, share, column)


def _is_named_as_subject(column: str) -> bool:
    """True of `patient_no` and `storeID`; false of `patient_age`."""
    words = [word for word in words_of(column) if word not in NUMBERING_WORDS]
    return bool(words) and words[-1] in SUBJECT_WORDS


def _straddles(setting: Setting, column: str) -> bool:
    values, split = setting.dataset.frame[column], setting.splits[0]
    return setting.plan.pooled or values.take(split.scored).isin(values.take(split.train)).any()
