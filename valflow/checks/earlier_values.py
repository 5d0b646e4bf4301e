"""Tells the target's own past, which is the usual thing to forecast from, from a leak."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from valflow.checks.context import CheckContext
from valflow.checks.explained import explained
from valflow.data.typing.calendar import words_of
from valflow.runtime.dates import MONTH_NUMBERS

SAME = 0.999_999  # a rank correlation: the target itself, in other units
FEWEST_IN_A_SERIES = 5
PAST_WORDS = set("baseline before lag lagged last past prev previous prior yesterday".split())


def earlier_values(
    context: CheckContext, output: int, correlations: Mapping[str, float]
) -> set[str]:
    """Those of some features, all close to the target, that are earlier values of it."""
    target = context.dataset.target[output]
    y = context.outputs(context.rows)[:, output]
    close = [name for name, each in correlations.items() if abs(each) < SAME]
    order = {name: _is_earlier(name, target) for name in close}
    # A run of like columns, such as years, with no sign in the names of which comes first.
    stems = pd.Series(
        {name: _period(name)[0] for name in close if order[name] is None}, dtype=object
    )
    in_series = set(stems.index[stems.map(stems.value_counts()) >= FEWEST_IN_A_SERIES])
    return {
        name
        for name in close
        if order[name] or name in in_series or (order[name] is None and _precedes(context, name, y))
    }


def _period(name: str) -> tuple[str, list[int]]:
    """`sales_2021_mar` is the series `sales` at [2021, 3]."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.lower())
    months = [MONTH_NUMBERS[part] for part in parts if part in MONTH_NUMBERS]
    numbers = sorted(
        (int(part) for part in parts if part.isdecimal()), key=lambda each: each < 1000
    )
    stem = " ".join(part for part in parts if not part.isdecimal() and part not in MONTH_NUMBERS)
    return stem, [*numbers[:1], *months, *numbers[1:]]


def _is_earlier(name: str, target: str) -> bool | None:
    """None where the names do not say."""
    if PAST_WORDS & set(words_of(name)) - set(words_of(target)):
        return True
    (stem, when), (own_stem, own) = _period(name), _period(target)
    return when < own if stem == own_stem and when and len(when) == len(own) else None


def _precedes(context: CheckContext, name: str, y: np.ndarray) -> bool:
    """Whether it holds other rows' targets, or shares the target's trend but not its changes."""
    values, times = context.numbers(context.rows, [name])[:, 0], context.dataset.times
    distinct = len(np.unique(y)) > len(y) / 4
    if distinct and np.isin(values, y).mean() > 0.6 and (values == y).mean() < 0.3:
        return True
    table = pd.DataFrame({"own": values, "target": y, "series": _series(context, y)})
    if times is not None:
        table = table.iloc[np.argsort(times[context.rows], kind="stable")]
    steps = table.groupby("series").diff()
    is_steady = steps["target"].abs().median() < 0.2 * np.std(y) and (steps["target"] < 0).any()
    return bool(is_steady and abs(steps.corr("spearman").iloc[0, 1]) < 0.95)


def _series(context: CheckContext, y: np.ndarray) -> np.ndarray:
    """In a panel with `time`, each row's shop or country: the labels that explain most of `y`."""
    dataset, best = context.dataset, (0.5, np.zeros(len(y)))
    names = [name for name, kind in dataset.types.items() if kind in ("categorical", "numeric")]
    for name in names[:50] if dataset.times is not None else ():
        codes = pd.factorize(dataset.frame[name].take(context.rows))[0]
        if (
            codes.max() < len(y) / 4
            and (share := explained("regression", y, codes).share) > best[0]
        ):
            best = share, codes
    return best[1]
