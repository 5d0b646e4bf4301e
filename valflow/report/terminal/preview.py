"""What `valflow check` prints: a study, short of fitting it."""

from collections.abc import Mapping

import numpy as np
from rich.console import Console

from valflow.data.dataset import Dataset
from valflow.report.listings import Listing, Row
from valflow.report.terminal.screen import say, show, show_findings
from valflow.results.digits import number, span
from valflow.results.folds import SplitPlan
from valflow.results.study import Finding
from valflow.support.phrases import counted, listed

FEATURES = 60


def print_preview(
    dataset: Dataset,
    plan: SplitPlan,
    candidates: Mapping[str, int],
    fits: int,
    metric: str,
    findings: list[Finding],
    console: Console,
) -> None:
    size = f"{counted(len(dataset), 'row')}, {counted(len(dataset.features), 'feature')}"
    say(
        console, f": {dataset.task} of {listed(dataset.target)}, {size}", "bold", label=dataset.name
    )
    say(console, _target(dataset, plan))
    console.print()
    show(console, _columns(dataset))
    console.print()
    say(console, plan.description)
    show(console, _splits(plan))
    console.print()
    rows = [Row([model, f"{count:,}"]) for model, count in candidates.items()]
    show(console, Listing(["model", "candidates"], rows))
    total = counted(sum(candidates.values()), "candidate")
    say(console, f"{total}, {counted(fits, 'fit')}; {metric} chooses.")
    console.print()
    show_findings(console, [each for each in findings if not each.stops])  # the error has those
    if not findings:
        say(console, "No findings.", "green")


def _target(dataset: Dataset, plan: SplitPlan) -> str:
    y = dataset.y[plan.validation[0].pool]
    rows = "Outside the test rows" if len(y) < len(dataset) else "In all rows"
    if dataset.classes is None:
        ranges = (
            f"{name} runs from {number(column.min())} to {number(column.max())}"
            for name, column in zip(dataset.target, y.reshape(len(y), -1).T, strict=True)
        )
        return f"{rows}, {listed(ranges)}."
    counts = np.bincount(y, minlength=len(dataset.classes))
    shares = (
        f"{label} {count:,} ({count / len(y):.0%}{', positive' if i == dataset.positive else ''})"
        for i, (label, count) in enumerate(zip(dataset.classes, counts, strict=True))
    )
    return f"{rows}: {listed(shares, 10)}."


def _columns(dataset: Dataset) -> Listing:
    kind = "numeric" if dataset.classes is None else "categorical"
    rows = [Row([name, kind, "", "", "target"], "chosen") for name in dataset.target]
    hidden = set(dataset.features[FEATURES:])
    features = set(dataset.features)
    for name, column_type in dataset.types.items():
        roles = ["feature"] if name in features else []
        roles += [role for role, column in dataset.roles.items() if column == name]
        roles += ["time"] if name in dataset.time_columns and "time" not in roles else []
        roles += ["segment"] if name in dataset.segments else []
        roles += ["not used"] if name in dataset.unused else []
        if name in hidden and roles == ["feature"]:
            continue
        hidden.discard(name)
        column = dataset.frame[name]
        missing = column.isna().sum()
        role = ", ".join(roles) or dataset.left_out.get(name, "named by a split or a model")
        cells = [name, column_type, f"{column.nunique():,}", f"{missing:,}" if missing else ""]
        rows.append(Row([*cells, role]))
    unused = [(name, why) for name, why in dataset.left_out.items() if name not in dataset.types]
    rows += [
        Row([name, "", "", "", f"left out: {why}"], "dropped") for name, why in unused[:FEATURES]
    ]
    more = len(hidden) + len(unused[FEATURES:])
    notes = [f"{counted(more, 'more column')} not shown."] if more else []
    return Listing(["column", "type", "distinct", "missing", "role"], rows, notes, (0, 1, 4))


def _splits(plan: SplitPlan) -> Listing:
    levels = {
        "test": plan.test,
        "validation within test splits": [split for splits in plan.inner for split in splits],
        "validation": plan.validation,
    }
    rows = [
        Row(
            [
                level,
                f"{len(splits):,}",
                span(split.train_size for split in splits),
                span(len(split.scored) for split in splits),
            ]
        )
        for level, splits in levels.items()
        if splits
    ]
    return Listing(["level", "splits", "training rows", "scored rows"], rows)
