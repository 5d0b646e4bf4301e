"""`groups-span-time`: what `group` and `time` together do to a panel."""

import numpy as np

from valflow.checks.config_lines import config_line
from valflow.checks.context import CheckContext
from valflow.results.study import Finding


def check(context: CheckContext) -> Finding | None:
    groups, times, rows = context.dataset.groups, context.dataset.times, context.rows
    if groups is None or times is None:
        return None
    scored = context.splits[-1].scored
    earlier = rows[times[rows] < times[scored].min()]
    held = np.unique(groups[scored])
    spanning = int(np.isin(held, groups[earlier]).sum())
    if spanning < len(held) / 2:
        return None
    group, time = context.dataset.roles["group"], context.dataset.roles["time"]
    return Finding(
        code="groups-span-time",
        message=f"With both `group` and `time`, the scores are for a new `{group}` at a later "
        f"`{time}`. In the last fold, {spanning:,} of the {len(held):,} scored groups have earlier "
        "rows, which are not trained on, and the later rows of the training groups are not "
        "scored. To forecast for groups that the model already knows, remove `group`.",
        cure=config_line("group", None),
        level="note",
    )
