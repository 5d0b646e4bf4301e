"""How often prediction intervals hold on test rows, under each structure of the data.

python experiments/coverage/bounds.py [--studies 400]
"""

import argparse

import numpy as np
from studies import plan_of
from threadpoolctl import threadpool_limits
from worlds import Law, World, least_squares, neighbours

from valflow.stats.conformal import interval_from
from valflow.stats.level import Level
from valflow.stats.pooling import Pooled

LEVEL = 0.9
LINE, IN_TIME = least_squares(range(4)), Law(structure="time")
LINES = [  # name, law, learner, and how much the noise grows from the first row to the last
    ("Independent rows", Law(), LINE, 1),
    ("1-NN", Law(), neighbours(1), 1),
    ("Skewed errors", Law(is_skewed=True), LINE, 1),
    ("50 rows", Law(rows=50), LINE, 1),
    ("30 groups", Law(structure="grouped"), LINE, 1),
    ("Time", IN_TIME, LINE, 1),
    ("Time, with noise that doubles", IN_TIME, LINE, 2),
]


def covered(law, learner, growth, seed):
    table = law.draw(seed)
    table[:, 0] *= np.linspace(1, growth, len(table))
    world = World(law, table, "regression", ["rmse"])
    plan = plan_of(world, "holdout", "rolling" if law.structure == "time" else "kfold", seed)
    folds = [world.fold(learner, each) for each in plan.validation]
    interval = interval_from(Pooled(Level(world.dataset, plan.validation), folds), LEVEL, None)
    (test,) = plan.test
    low, high = interval(world.fold(learner, test).predictions).bounds.T
    y = world.dataset.y[test.scored]
    return np.mean((low <= y) & (y <= high))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=400, help="datasets for each line")
    seeds = range(parser.parse_args().studies)
    print("| Data | Mean coverage | One study in ten is below |\n|---|---|---|")
    with threadpool_limits(1):
        for name, *setting in LINES:
            shares = [covered(*setting, seed) for seed in seeds]
            print(f"| {name} | {np.mean(shares):.1%} | {np.quantile(shares, 0.1):.0%} |")
