"""Each candidate's place on the leaderboard in MLflow's UI: its order, its standing, its colour."""

from typing import NamedTuple

from valflow.report.shortlist import ranked, standing
from valflow.results.study import CandidateResult, StudyResult
from valflow.tracking.internals.views import ORDER, STANDING_TAG
from valflow.tracking.writer.layout import COLOUR_TAG, Metrics

GREEN, GREY = "#00a152", "#555b66"
# For the candidates that were not chosen: no green, and no grey.
COLOURS = ("#5b8fd9", "#e8a04c", "#a982cc", "#de8199", "#b39267", "#5cc3dd", "#e0c341", "#7d7fe0")


class RunPlace(NamedTuple):
    """What puts one run in its place."""

    metrics: Metrics
    tags: dict[str, str]


def places(result: StudyResult) -> dict[str, RunPlace]:
    """By name, the baseline's too. The UI loads 100 runs and draws 20, so the chosen one leads."""
    baseline = result.baseline
    scored = [e for e in ranked(result) if e.status == "ok" and result.mean(e.val) is not None]
    ranks = {each.name: rank for rank, each in enumerate(scored, 1)}
    ahead = [each.name for each in scored if not result.gain(each.val, baseline.val) < 0]
    rest = (each.name for each in (*ranked(result), *result.candidates))
    names = dict.fromkeys([result.chosen, *ahead, baseline.name, *rest])
    order = {name: number for number, name in enumerate(names, 1)}

    name = baseline.name
    found = {name: RunPlace({ORDER: order[name]}, {STANDING_TAG: name, COLOUR_TAG: GREY})}
    for each in result.candidates:
        name = each.name
        colour = GREEN if name == result.chosen else COLOURS[order[name] % len(COLOURS)]
        metrics: Metrics = {ORDER: order[name], "rank": ranks.get(name), "folds": each.folds_run}
        found[name] = RunPlace(metrics, {STANDING_TAG: _in_words(result, each), COLOUR_TAG: colour})
    return found


def _in_words(result: StudyResult, candidate: CandidateResult) -> str:
    match standing(result, candidate):
        case "chosen":
            return "★ CHOSEN"
        case "tied":
            return "tied with the best"
        case "dropped":
            folds = len(result.protocol.validation)
            return f"dropped after {candidate.folds_run:,} of {folds:,} folds"
    if candidate.status != "ok":
        return candidate.status
    return "worse" if candidate.versus_chosen else "no score"
