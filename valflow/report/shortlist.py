"""The order of the candidates, and which of them a short list shows."""

from valflow.results.study import CandidateResult, Scores, StudyResult


def mean_of(scores: Scores | None, metric: str) -> float | None:
    series = (scores or {}).get(metric)
    return None if series is None else series.mean


def sign_of(result: StudyResult) -> int:
    """What turns the selection metric into a loss."""
    return 1 if result.directions[result.metric] == "min" else -1


def ranked(result: StudyResult) -> list[CandidateResult]:
    """Best first; then those dropped in a race, whose means cover fewer folds. None that failed."""

    def place(candidate: CandidateResult) -> tuple[bool, bool, float]:
        mean = mean_of(candidate.val, result.metric)
        return candidate.status != "ok", mean is None, sign_of(result) * (mean or 0)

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
