"""valflow's estimates and comparisons, against a known truth.

    python experiments/coverage/simulate.py [TABLE...] [--studies 400] [--only TEXT]

The truth is the score of the final model, refitted on all rows, on quasi-random new rows.
"""

import argparse
import contextlib
from collections import defaultdict
from dataclasses import replace

import numpy as np
import optuna
from studies import plan_of, study
from threadpoolctl import threadpool_limits
from worlds import Law, World, least_squares, neighbours, tree

from valflow.errors import ValflowError
from valflow.search.tpe import RANDOM_TRIALS

METRICS = {
    "regression": ["rmse", "r2"],
    "classification": ["accuracy", "roc_auc", "f1", "average_precision"],
}
FOUR = {f"first {count}": least_squares(range(count)) for count in (2, 3, 4, 6)}
ONE = {"first 4": FOUR["first 4"]}
PLAIN, GROUPED, IN_TIME = Law(), Law(structure="grouped"), Law(structure="time")
SKEWED, RARE = Law(is_skewed=True), Law(rows=400, prevalence=0.05)
WIDE = Law(slopes=PLAIN.slopes + (0.0,) * 54)
NOISE = Law(rows=100, slopes=(0.0,) * 60)

TEST, NESTED = ("holdout", "holdout"), ("kfold", "holdout")
FIVE_FOLD, ROLLING = ("none", "kfold"), ("none", "rolling")
TEN_FOLD = ("none", {"strategy": "kfold", "folds": 10})
REPEATED = ("none", {"strategy": "kfold", "repeats": 3})
HOLDOUTS = {"strategy": "holdout", "repeats": 10}

ESTIMATES = [  # name, law, protocol, learners
    ("Test holdout", PLAIN, TEST, FOUR),
    ("Test holdout, groups", GROUPED, TEST, FOUR),
    ("Test holdout, time", IN_TIME, TEST, FOUR),
    ("Test holdout, skewed errors", SKEWED, TEST, ONE),
    ("Test holdout, 10 events", replace(RARE, rows=1000), TEST, ONE),
    ("10 test holdouts", PLAIN, (HOLDOUTS, "holdout"), FOUR),
    ("Nested 5-fold", PLAIN, NESTED, FOUR),
    ("Nested rolling", IN_TIME, ("rolling", "holdout"), FOUR),
    ("Validation holdout", PLAIN, ("none", "holdout"), FOUR),
    ("5-fold", PLAIN, FIVE_FOLD, FOUR),
    ("5-fold, one candidate", PLAIN, FIVE_FOLD, ONE),
    ("5-fold, groups", GROUPED, FIVE_FOLD, FOUR),
    ("5-fold, 1-NN", PLAIN, FIVE_FOLD, {"m": neighbours(1)}),
    ("5-fold, a full tree", PLAIN, FIVE_FOLD, {"m": tree}),
    ("5-fold, 60 columns", WIDE, FIVE_FOLD, {"m": least_squares(range(60))}),
    ("5-fold, skewed errors", SKEWED, FIVE_FOLD, ONE),
    ("5-fold, 20 events", RARE, FIVE_FOLD, ONE),
    ("10-fold, 60 rows", Law(rows=60), TEN_FOLD, ONE),
    ("5-fold, 3 repeats", PLAIN, REPEATED, FOUR),
    ("5-fold, 3 repeats, 1-NN", PLAIN, REPEATED, {"m": neighbours(1)}),
    ("Bootstrap", PLAIN, ("none", "bootstrap"), ONE),
    ("Leave one row out, 60 rows", Law(rows=60), ("none", "loo"), ONE),
    ("Leave one group out", GROUPED, ("none", "loo"), ONE),
    ("Rolling", IN_TIME, ROLLING, FOUR),
]


def summary(outcomes):
    """Bias, coverage and width, of pairs of an estimate and its truth."""
    table = np.array([(e.value, e.low, e.high, true) for e, true in outcomes], dtype=float)
    value, low, high, true = table[~np.isnan(table[:, 1])].T
    if len(value) < len(table) / 2:
        return "null"
    coverage = np.mean((low <= true) & (true <= high))
    return f"{np.mean(value - true):+.3f}, {coverage:.0%}, {np.mean(high - low):.2f}"


def estimates(seeds, law, protocol, learners):
    outcomes = defaultdict(list)
    for seed in seeds:
        for task, names in METRICS.items():
            if law.is_skewed if task == "classification" else law.prevalence < 0.5:
                continue
            world = World(law, law.draw(seed), task, names)
            result = study(world, learners, *protocol, seed)
            for name, true in world.truth(learners[result.chosen]).items():
                outcomes[name].append((result.estimates[name], true))
    return [
        summary(outcomes[m]) if m in outcomes else "" for each in METRICS.values() for m in each
    ]


def one_column_each(world, protocol, seed):
    return {f"column {each}": least_squares([each]) for each in range(world.X.shape[1])}


def proposed_by_tpe(world, protocol, seed):
    """60 trials over which of 20 columns to use."""
    splits, learners = plan_of(world, *protocol, seed).validation, {}

    def objective(trial):
        columns = [each for each in range(20) if trial.suggest_categorical(str(each), [0, 1])]
        learner = learners[str(columns)] = least_squares(columns)
        return np.mean([world.fold(learner, each).held_out[world.names[0]] for each in splits])

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
    optuna.create_study(direction="maximize", sampler=sampler).optimize(objective, 60)
    return learners


def lone(world, protocol, seed):
    return ONE


ONE_SIGNAL = replace(NOISE, slopes=(0.6, *NOISE.slopes[1:]))
FEW_EVENTS = Law(slopes=(0.0,) * 6, prevalence=0.05)
CHOICES = [  # name, law, protocol, metric, learners, whether they race
    ("60 guessers, 5-fold", NOISE, FIVE_FOLD, "accuracy", one_column_each, False),
    ("60 guessers, 3 repeats", NOISE, REPEATED, "roc_auc", one_column_each, False),
    (
        "60 guessers, rolling",
        replace(NOISE, rows=300, structure="time"),
        ROLLING,
        "accuracy",
        one_column_each,
        False,
    ),
    ("60 guessers, 10-fold race", NOISE, TEN_FOLD, "accuracy", one_column_each, True),
    ("60 guessers, race over 3 repeats", NOISE, REPEATED, "accuracy", one_column_each, True),
    ("60 guessers from TPE", NOISE, FIVE_FOLD, "accuracy", proposed_by_tpe, False),
    ("One weak model among 59 guessers", ONE_SIGNAL, TEN_FOLD, "accuracy", one_column_each, False),
    ("The same in a race", ONE_SIGNAL, TEN_FOLD, "accuracy", one_column_each, True),
    ("A guesser, 3 test events", FEW_EVENTS, TEST, "roc_auc", lone, False),
    ("A guesser, 6 test events", replace(FEW_EVENTS, rows=600), TEST, "roc_auc", lone, False),
    ("A guesser, 15 events in 5 folds", FEW_EVENTS, FIVE_FOLD, "roc_auc", lone, False),
    (
        "A guesser, 60 rows left out in turn",
        Law(60, slopes=(0.0,) * 6),
        ("none", "loo"),
        "accuracy",
        lone,
        False,
    ),
]


def choices(seeds, law, protocol, metric, propose, race):
    best, outcomes, claims = [], [], []
    for seed in seeds:
        world = World(law, law.draw(seed), "classification", [metric])
        learners = propose(world, protocol, seed)
        with contextlib.suppress(ValflowError):  # too few events to split
            result = study(world, learners, *protocol, seed, race)
            true, versus = (
                world.truth(learners[result.chosen])[metric],
                result.baseline.versus_chosen,
            )
            best.append(result.chosen_candidate.val[metric].mean - true)
            outcomes.append((result.estimates[metric], true))
            claims.append(bool(versus and versus.high is not None and versus.high < 0))
    return [f"{np.mean(best):+.3f}", summary(outcomes), f"{np.mean(claims):.1%}"]


MIXED = {f"ridge {each}": least_squares(range(6), each) for each in np.geomspace(0.3, 1000, 8)}
MIXED |= {f"{each}-NN": neighbours(each) for each in (1, 2, 3, 5, 8, 12, 20, 30)}
EQUALS = Law(slopes=(0.4,) * 8)
EQUAL = {f"column {each}": neighbours(1, [each]) for each in range(8)}
TIES = [  # name, law, protocol, metric, learners
    ("100 rows", Law(rows=100), FIVE_FOLD, "rmse", MIXED),
    ("300 rows", PLAIN, FIVE_FOLD, "rmse", MIXED),
    ("1,000 rows", Law(rows=1000), FIVE_FOLD, "rmse", MIXED),
    ("300 rows, by AUC", PLAIN, FIVE_FOLD, "roc_auc", MIXED),
    ("300 rows, 3 repeats", PLAIN, REPEATED, "rmse", MIXED),
    ("30 groups", GROUPED, FIVE_FOLD, "rmse", MIXED),
    ("300 rows, rolling", IN_TIME, ROLLING, "rmse", MIXED),
    ("300 rows, skewed errors", SKEWED, FIVE_FOLD, "rmse", MIXED),
    ("8 equal 1-NN", EQUALS, FIVE_FOLD, "rmse", EQUAL),
    ("8 equal 1-NN, 3 repeats", EQUALS, REPEATED, "rmse", EQUAL),
    ("8 equal 1-NN, rolling", replace(EQUALS, structure="time"), ROLLING, "rmse", EQUAL),
]


def ties(seeds, law, protocol, metric, learners):
    """A candidate's truth is its mean score on new rows, over fits the size of a fold's."""
    task = next(task for task, names in METRICS.items() if metric in names)
    truths, marked = [], []
    for seed in seeds:
        world = World(law, law.draw(seed), task, [metric])
        result = study(world, learners, *protocol, seed)
        marked.append(
            [bool(c.versus_chosen and not c.versus_chosen.tied) for c in result.candidates]
        )
        if seed < (3 if law.is_skewed else 30):
            splits = plan_of(world, *protocol, seed).validation
            rows = splits[seed % len(splits)].train
            truths.append([world.truth(each, rows)[metric] for each in learners.values()])
    merits, shares = result.sign * np.mean(truths, axis=0), np.mean(marked, axis=0)
    is_best = slice(None) if learners is EQUAL else [merits.argmax()]
    is_worse = merits < merits.max() - 0.1 * abs(merits.max())
    return [
        f"{shares[is_worse].mean():.0%}" if is_worse.any() else "",
        f"{shares[is_best].mean():.1%}",
    ]


TABLES = {
    "estimates": (
        estimates,
        ESTIMATES,
        ["RMSE", "R2", "Accuracy", "AUC", "F1", "Average precision"],
    ),
    "choices": (
        choices,
        CHOICES,
        ["Bias of the validation mean", "Estimate", "Beats the baseline"],
    ),
    "ties": (ties, TIES, ["Over 10% worse, and marked", "The true best, and marked"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; by default all")
    parser.add_argument("--studies", type=int, default=400, help="datasets for each line")
    parser.add_argument("--only", default="", help="the lines that contain this text")
    arguments = parser.parse_args()
    for table in arguments.tables or TABLES:
        measure, lines, header = TABLES[table]
        print(f"\n| | {' | '.join(header)} |\n{'|---' * (1 + len(header))}|")
        for name, *setting in lines:
            if arguments.only in name:
                with threadpool_limits(1):
                    cells = measure(range(arguments.studies), *setting)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
