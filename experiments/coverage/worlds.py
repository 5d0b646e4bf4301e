"""Generated data whose truth is known, and small learners fitted on valflow's splits."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial import KDTree
from scipy.special import ndtri
from scipy.stats.qmc import MultivariateNormalQMC
from sklearn.tree import DecisionTreeRegressor

from valflow.config.scoring import MetricSettings
from valflow.data.dataset import Dataset
from valflow.metrics.resolve import resolve_metrics
from valflow.metrics.score import score
from valflow.results.folds import FoldResult
from valflow.runtime.predictions import Predictions

GROUP_ROWS = 10
GROUP_SHARE = 0.5  # of the variance of every feature and of the noise
CARRY_OVER = 0.7  # the correlation of each row with the one before it


@dataclass(frozen=True)
class Law:
    """How rows arise. Each row has the same distribution under every structure."""

    rows: int = 300
    structure: str = "independent"  # or grouped, or time
    slopes: tuple[float, ...] = (0.8, 0.5, 0.2, 0.1, 0.0, 0.0)
    is_skewed: bool = False  # lognormal noise
    prevalence: float = 0.5

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(self.rows + 50, len(self.slopes) + 1))
        if self.structure == "time":
            table = lfilter([np.sqrt(1 - CARRY_OVER**2)], [1, -CARRY_OVER], table, axis=0)
        table = table[50:]
        if self.structure == "grouped":
            shared = rng.normal(size=(self.rows // GROUP_ROWS, table.shape[1]))
            table *= np.sqrt(1 - GROUP_SHARE)
            table += np.sqrt(GROUP_SHARE) * shared.repeat(GROUP_ROWS, axis=0)
        return table


class World:
    """A dataset made from a table of standard normal numbers: the noise, then the features."""

    def __init__(self, law, table, task, metrics):
        self.law, self.X, self.task, self.names = law, table[:, 1:], task, tuple(metrics)
        y = self.X @ law.slopes + (np.exp(table[:, 0]) if law.is_skewed else table[:, 0])
        if classifies := task == "classification":
            y = (y > -ndtri(law.prevalence) * np.linalg.norm([1, *law.slopes])).astype(int)
        rows, structure = np.arange(len(y)), law.structure
        self.dataset = Dataset(
            name=structure,
            task=task,
            frame=pd.DataFrame({"group": rows // GROUP_ROWS, "time": rows}),
            types={},
            features=[],
            target=["y"],
            y=y,
            classes=np.array([0, 1]) if classifies else None,
            positive=1 if classifies else None,
            groups=rows // GROUP_ROWS if structure == "grouped" else None,
            times=rows.astype(float) if structure == "time" else None,
            roles={"grouped": {"group": "group"}, "time": {"time": "time"}}.get(structure, {}),
        )
        self.metrics = resolve_metrics([MetricSettings(name=m) for m in metrics], self.dataset)

    def fit(self, learner, rows):
        return learner(self.X[rows], self.dataset.y[rows])

    def scores(self, predict, rows):
        values = predict(self.X[rows])
        predictions = Predictions(values)
        if self.task == "classification":
            risk = 0.5 + np.arctan(np.pi * (values - 0.5)) / np.pi  # in (0, 1), in the same order
            calls = (values > self.law.prevalence).astype(int)
            predictions = Predictions(calls, np.column_stack([1 - risk, risk]))
        return score(self.metrics, self.dataset, rows, predictions), predictions

    def fold(self, learner, split):
        train = split.train
        predict = self.fit(learner, train)
        held_out, predictions = self.scores(predict, split.scored)
        return FoldResult(held_out, held_out, predictions)

    def truth(self, learner, rows=slice(None)):
        """The scores on new rows of a model that is fitted on these."""
        new = _new_rows(self.law, self.task, self.names)
        return new.scores(self.fit(learner, rows), np.arange(len(new.X)))[0]


@cache
def _new_rows(law, task, metrics):
    count = 2**17 if law.is_skewed else 2**15 if law.prevalence < 0.5 else 2**13
    table = MultivariateNormalQMC(np.zeros(len(law.slopes) + 1), seed=0).random(count)
    return World(law, table, task, metrics)


def least_squares(columns, penalty=1e-9):
    columns = list(columns)

    def fit(X, y):
        centre = X[:, columns].mean(axis=0)
        own = X[:, columns] - centre
        slopes = np.linalg.solve(own.T @ own + penalty * np.eye(len(columns)), own.T @ y)
        return lambda new: (new[:, columns] - centre) @ slopes + y.mean()

    return fit


def neighbours(count, columns=(0, 1, 2)):
    columns = list(columns)

    def fit(X, y):
        index = KDTree(X[:, columns])
        return lambda new: y[index.query(new[:, columns], range(1, count + 1))[1]].mean(axis=1)

    return fit


def tree(X, y):
    return DecisionTreeRegressor(random_state=0).fit(X, y).predict
