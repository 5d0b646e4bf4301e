"""Reads a result's selection metric so that more is always better."""

from valflow.results.study import Scores, StudyResult


def mean_of(result: StudyResult, scores: Scores | None) -> float | None:
    return scores[result.metric].mean if scores and result.metric in scores else None


def sign_of(result: StudyResult) -> int:
    return 1 if result.directions[result.metric] == "max" else -1


def gain(result: StudyResult, scores: Scores | None, over: Scores | None) -> float:
    """How much better `scores` are. NaN, which fails any comparison, if a side is undefined."""
    first, second = mean_of(result, scores), mean_of(result, over)
    if first is None or second is None:
        return float("nan")
    return sign_of(result) * (first - second)
