"""`target-leak`: features that give the target away."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from valflow.checks.config_lines import config_line
from valflow.checks.context import FEWEST_ROWS, CheckContext
from valflow.checks.earlier_values import earlier_values
from valflow.checks.explained import explained
from valflow.checks.formula import exact_terms
from valflow.checks.leaks import leak_findings
from valflow.results.study import Finding
from valflow.splits.request import members
from valflow.support.phrases import listed

NEAR_PERFECT = 0.99
EXACT_R2 = 0.999
ROUNDED_R2 = 1 - 1e-8
MOST_ROWS = 1_500
MOST_CELLS = 300_000


class Giveaway(NamedTuple):
    """Features that give the target away, and the evidence."""

    columns: list[str]
    evidence: str


def check(context: CheckContext, subjects: Collection[str]) -> list[Finding]:
    """`subjects` are columns that settle the target by naming whose it is."""

    def describe(found: list[Giveaway]) -> tuple[str, str]:
        given = context.settings.exclude
        columns = list(dict.fromkeys([*given, *(name for each in found for name in each.columns)]))
        message = (
            f"The target is given away: {listed([each.evidence for each in found])}. Unless that "
            "is known before the target is, the scores say nothing about new data."
        )
        if own := [name for each in found for name in each.columns if name in given]:
            message += (
                f" `exclude` does not reach a model's own `features`: take `{own[0]}` out there."
            )
        return message, config_line("exclude", columns)

    return leak_findings(context, "target-leak", _giveaways(context, subjects), describe)


def _giveaways(context: CheckContext, subjects: Collection[str]) -> list[Giveaway]:
    dataset = context.dataset
    columns = [name for name in context.features if dataset.types[name] != "text"]
    # With one feature, how well it predicts is the very question.
    if not columns or len(context.features) < 2 or len(context.rows) < FEWEST_ROWS:
        return []
    rows = _sample(context, min(MOST_ROWS, max(200, MOST_CELLS // len(columns))))
    table = pd.DataFrame(context.numbers(rows, columns), columns=columns)
    ordered = table[[name for name in columns if dataset.types[name] != "categorical"]]
    outputs = dataset.y[rows].reshape(len(rows), -1).T
    alone = _by_category(context, rows, table.drop(columns=list(subjects), errors="ignore"))
    ranks = ordered.rank().loc[:, ordered.count() >= max(FEWEST_ROWS, len(rows) / 2)]
    earlier: set[str] = set()
    for output, y in enumerate(outputs):
        if dataset.classes is not None:
            alone |= _by_class_order(ranks, y)
            continue
        close = _by_rank(ranks, y)
        earlier |= earlier_values(context, output, close)
        alone |= {
            name: f"has a rank correlation of {correlation:.3f} with it"
            for name, correlation in close.items()
            if name not in earlier
        }
    found = [Giveaway([name], f"`{name}` {how}") for name, how in alone.items()]
    for y in outputs:
        rest = ordered.drop(
            columns=[name for each in found for name in each.columns], errors="ignore"
        )
        # Beside its own past, a target is always nearly a sum.
        for terms, how in _by_formula(rest, y, ROUNDED_R2 if earlier else EXACT_R2):
            found.append(
                Giveaway(terms, f"it is a {how} of {listed([f'`{name}`' for name in terms])}")
            )
    return found


def _sample(context: CheckContext, most: int) -> np.ndarray:
    """Classes are sampled apart, so that a rare one is not missed."""
    if context.dataset.classes is None or len(context.rows) <= most:
        return context.sample(most)
    random, each = np.random.default_rng(0), most // int((context.class_counts > 0).sum()) + 1
    drawn = [
        random.choice(positions, min(each, len(positions)), replace=False)
        for positions in members(context.dataset.y[context.rows])
    ]
    return context.rows[np.sort(np.concatenate(drawn))]


def _by_category(context: CheckContext, rows: np.ndarray, table: pd.DataFrame) -> dict[str, str]:
    dataset, found = context.dataset, {}
    # In a forecast, shops or countries may well differ far more than their rows do.
    is_forecast = dataset.times is not None and dataset.classes is None
    least = 0.9999 if is_forecast else NEAR_PERFECT
    for name, values in zip(table.columns, table.to_numpy().T, strict=True):
        tried = {}
        # Whole numbers may be codes too, of a reason or a status.
        is_code = dataset.classes is not None and not (values % 1 > 0).any()
        if dataset.types[name] == "categorical" or is_code:
            tried["by its levels"] = values
        if (gaps := np.isnan(values)).any():
            tried["by where it is missing"] = gaps
        for how, sets in tried.items():
            share, is_chance = explained(dataset.task, dataset.y[rows], sets)
            if share >= least and not is_chance:
                found[name] = f"explains {share:.1%} of it {how}"
    return found


def _by_rank(ranks: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    present = ranks.notna().to_numpy()
    own = np.nan_to_num(ranks.to_numpy() - (present.sum(0) + 1) / 2)
    target = pd.Series(y).rank().to_numpy()[:, None]
    target = (target - (target * present).sum(0) / present.sum(0)) * present
    lengths = np.linalg.norm(own, axis=0) * np.linalg.norm(target, axis=0)
    correlations = (own * target).sum(0) / lengths.clip(min=1e-9)
    return {
        name: correlation
        for name, correlation in zip(ranks.columns, correlations, strict=True)
        if abs(correlation) >= NEAR_PERFECT
    }


def _by_class_order(ranks: pd.DataFrame, y: np.ndarray) -> dict[str, str]:
    """Columns whose order separates every class from every other."""
    by_class = ranks.groupby(y)
    if by_class.ngroups < 2:
        return {}
    counts, means = by_class.count().to_numpy(), by_class.mean().to_numpy()
    # What each class's mean rank would be if no two classes overlapped.
    order = np.argsort(means, axis=0)
    counts, means = np.take_along_axis(counts, order, 0), np.take_along_axis(means, order, 0)
    overlap = np.nan_to_num(means - (np.cumsum(counts, axis=0) - (counts - 1) / 2))
    # The pairs of rows that are out of order across each border between classes.
    swapped = np.cumsum(overlap * counts, axis=0)[:-1]
    pairs = counts[:-1] * counts[1:]
    aucs = np.where(pairs > 0, 1 - swapped / pairs.clip(min=1), 0).min(0)
    # Among many columns, one may put a handful of rows at its top by chance.
    is_enough = counts.sum(0) - counts.max(0) >= 4 + np.log10(ranks.shape[1] + 1)
    bar = NEAR_PERFECT if len(counts) == 2 else 0.998
    return {
        name: f"alone separates the classes, with an AUC of {auc:.3f}"
        for name, auc, enough in zip(ranks.columns, aucs, is_enough, strict=True)
        if auc >= bar and enough
    }


def _by_formula(table: pd.DataFrame, y: np.ndarray, least_r2: float) -> list[tuple[list[str], str]]:
    values = table.to_numpy()
    if terms := exact_terms(values, y.astype(float), least_r2):
        return [(list(table.columns[terms]), "weighted sum")]
    if y.min() > 0:
        logs = np.log(np.where(values > 0, values, np.nan))
        if terms := exact_terms(logs, np.log(y), least_r2):
            return [(list(table.columns[terms]), "product or ratio")]
    return []
