"""The protocol as bars: test splits, validation folds and the final fit, in rows or in time."""

from collections.abc import Iterator

import numpy as np

from valflow.report.charts import axes, svg
from valflow.report.charts.tracks import Tracks
from valflow.report.sentences import during
from valflow.results.study import Period, SplitSize, StudyResult
from valflow.support.phrases import counted

TRAINING, TEST, UNUSED, GAP = "#a9b7cb", "#8e5bb5", "#8a94a326", svg.ORANGE
SHOWN = 6
COLOURS = {"test": TEST, "validation": svg.BLUE}


def protocol_figure(result: StudyResult) -> svg.Figure:
    protocol = result.protocol
    if protocol.validation[0].scored_period:
        tracks, caption = _in_time(result), ""
    else:
        tracks = _in_rows(result)
        caption = "Bars show how many rows play each part, not where they stand in the file. "
    if len(protocol.test) > 1:
        caption += (
            "Each test split chose its own candidate by validating on its training rows; "
            "the validation folds drawn here chose the final one."
        )
    return tracks.figure("", caption)


def _in_rows(result: StudyResult) -> Tracks:
    protocol, tracks = result.protocol, Tracks(axes.Axis("", 0, result.rows, []))
    held_back = protocol.test[0].scored if len(protocol.test) == 1 else 0
    for level, strategy, splits, index in _lines(result, tracks):
        split, pool = splits[index], result.rows - (held_back if level == "validation" else 0)
        start = pool - split.scored
        if strategy in ("kfold", "loo", "column") and len(splits) > 1:
            start = sum(each.scored for each in splits[:index] if each.repeat == split.repeat)
        trained = min(split.train, pool - split.scored)  # a bootstrap draws some rows twice
        tracks.bar(0, pool, UNUSED, "unused" if trained < pool - split.scored else "")
        tracks.bar(0, trained + (split.scored if trained > start else 0), TRAINING, "training")
        tracks.bar(start, start + split.scored, COLOURS[level], level)
    if result.final and protocol.refit == "all":
        tracks.line("final model", f"{result.final.rows:,} train")
        tracks.bar(0, result.final.rows, svg.GREEN)
    return tracks


def _in_time(result: StudyResult) -> Tracks:
    protocol, final = result.protocol, result.final
    splits = [*protocol.test, *protocol.validation]
    periods = [p for each in splits for p in (each.train_period, each.scored_period) if p]
    periods += [final.period] if final and final.period else []
    extent = list(map(_extent, periods))
    title = protocol.time or ""
    is_dated = isinstance(periods[0].first, str)
    tracks = Tracks(axes.dates(title, extent) if is_dated else axes.linear(title, extent, margin=0))
    for level, _, splits, index in _lines(result, tracks):
        trained, scored = splits[index].train_period, splits[index].scored_period
        assert trained and scored
        tracks.bar(*_extent(trained), TRAINING, "training")
        tracks.bar(*_extent(scored), COLOURS[level], level)
        if (end := _extent(trained)[1]) < (start := _extent(scored)[0]):
            tracks.bar(end, start, GAP, "left out" if protocol.group else "gap", kind="gap")
    if final and final.period and protocol.refit == "all":
        tracks.line("final model", f"{final.rows:,} train, {during(final.period)}")
        tracks.bar(*_extent(final.period), svg.GREEN)
    return tracks


def _lines(result: StudyResult, tracks: Tracks) -> Iterator[tuple[str, str, list[SplitSize], int]]:
    """Starts a line for each of a level's first splits and its last, and gives that split."""
    protocol = result.protocol
    for level, strategy, splits in (
        ("test", protocol.test_strategy, protocol.test),
        ("validation", protocol.validation_strategy, protocol.validation),
    ):
        count = len(splits)
        for index in range(count) if count <= SHOWN else [*range(SHOWN - 2), count - 1]:
            if count > SHOWN and index == count - 1:
                tracks.line("", f"{counted(count - SHOWN + 1, 'more split')}")
            is_named = count > 1 or strategy == "column"
            tracks.line(
                f"{level} {splits[index].name}" if is_named else level, _sizes(splits[index])
            )
            yield level, strategy, splits, index


def _sizes(split: SplitSize) -> str:
    trained, scored = f"{split.train:,} train", f"{split.scored:,} scored"
    if split.scored_groups:
        scored += f" in {counted(split.scored_groups, 'group')}"
    if split.train_period and split.scored_period:
        return f"{trained}, {during(split.train_period)}\n{scored}, {during(split.scored_period)}"
    return f"{trained}, {scored}"


def _extent(period: Period) -> tuple[float, float]:
    first, end = (
        np.datetime64(each, "ms").astype(float) / 1000 if isinstance(each, str) else each
        for each in (period.first, period.end)
    )
    return first, end
