"""The protocol as bars of rows: test splits, validation folds, the final fit."""

from typing import NamedTuple

from valflow.report.charts import svg
from valflow.results.study import SplitSize, StudyResult
from valflow.support.phrases import counted

TRAINING, TEST, UNUSED = "#c9d3e0", "#8e5bb5", "#f3f5f8"
SHOWN = 5
LEFT, BAR, LINE = 150, 590, 21


class Bar(NamedTuple):
    """One split, drawn as a bar of rows."""

    name: str
    sizes: str
    parts: list[tuple[int, int, str]]  # first row, rows, colour


def protocol_figure(result: StudyResult) -> svg.Figure:
    protocol, rows = result.protocol, result.rows
    pool = rows - protocol.test[0].scored if len(protocol.test) == 1 else rows
    groups = [
        _bars(protocol.test, "test", protocol.test_strategy, rows, TEST),
        _bars(protocol.validation, "validation", protocol.validation_strategy, pool, svg.BLUE),
    ]
    legend = [svg.LegendEntry("training", TRAINING), svg.LegendEntry("validation", svg.BLUE)]
    legend += [svg.LegendEntry("test", TEST)] if protocol.test else []
    if protocol.refit == "all":
        groups.append([Bar("final model", f"{rows:,} train", [(0, rows, svg.GREEN)])])

    parts, y, scale = [], 2, BAR / rows
    for group in filter(None, groups):
        for bar in group:
            parts.append(svg.label(LEFT - 10, y + 12, bar.name, 21, class_="strong"))
            for first, size, colour in bar.parts:
                x, width = LEFT + first * scale, max(size * scale, 2.0)
                parts.append(svg.element("rect", x=x, y=y, width=width, height=16, fill=colour))
            parts.append(svg.text(LEFT + BAR + 12, y + 12, bar.sizes, "start"))
            y += LINE
        y += 10
    caption = "Bars show how many rows play each part, not where they stand in the file."
    if len(protocol.test) > 1:
        caption += (
            " Each test split chose its own candidate by validating on its training rows;"
            " the validation folds drawn here chose the final one."
        )
    return svg.Figure(
        "", svg.drawing(svg.WIDE, y - 10, parts, protocol.description), caption, legend, True
    )


def _bars(splits: list[SplitSize], level: str, strategy: str, pool: int, colour: str) -> list[Bar]:
    bars = []
    for index, split in enumerate(splits[:SHOWN]):
        start = pool - split.scored
        training = [(0, pool, TRAINING)]
        if strategy == "rolling":
            expanding = splits[0].train < splits[-1].train
            later = sum(each.scored for each in splits[index:])
            start = split.train if expanding else max(pool - later, split.train)
            training = [(0, pool, UNUSED), (start - split.train, split.train, TRAINING)]
        elif strategy in ("kfold", "loo", "column") and len(splits) > 1:
            start = sum(each.scored for each in splits[:index] if each.repeat == split.repeat)
        name = level if len(splits) == 1 else f"{level} {split.name}"
        sizes = f"{split.train:,} train, {split.scored:,} scored"
        bars.append(Bar(name, sizes, [*training, (start, split.scored, colour)]))
    if len(splits) > SHOWN:
        bars.append(Bar(f"and {counted(len(splits) - SHOWN, 'more split')}", "", []))
    return bars
