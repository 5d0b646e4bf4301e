"""A split that the user drew must honour `group` and `time` like any other."""

import numpy as np
import pandas as pd

from valflow.results.folds import Split
from valflow.runtime.cells import as_text
from valflow.splits.request import SplitRequest


def require_roles_kept(request: SplitRequest, splits: list[Split], key: str) -> None:
    """Refuses splits of one pool that part a group or train on the future."""
    dataset, pool = request.dataset, splits[0].pool
    if column := dataset.roles.get("group"):
        declared = pd.factorize(dataset.frame[column])[0]
        fold = np.full(len(dataset), -1)
        for index, split in enumerate(splits):
            fold[split.scored] = index
        groups = declared[pool]
        fold_of_group = np.empty(groups.max() + 1, dtype=np.intp)
        fold_of_group[groups] = fold[pool]
        if len(strays := pool[fold_of_group[groups] != fold[pool]]):
            example = as_text(dataset.frame[column].iloc[strays[0]])
            raise request.error(
                f"This split breaks `group`: {len(np.unique(declared[strays])):,} of the "
                f"values of `{column}`, such as {example!r}, have rows on both sides. Move each "
                "group to one side, or remove `group` if the model will only meet known groups.",
                key,
            )
    if dataset.times is not None:
        for split in splits:
            last, first = dataset.times[split.train].max(), dataset.times[split.scored].min()
            if last >= first:
                raise request.error(
                    f"This split breaks `time`: training rows reach {as_text(last)} in "
                    f"`{dataset.roles['time']}`, and held-out rows start at {as_text(first)}. "
                    "Hold out only later rows, or remove `time` if order does not matter.",
                    key,
                )
