"""`undeclared-time`: rows in time, shuffled so that the future helps to predict the past."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from valflow.checks import quick_model
from valflow.checks.clocks import Clock, clocks_of, neighbours_are_alike
from valflow.checks.context import FEWEST_ROWS, CheckContext
from valflow.checks.explained import explained, quantile_bins
from valflow.checks.leaks import leak_findings, role_cure
from valflow.checks.quick_model import Trial
from valflow.checks.subjects import Labels
from valflow.data.typing.calendar import ROW_ORDER
from valflow.results.study import Finding
from valflow.splits.strategies import SHUFFLING
from valflow.support.phrases import listed

LEAST_SHARE = 0.05
MOST_PERIODS = 50


@dataclass(frozen=True, eq=False)
class Drift:
    """A clock that the target moves with."""

    context: CheckContext
    clock: Clock
    evidence: str

    @property
    def columns(self) -> list[str]:
        return self.clock.columns

    @cached_property
    def trial(self) -> Trial:
        rows, times = self.context.rows, self.clock.times
        rows = rows[~np.isnan(times[rows])]
        # The latest rows, and not a sample, which would thin out the neighbours that leak.
        rows = np.sort(rows[np.argsort(times[rows], kind="stable")][-quick_model.MOST_ROWS :])
        if len(np.unique(times[rows])) < 4:
            rows = self.context.sample(quick_model.MOST_ROWS)
            rows = rows[~np.isnan(times[rows])]
        return quick_model.trial(self.context, rows, quick_model.forward(times[rows]))


def check(context: CheckContext, repeated: list[Labels], subjects: list[Labels]) -> list[Finding]:
    dataset = context.dataset
    if dataset.times is not None or len(context.rows) < FEWEST_ROWS:
        return []
    clocks = list(clocks_of(context, repeated))
    clocks.sort(key=lambda each: not context.accepts("undeclared-time", each.columns))
    drifts: list[Drift] = []
    for clock in clocks:
        if not any(_agree(context, clock, each.clock) for each in drifts):
            drifts += filter(None, [_drift(context, clock)])
    if "group" in dataset.roles:  # new subjects in the same period may well be the task
        drifts = [each for each in drifts if each.trial.is_flattered]
    elif not drifts and not subjects:
        drifts += filter(None, [_drift_by_row(context)])
    shuffled = [each for each in drifts if not _is_forward(context, each.clock.times)]
    return leak_findings(context, "undeclared-time", shuffled, _describe)


def _describe(drifts: list[Drift]) -> tuple[str, str]:
    first, *others = drifts
    columns = first.columns
    message = (
        f"{first.evidence} These splits train on rows later than those they score, which a model "
        "that is used on future rows cannot do."
    ) + first.trial.sentence("on shuffled rows", "on later rows")
    if others:
        message += (
            f" It also moves with {_named([name for each in others for name in each.columns])}."
        )
    if first.context.plan.validation_strategy in SHUFFLING:
        message += " With `time`, remove any `kfold`, `loo` or `bootstrap` from `split`."
    return message, role_cure(first.context, "time", columns)


def _drift(context: CheckContext, clock: Clock) -> Drift | None:
    dataset, times = context.dataset, clock.times[context.judged]
    rows, known = context.judged[~np.isnan(times)], ~np.isnan(times)
    periods = quantile_bins(times[known], max(2, min(MOST_PERIODS, len(rows) // 10)))
    targets = [("it", dataset.task, dataset.y[rows])]
    if clock.subject:  # how subjects differ would drown how they all move
        y = pd.DataFrame(context.outputs(rows))
        own = y - y.groupby(clock.subject.values[known], dropna=False).transform("mean")
        targets.append(
            (f"how it varies within a `{clock.subject.column}`", "regression", own.to_numpy())
        )
    for what, task, y in targets:
        share, is_chance = explained(task, y, periods)
        if share >= LEAST_SHARE and not is_chance:
            evidence = (
                f"The target moves with {_named(clock.columns)}: the period that a row falls in "
                f"explains {share:.0%} of {what}."
            )
            return Drift(context, clock, evidence)
    return None


def _drift_by_row(context: CheckContext) -> Drift | None:
    if not (alike := neighbours_are_alike(context)):
        return None
    evidence = (
        "Neighbouring rows are alike, as in a log: the target has a correlation of "
        f"{alike:.2f} with that of the row before, and the features drift too."
    )
    drift = Drift(
        context, Clock([ROW_ORDER], np.arange(len(context.dataset), dtype=float)), evidence
    )
    return drift if alike >= 0.9 or drift.trial.is_flattered else None


def _named(columns: list[str]) -> str:
    return listed([f"`{name}`" for name in columns], 6)


def _agree(context: CheckContext, first: Clock, second: Clock) -> bool:
    times = pd.DataFrame(np.column_stack([first.times, second.times])[context.judged])
    return bool(set(first.columns) & set(second.columns)) or abs(times.corr().iloc[0, 1]) > 0.8


def _is_forward(context: CheckContext, times: np.ndarray) -> bool:
    """Whether the user's own splits already hold out later rows, at both levels."""
    splits = [*context.splits[:2], *context.plan.test[:2]]
    return all(
        np.fmax.reduce(times[each.train]) <= np.fmin.reduce(times[each.scored]) for each in splits
    )
