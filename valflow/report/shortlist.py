"""Where each candidate stands: its rank, and its place among small or large errors."""

from valflow.results.study import CandidateResult, StudyResult

# By whether the training error is small, and whether the held-out error is.
NAMES = {
    (True, True): "generalises",
    (True, False): "overfit",
    (False, False): "poor",
    (False, True): "lucky",
}


def ranked(result: StudyResult) -> list[CandidateResult]:
    """Best first; then those dropped in a race, whose means cover fewer folds. None that failed."""

    def place(candidate: CandidateResult) -> tuple[bool, bool, float]:
        mean = result.mean(candidate.val)
        return candidate.status != "ok", mean is None, -result.sign * (mean or 0)

    return sorted((c for c in result.candidates if c.status in ("ok", "dropped")), key=place)


def leaders(result: StudyResult, most: int) -> list[tuple[int, CandidateResult]]:
    """Up to `most` candidates with their ranks: the chosen, each model's best, then the best."""
    order = ranked(result)
    best_of_model: dict[str, str] = {}
    for candidate in order:
        best_of_model.setdefault(candidate.model, candidate.name)
    wanted = dict.fromkeys([result.chosen, *best_of_model.values(), *(c.name for c in order)])
    shown = set(list(wanted)[:most])
    return [(rank, each) for rank, each in enumerate(order, 1) if each.name in shown]


def standing(result: StudyResult, candidate: CandidateResult) -> str:
    """`chosen`, `tied`, `dropped`, or nothing."""
    if candidate.name == result.chosen:
        return "chosen"
    if candidate.status == "dropped":
        return "dropped"
    return "tied" if candidate.versus_chosen and candidate.versus_chosen.tied else ""


def dividing_score(result: StudyResult) -> float | None:
    """A fifth of the way from the best validation score, the baseline's included, to that one."""
    baseline = result.mean(result.baseline.val)
    if baseline is None:
        return None
    means = [result.mean(each.val) for each in result.candidates if each.status == "ok"]
    sign = result.sign
    best = sign * max(sign * mean for mean in [baseline, *means] if mean is not None)
    return best + (baseline - best) / 5


def quadrant(result: StudyResult, candidate: CandidateResult, divide: float | None) -> str:
    train, val = result.mean(candidate.train), result.mean(candidate.val)
    if divide is None or train is None or val is None:
        return ""
    return NAMES[result.sign * (train - divide) > 0, result.sign * (val - divide) > 0]
