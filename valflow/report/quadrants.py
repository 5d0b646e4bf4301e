"""Each candidate's place in the two-by-two of small or large training and held-out error."""

from valflow.report.shortlist import mean_of, sign_of
from valflow.results.study import CandidateResult, StudyResult

# By whether the training error is small, and whether the held-out error is.
NAMES = {
    (True, True): "generalises",
    (True, False): "overfit",
    (False, False): "poor",
    (False, True): "lucky",
}


def dividing_score(result: StudyResult) -> float | None:
    """A fifth of the way from the best validation score, the baseline's included, to that one."""
    baseline = mean_of(result.baseline.val, result.metric)
    if baseline is None:
        return None
    means = [mean_of(each.val, result.metric) for each in result.candidates if each.status == "ok"]
    sign = sign_of(result)
    best = sign * min(sign * mean for mean in [baseline, *means] if mean is not None)
    return best + (baseline - best) / 5


def quadrant(result: StudyResult, candidate: CandidateResult, divide: float | None) -> str:
    train, val = mean_of(candidate.train, result.metric), mean_of(candidate.val, result.metric)
    if divide is None or train is None or val is None:
        return ""
    sign = sign_of(result)
    return NAMES[sign * train < sign * divide, sign * val < sign * divide]
