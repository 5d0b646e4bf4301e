"""A dataset's splits, with the cures that cost nothing, as the checks get to see them."""

from dataclasses import replace

import numpy as np

from valflow.checks.context import CheckContext
from valflow.config.datasets import DatasetSettings
from valflow.config.splits import SplitterSettings
from valflow.data.copies import copies_in, kept_together
from valflow.data.dataset import Dataset
from valflow.splits.strategies import make_plan, with_gap


def plan_dataset(
    dataset: Dataset, settings: DatasetSettings, splitters: dict[str, SplitterSettings], seed: int
) -> CheckContext:
    dataset = with_gap(dataset, splitters)
    # With `time`, equal rows at different times are different events.
    copies = None if dataset.times is not None else copies_in(dataset, dataset.features)
    if copies is not None and "duplicate-rows" not in settings.accept:
        groups = kept_together(copies, dataset.groups)
        # Copies may chain most groups into one. They are then parted, which the check reports.
        if np.bincount(groups).max() <= len(groups) / 2:
            dataset = replace(dataset, groups=groups)
    plan = make_plan(dataset, splitters, seed)
    return CheckContext(dataset, plan, dataset.features, settings, copies=copies)
