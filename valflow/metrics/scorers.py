"""scikit-learn's named scorers, fed from stored predictions."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import (
    f1_score,
    get_scorer,
    get_scorer_names,
    jaccard_score,
    precision_score,
    recall_score,
)

from valflow.config.datasets import Task
from valflow.data.dataset import Dataset
from valflow.metrics.custom import Custom, answering
from valflow.metrics.metric import Metric
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError
from valflow.runtime.predictions import Predictions

RATES = {
    "f1": f1_score,
    "precision": precision_score,
    "recall": recall_score,
    "jaccard": jaccard_score,
}

_scorer_named = cache(get_scorer)


class _StoredRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, rows: ScoredRows) -> None:
        self.rows = rows

    def predict(self, X: Any) -> np.ndarray:
        return self.rows.predictions.values


class _StoredClassifier(ClassifierMixin, BaseEstimator):
    """Its classes are 0, 1, ...; of two, the positive one is 1, as scorers assume."""

    def __init__(self, rows: ScoredRows) -> None:
        self.rows = rows
        self.classes_ = np.arange(len(rows.classes))
        self.order = self.classes_[::-1] if rows.dataset.positive == 0 else self.classes_
        self.asked = ""

    def predict(self, X: Any) -> np.ndarray:
        self.asked = "labels"
        return self.order[self.rows.predictions.values]

    def predict_proba(self, X: Any) -> np.ndarray:
        self.asked = "proba"
        return self.rows.proba[:, self.order]

    def decision_function(self, X: Any) -> np.ndarray:
        decision = self.rows.predictions.decision
        scores = (self.rows.proba if decision is None else decision)[:, self.order]
        return scores[:, 1] if len(self.order) == 2 else scores


@dataclass(frozen=True)
class Scorer(Custom):
    """One of scikit-learn's named scorers."""

    name: str  # scikit-learn's
    uses_labels: bool = False
    needs_proba: bool = False
    ranks: bool = False
    pools: bool = True
    is_extreme: bool = False
    takes_weights: bool = True

    def call(self, rows: ScoredRows) -> Any:
        if rows.dataset.task == "regression":
            return self.ask(_StoredRegressor(rows), rows.y)
        model = _StoredClassifier(rows)
        return self.ask(model, model.order[rows.y])

    def by_class(self, rows: ScoredRows) -> np.ndarray | None:
        rate, _, average = self.name.partition("_")
        if rate not in RATES or average != "macro":
            return None
        scores = RATES[rate](
            *(rows.y, rows.predictions.values),
            labels=np.arange(len(rows.classes)),
            average=None,
            zero_division=0,
            **self.weighing(rows),
        )
        return np.where(rows.confusion.actual + rows.confusion.called > 0, scores, np.nan)

    def ask(self, model: _StoredRegressor | _StoredClassifier, y: np.ndarray) -> float:
        value = _scorer_named(self.name)(model, None, y, **self.weighing(model.rows))
        return 0 - value if self.name.startswith("neg_") else value


def scorer_names(task: Task) -> dict[str, str]:
    """The name that each scorer of a task is reported under -> scikit-learn's."""
    return {
        name.removeprefix("neg_"): name
        for name in get_scorer_names()
        if any(word in name for word in ("error", "deviance", "variance", "r2"))
        == (task == "regression")
    }


def scorer_metric(name: str, dataset: Dataset) -> Metric:
    """Tries the scorer on made-up rows. UndefinedError means that it cannot score this target."""
    full_name = scorer_names(dataset.task)[name]
    scorer, rows = Scorer(full_name, is_extreme=name == "max_error"), _made_up_rows(dataset)
    try:
        scorer.value(rows)
    except UndefinedError:
        scorer = replace(scorer, takes_weights=False)  # some have no use for them, like max_error
        scorer.value(rows)
    if dataset.task == "classification":
        model = _StoredClassifier(rows)
        scorer.ask(model, model.order[rows.y])
        scorer = replace(
            scorer,
            uses_labels=model.asked == "labels",
            needs_proba=model.asked == "proba",
            ranks="roc_auc" in name,
            pools="roc_auc" not in name,
        )
    limits = (0.0, 1.0) if name.startswith((*RATES, "roc_auc")) else (-math.inf, math.inf)
    return Metric(name, "max" if name == full_name else "min", scorer, limits)


def _made_up_rows(dataset: Dataset) -> ScoredRows:
    if dataset.classes is None:
        y = np.arange(1.0, 1 + 4 * len(dataset.target)).reshape(4, *dataset.y.shape[1:])
    else:
        y = np.arange(len(dataset.classes)).repeat(3)
    rows = ScoredRows(dataset, np.arange(len(y)), y, Predictions(y), np.ones(len(y)))
    return answering(rows, np.roll(y, 1, axis=0))
