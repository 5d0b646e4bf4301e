"""Generated data whose truth is known, and least-squares candidates fitted on valflow's splits."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from valflow.config.scoring import MetricSettings
from valflow.data.dataset import Dataset
from valflow.metrics.resolve import resolve_metrics
from valflow.metrics.score import score
from valflow.results.candidate import Candidate, PipelineSpec
from valflow.results.folds import CandidateFolds, CVResults, FoldResult
from valflow.runtime.predictions import Predictions
from valflow.support.pickled import pickled

SLOPES = np.array([0.8, 0.5, 0.2, 0.1, 0.0, 0.0])
ROWS = 300
GROUP_ROWS = 10
GROUP_SHARE = 0.5  # of the variance of every feature and of the noise
CARRY_OVER = 0.7  # the correlation of each row with the one before it


def draw(structure, rows, rng):
    """Features and a numeric outcome. Each row has the same law under every structure."""
    table = rng.normal(size=(rows + 50, len(SLOPES) + 1))
    if structure == "time":
        table = lfilter([np.sqrt(1 - CARRY_OVER**2)], [1, -CARRY_OVER], table, axis=0)
    table = table[50:]
    if structure == "grouped":
        shared = rng.normal(size=(rows // GROUP_ROWS, table.shape[1])).repeat(GROUP_ROWS, axis=0)
        table = np.sqrt(GROUP_SHARE) * shared + np.sqrt(1 - GROUP_SHARE) * table
    return with_outcome(table)


def with_outcome(table):
    return table[:, 1:], table[:, 1:] @ SLOPES + table[:, 0]


class World:
    """A dataset. Its candidates map a name to the feature columns that they use."""

    def __init__(self, X, outcome, task, metrics, structure="independent"):
        self.X = np.column_stack([np.ones(len(X)), X])
        self.task = task
        rows, classifies = np.arange(len(X)), task == "classification"
        self.dataset = Dataset(
            name=structure,
            task=task,
            frame=pd.DataFrame({"group": rows // GROUP_ROWS, "time": rows}),
            types={},
            features=[],
            target=["y"],
            y=(outcome > 0).astype(int) if classifies else outcome,
            classes=np.array([0, 1]) if classifies else None,
            positive=1 if classifies else None,
            groups=rows // GROUP_ROWS if structure == "grouped" else None,
            times=rows.astype(float) if structure == "time" else None,
            roles={"grouped": {"group": "group"}, "time": {"time": "time"}}.get(structure, {}),
        )
        self.metrics = resolve_metrics([MetricSettings(name=m) for m in metrics], self.dataset)

    def fit(self, rows, columns):
        used = [0, *(1 + each for each in columns)]
        X, slopes = self.X[rows][:, used], np.zeros(self.X.shape[1])
        slopes[used] = np.linalg.solve(X.T @ X, X.T @ self.dataset.y[rows])
        return slopes

    def test(self, slopes, rows):
        values = self.X[rows] @ slopes
        predictions = Predictions(values)
        if self.task == "classification":
            decision = np.outer(values - 0.5, [-1, 1])
            predictions = Predictions((values > 0.5).astype(int), decision=decision)
        scores = score(self.metrics, self.dataset, rows, predictions)
        return FoldResult(scores, scores, predictions)

    def fold(self, split, columns):
        return self.test(self.fit(split.train, columns), split.scored)

    def cv_results(self, splits, candidates, pooled):
        def entry(name, columns):
            return CandidateFolds(
                Candidate(name, name, PipelineSpec((), (), pickled(None))),
                [self.fold(each, columns) for each in splits],
            )

        entries = [entry(*each) for each in candidates.items()]
        return CVResults(splits, entries, entry("baseline", []), pooled)
