"""The benchmark's data: seeded, and rounded so that every CSV reader gives the same numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.datasets import make_friedman1


def write_csv(table, path):
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)
    return path


def bundled(load, rows):
    X, y = load(return_X_y=True)
    return _table(X, y).sample(min(rows, len(y)), random_state=0)


def curved(rows, columns):
    """A numeric target: a nonlinear function of five columns, plus noise."""
    X, y = make_friedman1(rows, columns, noise=1.0, random_state=0)
    return _table(X, y.round(4))


def signals(rows, columns):
    """Two classes that overlap."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    odds = X @ random.normal(scale=0.3, size=columns) + X[:, 0] * X[:, 1]
    return _table(X, (odds > random.logistic(size=rows)).astype(int))


def mixed(rows):
    """Two classes, from eight numeric and four categorical columns, with gaps in both kinds."""
    random = np.random.default_rng(1)
    table = signals(rows, 8)
    for levels in (3, 5, 12, 30):
        codes = (random.integers(levels, size=rows) + table["target"].to_numpy()) % (levels + 1)
        table[f"kind{levels}"] = pd.Index([f"level_{i}" for i in range(levels + 1)])[codes]
    for name in ("x1", "x4", "x6", "kind5", "kind30"):
        table[name] = table[name].mask(random.random(rows) < 0.08)
    return table


def _table(X, y):
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(target=y)
