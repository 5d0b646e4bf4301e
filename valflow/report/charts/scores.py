"""Charts that compare candidates."""

from collections import defaultdict

import numpy as np
from markupsafe import Markup

from valflow.report.charts import axes, svg
from valflow.report.charts.tracks import RangeBar, Tracks, ranges
from valflow.report.shortlist import NAMES, dividing_score, ranked
from valflow.results.digits import Digits
from valflow.results.records import Estimate
from valflow.results.study import CandidateResult, Ranking, StudyResult
from valflow.support.phrases import one_line

MOST_POINTS = 2_000
MOST_CURVES = 15
MOST_VALUES = 20  # of a setting that is no number
WHISKER = 130
SIDES = ((svg.ORANGE, "training"), (svg.BLUE, "validation"))


def whisker_axis(result: StudyResult) -> axes.Axis:
    """From the best candidate to the baseline, so that one wild score does not flatten the rest."""
    values = [result.mean(result.baseline.val)]
    for each in (ranked(result)[0], result.chosen_candidate):
        values.append(result.mean(each.val))
        values += [each.interval.low, each.interval.high] if each.interval else []
    return axes.linear("", np.array(values, dtype=float))


def whisker(axis: axes.Axis, mean: float | None, interval: Estimate | None) -> Markup:
    """A mean and its interval, to stand in a table's cell. An arrow is a mean off the scale."""
    if mean is None:
        return Markup()

    def across(value: float) -> float:
        return 5 + (WHISKER - 10) * min(max(float(axis.place(value)), 0), 1)

    x, parts = across(mean), []
    if interval and interval.low is not None and interval.high is not None:
        parts.append(
            svg.element("path", d=f"M{across(interval.low):.1f},7H{across(interval.high):.1f}")
        )
    if axis.low <= mean <= axis.high:
        parts.append(svg.element("circle", cx=x, cy=7, r=3))
    else:
        back = 6 if mean < axis.low else -6
        parts.append(svg.element("path", d=f"M{x:.1f},7l{back},-3v6z"))
    return svg.drawing(WHISKER, 14, parts, "interval")


def quadrant_figure(result: StudyResult) -> list[svg.Figure]:
    divide, metric = dividing_score(result), result.metric
    scored = _scored(result)[:MOST_POINTS]
    if divide is None or not scored:
        return []
    means = _means(result, scored)
    baseline = result.mean(result.baseline.val, metric) or 0.0
    # Scores far beyond the baseline's stand at the edge.
    reach = 3 * abs(baseline - divide) or np.inf
    shown = means.clip(divide - reach, divide + reach)
    cover = [baseline, divide + (divide - baseline) / 2]
    plot = svg.Plot(
        axes.linear(f"training {metric}", [*shown[:, 0], *cover], margin=0.08),
        axes.linear(f"validation {metric}", [*shown[:, 1], *cover], margin=0.12),
    )
    plot.horizontal(divide)
    plot.vertical(divide)
    for (small_train, small_val), name in NAMES.items():
        on_left, below = (small == (result.sign < 0) for small in (small_train, small_val))
        plot.corner(name, on_left, below)
    models = np.array([each.model for each in scored])
    distinct = list(dict.fromkeys(models.tolist()))
    for model, colour in zip(distinct, svg.PALETTE, strict=False):
        plot.points(shown[models == model, 0], shown[models == model, 1], colour, model)
    if others := distinct[len(svg.PALETTE) :]:
        rest = shown[np.isin(models, others)]
        plot.points(rest[:, 0], rest[:, 1], svg.GREY, "other models")
    for each, (train, val) in zip(scored, shown, strict=True):
        if each.name == result.chosen:
            plot.ring(train, val, "chosen")
    digits = Digits.of(result, metric)
    caption = (
        f"The lines are at {digits(divide)}, a fifth of the way from the best validation score "
        f"to the baseline's {digits(baseline)}."
        if divide != baseline
        else f"The lines are at the baseline's {digits(baseline)}, which no candidate beats."
    )
    if (np.abs(means - divide) > reach).any():
        caption += " Scores off the scale are drawn at its end."
    return [plot.figure("Training against validation", caption)]


def setting_figures(result: StudyResult) -> list[svg.Figure]:
    """One chart for each hyperparameter that varies, the best models' first."""
    by_model = defaultdict(list)
    for each in _scored(result):
        by_model[each.model].append(each)
    varied = [
        (key, candidates)
        for candidates in by_model.values()
        for key in dict.fromkeys(key for each in candidates for key in each.params)
        if len({str(each.params[key]) for each in candidates if key in each.params}) > 1
    ]
    return [_setting_figure(result, *each) for each in varied[:MOST_CURVES]]


def _setting_figure(result: StudyResult, key: str, best_first: list[CandidateResult]) -> svg.Figure:
    having = [each for each in best_first if key in each.params]
    best_at: dict[str, CandidateResult] = {}
    for each in having:
        best_at.setdefault(one_line(each.params[key]), each)
    shown, title = list(best_at.values()), f"{having[0].model}: {key}"
    chosen = [each for each in having if each.name == result.chosen]
    # Under a random search every value comes with other settings, so a line would be noise.
    scattered = len(best_at) == len(having) and len({_others(e, key) for e in having}) > 1
    caption = "At each value, the best of the other settings." if len(best_at) < len(having) else ""
    if scattered:
        caption = "The other settings differ from point to point."
    if all(type(each.params[key]) in (int, float) for each in having):
        return _against_numbers(result, key, shown, chosen, scattered).figure(title, caption)
    if len(shown) > MOST_VALUES:
        caption += f" The best {MOST_VALUES} of {len(shown):,} values."
    return _against_words(result, key, shown[:MOST_VALUES], chosen).figure(
        title, caption, wide=False
    )


def _against_numbers(
    result: StudyResult,
    key: str,
    shown: list[CandidateResult],
    chosen: list[CandidateResult],
    scattered: bool,
) -> svg.Plot:
    shown = sorted(shown, key=lambda each: each.params[key])
    across = [each.params[key] for each in shown]
    x = axes.fitting(key, across, whole=all(isinstance(each, int) for each in across))
    plot = svg.Plot(x, _score_axis(result, shown, chosen))
    for values, (colour, name) in zip(_means(result, shown).T, SIDES, strict=True):
        values = np.maximum(values, plot.y.low)
        if not scattered:
            plot.line(across, values, colour)
        plot.points(across, values, colour, name)
    for each in chosen:
        plot.ring(each.params[key], _means(result, [each])[0, 1], "chosen")
    return plot


def _against_words(
    result: StudyResult, key: str, shown: list[CandidateResult], chosen: list[CandidateResult]
) -> Tracks:
    tracks = Tracks(_score_axis(result, shown, chosen))
    for each, means in zip(shown, _means(result, shown), strict=True):
        tracks.line(one_line(each.params[key]))
        for mean, (colour, name) in zip(means, SIDES, strict=True):
            tracks.dot(np.maximum(mean, tracks.axis.low), colour, name)
        if chosen and chosen[0].params[key] == each.params[key]:
            tracks.ring(_means(result, chosen)[0, 1], "chosen")
    return tracks


def _score_axis(
    result: StudyResult, shown: list[CandidateResult], chosen: list[CandidateResult]
) -> axes.Axis:
    train, val = _means(result, shown).T
    cover = np.concatenate([train, val, _means(result, chosen)[:, 1]])
    axis = axes.fitting(
        result.metric, np.maximum(cover, val.min() / 10) if val.min() > 0 else cover
    )
    return axis if axis.log else axes.linear(result.metric, cover)


def rank_figure(ranking: Ranking) -> svg.Figure:
    half = ranking.critical_difference / 2
    order = sorted(ranking.mean_ranks.items(), key=lambda each: each[1])
    rows = [
        RangeBar(
            model, rank, rank - half, rank + half, svg.GREEN if rank == order[0][1] else svg.BLUE
        )
        for model, rank in order
    ]
    caption = "Bars are one critical difference long: two that do not overlap differ (Nemenyi)."
    return ranges(rows, "mean rank (1 is best)", [1, len(rows)]).figure("Mean ranks", caption)


def _scored(result: StudyResult) -> list[CandidateResult]:
    return [
        each for each in ranked(result) if each.status == "ok" and result.mean(each.val) is not None
    ]


def _means(result: StudyResult, candidates: list[CandidateResult]) -> np.ndarray:
    means = [(result.mean(c.train), result.mean(c.val)) for c in candidates]
    return np.array(means, dtype=float).reshape(-1, 2)


def _others(candidate: CandidateResult, key: str) -> str:
    return str({name: value for name, value in candidate.params.items() if name != key})
