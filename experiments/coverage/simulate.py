"""Bias, coverage and width of valflow's estimates, against a known truth.

    python experiments/coverage/simulate.py [--studies 400] [--only TEXT]

The truth is the score of the final model, refitted on all rows, on 8,192 quasi-random new rows.
"""

import argparse
from functools import cache

import numpy as np
from scipy.stats.qmc import MultivariateNormalQMC
from threadpoolctl import threadpool_limits
from worlds import ROWS, SLOPES, World, draw, with_outcome

from valflow.config.scoring import SelectSettings
from valflow.config.splits import SplitterSettings
from valflow.splits.strategies import make_plan
from valflow.stats.choice import choose
from valflow.stats.conclude import Tested, conclude
from valflow.stats.intervals import Intervals
from valflow.stats.level import Level

CANDIDATES = {f"first {count}": range(count) for count in (2, 3, 4, 6)}
LONE = "first 4"
METRICS = {"regression": ["rmse", "r2"], "classification": ["accuracy", "roc_auc", "f1"]}
NEW_ROWS = 8_192

SHUFFLED, ORDERED = ("independent", "grouped"), ("time",)
REPEATED = {"strategy": "holdout", "repeats": 10}
PROTOCOLS = [  # name, structures, test, validate
    ("Test holdout", SHUFFLED + ORDERED, "holdout", "holdout"),
    ("10 test holdouts", SHUFFLED, REPEATED, "holdout"),
    ("Nested 5-fold", SHUFFLED, "kfold", "holdout"),
    ("Nested rolling", ORDERED, "rolling", "holdout"),
    ("Validation holdout", SHUFFLED + ORDERED, "none", "holdout"),
    ("5-fold", SHUFFLED, "none", "kfold"),
    ("20 holdouts", SHUFFLED, "none", {**REPEATED, "repeats": 20}),
    ("Bootstrap", SHUFFLED, "none", "bootstrap"),
    ("Leave one out", SHUFFLED, "none", "loo"),
    ("Rolling", ORDERED, "none", "rolling"),
]


def study(world, candidates, test, validate, seed):
    levels = {"test": test, "validate": validate}
    splitters = {level: SplitterSettings.model_validate(each) for level, each in levels.items()}
    dataset, metrics, select = world.dataset, world.metrics, SelectSettings()
    plan = make_plan(dataset, splitters, seed)

    def decide(splits):
        cv_results = world.cv_results(splits, candidates, plan.pooled)
        return cv_results, choose(cv_results, dataset, metrics[0], select)

    cv_results, chosen = decide(plan.validation)
    tested = None
    if plan.test:
        names = [each.candidate.name for each in [decide(s)[1] for s in plan.inner] or [chosen]]
        folds = [world.fold(s, candidates[n]) for s, n in zip(plan.test, names, strict=True)]
        tested = Tested(names, folds)
    return cv_results, conclude(
        *(dataset, plan, cv_results, chosen, metrics, metrics[0], select),
        tested=tested,
        baseline_tested=None,
        seed=seed,
    )


@cache
def new_rows(task):
    X, outcome = with_outcome(
        MultivariateNormalQMC(np.zeros(len(SLOPES) + 1), seed=0).random(NEW_ROWS)
    )
    return World(X, outcome, task, METRICS[task])


def truth(world, name):
    slopes = world.fit(np.arange(len(world.dataset)), CANDIDATES[name])
    return new_rows(world.task).test(slopes, np.arange(NEW_ROWS)).held_out


def trials(structure, test, validate, seed):
    """(the estimate's kind, metric, estimate, truth), for one generated dataset."""
    rows = 60 if (validate, structure) == ("loo", "independent") else ROWS
    X, outcome = draw(structure, rows, np.random.default_rng(seed))
    for task, names in METRICS.items():
        world = World(X, outcome, task, names, structure)
        cv_results, result = study(world, CANDIDATES, test, validate, seed)
        kinds = {"chosen": (result.estimates, truth(world, result.chosen))}
        if test == "none":  # what a study of this one candidate would have reported
            position = list(CANDIDATES).index(LONE)
            by_group = validate == "loo" and not cv_results.pooled
            level = Level(world.dataset, cv_results.splits, cv_results.pooled, by_group)
            folds, scores = cv_results.candidates[position].folds, result.candidates[position].val
            lone = Intervals(level, seed).for_new_rows(folds, world.metrics, scores)
            kinds["lone"] = (lone, truth(world, LONE))
        for kind, (estimates, true) in kinds.items():
            yield from ((kind, name, estimates[name], true[name]) for name in names)


def summary(outcomes, brief=False):
    """Bias, coverage, width. An interval that is null counts as a miss."""
    table = np.array([(e.value, e.low, e.high, true) for e, true in outcomes], dtype=float)
    value, low, high, true = table.T
    if np.isnan(value).all():
        return "null"
    coverage = f"{np.mean((low <= true) & (true <= high)):.0%}"
    if brief:
        return coverage
    return f"{np.nanmean(value - true):+.3f}, {coverage}, {np.nanmean(high - low):.2f}"


def coverage_table(studies, only):
    print("| Protocol | Rows | Candidates | RMSE | Accuracy | AUC | R2 | F1 |")
    print("|---" * 8 + "|")
    for name, structures, test, validate in PROTOCOLS:
        for structure in structures:
            if only not in f"{name} {structure}":
                continue
            outcomes = {}
            for seed in range(studies):
                for kind, metric, *pair in trials(structure, test, validate, seed):
                    outcomes.setdefault(kind, {}).setdefault(metric, []).append(pair)
            for kind, own in outcomes.items():
                cells = [summary(own[each]) for each in ("rmse", "accuracy", "roc_auc")]
                cells += [summary(own[each], brief=True) for each in ("r2", "f1")]
                count = 1 if kind == "lone" else len(CANDIDATES)
                print(f"| {name} | {structure} | {count} | {' | '.join(cells)} |", flush=True)


def noise_problem(studies):
    """100 rows, and 100 candidates that each use one column of noise: every accuracy is 0.5."""
    candidates, best, outcomes = {f"column {each}": [each] for each in range(100)}, [], []
    for seed in range(studies):
        X = np.random.default_rng(seed).normal(size=(100, 100))
        world = World(X, np.tile([-1, 1], 50), "classification", ["accuracy"])
        _, result = study(world, candidates, "none", "kfold", seed)
        best.append(result.chosen_candidate.val["accuracy"].mean)
        outcomes.append((result.estimates["accuracy"], 0.5))
    print(f"\nNoise: best validation score {np.mean(best):.3f}; estimate {summary(outcomes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=400, help="datasets for each row")
    parser.add_argument("--only", default="", help="rows that contain this text, or Noise")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        coverage_table(arguments.studies, arguments.only)
        if arguments.only in "Noise":
            noise_problem(arguments.studies)
