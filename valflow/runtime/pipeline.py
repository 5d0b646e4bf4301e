"""A fitted candidate: typed columns in, predictions out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Answers(NamedTuple):
    values: np.ndarray  # positions in `classes`, or numbers
    proba: np.ndarray | None = None  # one column for each of `classes`
    decision: np.ndarray | None = None


@dataclass
class FittedPipeline:
    features: list[str]
    transformers: list[Any]
    estimator: Any
    classes: np.ndarray | None = None

    def answer(self, frame: pd.DataFrame) -> Answers:
        X = frame[self.features]
        for transformer in self.transformers:
            X = transformer.transform(X)
        values = self.estimator.predict(X)
        if self.classes is None:
            return Answers(values)
        return Answers(np.searchsorted(self.classes, values), self.estimator.predict_proba(X))
