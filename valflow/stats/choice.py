"""Choosing one candidate by its validation scores."""

import numpy as np

from valflow.config.scoring import SelectSettings
from valflow.data.dataset import Dataset
from valflow.errors import ValflowError
from valflow.metrics.metric import Metric
from valflow.results.folds import CandidateFolds, CVResults
from valflow.stats.simplicity import simplicity_ranks
from valflow.stats.standings import Standings
from valflow.support.phrases import listed

ROUNDING = 1e-12  # scores closer than this share of their size are equal


def selection_scores(cv_results: CVResults, dataset: Dataset, metric: Metric) -> list[float | None]:
    """The mean that choosing uses; None for a candidate that cannot be chosen."""
    standings = Standings(cv_results, dataset, metric)
    eligible = set(standings.eligible)
    return [each.mean if at in eligible else None for at, each in enumerate(standings.series)]


def choose(
    cv_results: CVResults,
    dataset: Dataset,
    metric: Metric,
    select: SelectSettings,
    model: str | None = None,
) -> CandidateFolds:
    """The candidate that the selection rule picks, among all or among one model's."""
    standings = Standings(cv_results, dataset, metric)
    if not (positions := standings.of_model(model)):
        raise ValflowError(_why_none(standings, model))
    return cv_results.candidates[SelectionRule(standings, positions, select).choice()]


class SelectionRule:
    """The selection rule, ready to be applied to the real scores or to resampled ones."""

    def __init__(self, standings: Standings, positions: list[int], select: SelectSettings) -> None:
        self.standings = standings
        self.positions = np.array(positions)
        self.select = select
        self.preference = self.positions  # among those that are good enough, the lowest wins
        if select.rule != "best":
            candidates = [each.candidate for each in standings.candidates]
            self.preference = simplicity_ranks(candidates)[self.positions]

    def choice(self) -> int:
        """The winner's position among all the candidates."""
        return int(self.positions[self.apply(self.standings.means[None, self.positions])[0]])

    def apply(self, means: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """Each trial's winner, as a place in `positions`, from scores of (trials, candidates).

        Scores within `slack` of each other are tied.
        """
        merits = self.standings.metric.sign * means
        best, top = merits.argmax(axis=1), merits.max(axis=1)
        floor = top - self.margins(best, top) - ROUNDING * abs(top) - slack
        return np.where(merits >= floor[:, None], self.preference, np.inf).argmin(axis=1)

    def margins(self, best: np.ndarray, top: np.ndarray) -> np.ndarray:
        """How far behind the best candidate, whose score is `top`, a simpler one may be."""
        if self.select.rule == "one_se":
            return np.array([self.standings.standard_error(each) for each in self.positions[best]])
        return abs(top) * (self.select.tolerance if self.select.rule == "within" else 0.0)


def _why_none(standings: Standings, model: str | None) -> str:
    name = standings.metric.name
    if len(standings.left_out) == len(standings.level.splits):
        reasons = "; ".join(dict.fromkeys(each.reason for each in standings.left_out.values()))
        return (
            f"No candidate can be chosen: {name} is undefined on every validation fold "
            f"({reasons}). Choose by another metric with `select.metric`, or score more rows in "
            "each fold."
        )
    names_by_fault: dict[str, list[str]] = {}
    for entry, series in zip(standings.candidates, standings.series, strict=True):
        if model in (None, entry.candidate.model):
            fault = entry.error or entry.status
            if entry.status in ("ok", "dropped") and series.mean is None:
                fault = (
                    f"{name} is undefined: {series.undefined}. "
                    "Choose by another metric with `select.metric`."
                )
            names_by_fault.setdefault(fault, []).append(entry.candidate.name)
    lines = ["No candidate can be chosen."]
    for fault, names in list(names_by_fault.items())[:10]:
        lines.append(f"- {listed(names, 3)}: {fault}")
    if len(names_by_fault) > 10:
        lines.append(f"- and {len(names_by_fault) - 10} other errors")
    return "\n".join(lines)
