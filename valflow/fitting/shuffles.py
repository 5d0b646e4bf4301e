"""Permutation importance of one fit: how much worse it scores once columns are shuffled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from valflow.fitting.fit import Fit
from valflow.metrics.metric import Metric
from valflow.metrics.score import score
from valflow.results.folds import Score, Split, Undefined
from valflow.support.digests import digest
from valflow.support.pickled import Pickled

MOST_ROWS = 10_000
MOST_REPEATS = 5
ROWS_TO_REPEAT = 5_000  # fewer are shuffled several times
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Shuffles:
    """The extra output of a fit: a loss for each set of columns."""

    sets: tuple[tuple[str, ...], ...]
    metric: Pickled
    seed: int
    # The rows that values are drawn from. One fold's, if it is a site or a month, vary too little.
    donors: np.ndarray

    @property
    def key(self) -> str | None:
        """Under which it is cached."""
        metric: Metric = self.metric.load()
        return (
            None if metric.function else digest(self.sets, metric.key, self.seed, self.donors.data)
        )

    def __call__(self, fit: Fit, split: Split) -> list[Score]:
        metric, source, dataset = self.metric.load(), fit.data.source, fit.dataset
        random, scored = np.random.default_rng(self.seed), split.scored
        if len(scored) > MOST_ROWS:
            scored = np.sort(random.choice(scored, MOST_ROWS, replace=False))
        repeats = int(np.clip(ROWS_TO_REPEAT // len(scored), 1, MOST_REPEATS))
        donors = [random.choice(self.donors, len(scored), replace=False) for _ in range(repeats)]
        own, drawn = source.take(np.tile(scored, repeats)), source.take(np.concatenate(donors))
        own, drawn = own.reset_index(drop=True), drawn.reset_index(drop=True)

        means: list[Score] = []
        sets = [(), *self.sets]
        at_once = max(_CELLS_AT_ONCE // (len(own) * np.shape(fit.data.X)[-1]), 1)
        for start in range(0, len(sets), at_once):
            frames = [_with(own, drawn, each) for each in sets[start : start + at_once]]
            predictions = fit.predictor.predict(pd.concat(frames, ignore_index=True))
            for of_set in np.arange(len(predictions.values)).reshape(len(frames), repeats, -1):
                scores = [
                    score([metric], dataset, scored, predictions.take(each))[metric.name]
                    for each in of_set
                ]
                undefined = next((each for each in scores if isinstance(each, Undefined)), None)
                means.append(undefined or float(np.mean(np.array(scores))))
        plain, *shuffled = means
        return [_loss(metric, plain, each) for each in shuffled]


def _with(own: pd.DataFrame, drawn: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    mixed = own.copy(deep=False)
    for name in columns:
        mixed[name] = drawn[name]
    return mixed


def _loss(metric: Metric, plain: Score, shuffled: Score) -> Score:
    if isinstance(plain, Undefined) or isinstance(shuffled, Undefined):
        return plain if isinstance(plain, Undefined) else shuffled
    return metric.sign * (plain - shuffled) + 0.0
