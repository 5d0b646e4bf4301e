"""Charts of how the chosen candidate varies: between folds, and between segments."""

import numpy as np

from valflow.report.charts.histogram import histogram
from valflow.report.charts.svg import BLUE, ORANGE, PALETTE, Figure
from valflow.report.charts.tracks import RangeBar, ranges
from valflow.results.records import Scores
from valflow.results.study import Coefficients, Evaluation, StudyResult

FEWEST_FOR_HISTOGRAM = 10
MOST_FEATURES = 20
MOST_SEGMENTS = 30


def score_histograms(result: StudyResult) -> list[Figure]:
    def values(scores: Scores | None) -> np.ndarray:
        series = (scores or {}).get(result.metric)
        return np.array([each for each in (series.folds if series else []) if each is not None])

    chosen, figures = result.chosen_candidate, []
    train, val, test = values(chosen.train), values(chosen.val), values(result.test)
    if len(val) >= FEWEST_FOR_HISTOGRAM:
        series = [(train, ORANGE, "training"), (val, BLUE, "validation")]
        plot = histogram(result.metric, "splits", series)
        caption = "How much the score of a single split depends on the rows that it drew."
        figures.append(plot.figure(f"{result.metric} over {len(val):,} validation splits", caption))
    if len(test) >= FEWEST_FOR_HISTOGRAM:
        plot = histogram(result.metric, "splits", [(test, PALETTE[2], "test")])
        figures.append(plot.figure(f"{result.metric} over {len(test):,} test splits"))
    return figures


def largest_features(learned: Coefficients, most: int) -> list[str]:
    return sorted(learned.features, key=lambda name: -abs(learned.features[name].mean or 0))[:most]


def learned_figure(result: StudyResult) -> list[Figure]:
    learned = result.coefficients or result.importances
    if learned is None or not learned.features:
        return []
    rows = []
    for name in largest_features(learned, MOST_FEATURES):
        look = (ORANGE, "changes sign") if name in learned.sign_changes else (BLUE, "")
        rows.append(RangeBar.over_folds(name, learned.features[name], *look))
    kind = "coefficient" if result.coefficients else "importance"
    plot = ranges(rows, kind, [0])
    plot.vertical(0)
    caption = "Of the features as the estimator saw them, after preprocessing."
    if len(result.protocol.validation) > 1:
        caption += " Dots are means and bars are ranges over the folds."
    if len(rows) < len(learned.features):
        caption += f" The {len(rows)} largest of {len(learned.features):,}."
    return [plot.figure(f"{kind.capitalize()}s", caption)]


def segment_figure(result: Evaluation) -> list[Figure]:
    largest = sorted(result.segments, key=lambda each: -each.rows)[:MOST_SEGMENTS]
    rows = [
        RangeBar(f"{each.column} = {each.value}", score.value, score.low, score.high, BLUE)
        for each in result.segments
        if each in largest and (score := each.scores.get(result.metric)) and score.value is not None
    ]
    if not rows:
        return []
    estimate = result.estimates.get(result.metric)
    overall = [estimate.value] if estimate and estimate.value is not None else []
    plot = ranges(rows, f"{result.metric}, with its 95% interval", overall)
    for value in overall:
        plot.vertical(value, "all rows")
    return [plot.figure("")]
