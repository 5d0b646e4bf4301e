"""`overfitting`: a closer fit to the training rows that costs on held-out rows.

A gap between the two sides is no fault by itself: a forest has one, and may still be the best.
"""

from valflow.checks import no_better_than_baseline
from valflow.checks.config_lines import config_line, listed
from valflow.checks.gains import gain, mean_of
from valflow.results.study import CandidateResult, Finding, StudyResult

RESTRAINTS: dict[tuple[str, ...], dict[str, list[float]]] = {
    ("DecisionTree", "RandomForest", "ExtraTrees"): {"min_samples_leaf": [5, 20, 50]},
    ("GradientBoosting", "HistGradientBoosting", "LGBM", "XGB"): {"max_depth": [1, 2, 4]},
    ("KNeighbors",): {"n_neighbors": [5, 15, 45]},
    ("Ridge", "Lasso", "ElasticNet", "MLP"): {"alpha": [1, 10, 100, 1000]},
    ("LogisticRegression", "SVC", "SVR", "LinearSV"): {"C": [0.001, 0.01, 0.1]},
}


def check(result: StudyResult) -> Finding | None:
    return _of_chosen(result) or _of_others(result)


def _of_chosen(result: StudyResult) -> Finding | None:
    chosen, baseline = result.chosen_candidate, result.baseline
    learned = gain(result, chosen.train, baseline.train)
    is_large = learned > 0.1 * abs(mean_of(result, baseline.train) or 0)
    if not (is_large and gain(result, chosen.val, baseline.val) <= 0):
        return None
    grid = next((v for names, v in RESTRAINTS.items() if chosen.estimator.startswith(names)), None)
    return Finding(
        code="overfitting",
        message=f"{chosen.name} learns its training rows and nothing that carries over: "
        f"{_both_sides(result, chosen)}, where the baseline has "
        f"{mean_of(result, baseline.val):.4g}. Restrain it, or use fewer features.",
        cure=config_line("grid", grid) if grid else None,
    )


def _of_others(result: StudyResult) -> Finding | None:
    chosen = result.chosen_candidate
    lead = gain(result, chosen.val, result.baseline.val)
    overfitted = [
        each
        for each in result.candidates
        if each.status == "ok"
        and not (each.versus_chosen and each.versus_chosen.tied and _beats_baseline(result, each))
        and gain(result, each.train, chosen.train) > 0
        and gain(result, chosen.val, each.val) > lead / 2 > 0
    ]
    if not overfitted or no_better_than_baseline.check(result):  # a lead by chance is no measure
        return None
    worst = min(overfitted, key=lambda each: gain(result, each.val, chosen.val))
    return Finding(
        code="overfitting",
        message=f"{listed([each.name for each in overfitted], 3)} fitted the training rows better "
        f"than the chosen candidate, and held-out rows much worse. For {worst.name}, "
        f"{_both_sides(result, worst)}, where the chosen one has "
        f"{mean_of(result, chosen.val):.4g}. Validation has already ruled this out.",
        level="note",
    )


def _beats_baseline(result: StudyResult, candidate: CandidateResult) -> bool:
    return gain(result, candidate.val, result.baseline.val) > 0


def _both_sides(result: StudyResult, candidate: CandidateResult) -> str:
    return (
        f"{result.metric} is {mean_of(result, candidate.train):.4g} in training and "
        f"{mean_of(result, candidate.val):.4g} in validation"
    )
