"""Datasets and contests built from arrays, with no file and no estimator."""

import numpy as np
import pandas as pd

from helpers.candidates import made_up_candidate
from valflow.config.scoring import MetricSettings, SelectSettings
from valflow.data.dataset import Dataset
from valflow.metrics.resolve import resolve_metrics
from valflow.metrics.score import score
from valflow.results.folds import CandidateFolds, CVResults, FoldResult, Split, SplitPlan
from valflow.runtime.predictions import Predictions
from valflow.stats.choice import choose
from valflow.stats.conclude import Tested, conclude


def dataset_of(y, classes=None, positive=1, frame=None, **roles):
    y = np.asarray(y, dtype=float if classes is None else int)
    return Dataset(
        name="data",
        task="regression" if classes is None else "classification",
        frame=pd.DataFrame(frame),
        types={},
        features=[],
        target=["y"] if y.ndim == 1 else list("abc")[: y.shape[1]],
        y=y,
        classes=None if classes is None else np.array(classes),
        positive=positive if classes is not None and len(classes) == 2 else None,
        **roles,
    )


def metrics_of(dataset, *listed):
    return resolve_metrics([MetricSettings.model_validate(each) for each in listed], dataset)


def scores_of(dataset, predictions, *listed):
    if not isinstance(predictions, Predictions):
        predictions = Predictions(np.asarray(predictions, dtype=dataset.y.dtype))
    return score(metrics_of(dataset, *listed), dataset, np.arange(len(dataset)), predictions)


def from_proba(proba):
    proba = np.asarray(proba)
    proba = np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba
    return Predictions(proba.argmax(axis=1), proba)


def noisy_classifier(y, rng, skill=1.0, classes=2):
    odds = np.exp(rng.normal(size=(len(y), classes)) + skill * np.eye(classes)[y])
    return from_proba(odds / odds.sum(axis=1, keepdims=True))


def kfold(rows, folds, repeats=1, shuffle=True):
    pool, rng = np.arange(rows), np.random.default_rng(0)
    return [
        Split(f"fold {index}", np.sort(part), pool, repeat)
        for repeat in range(repeats)
        for index, part in enumerate(
            np.array_split(rng.permutation(pool) if shuffle else pool, folds)
        )
    ]


def holdout(rows, scored):
    return [Split("fold 0", np.arange(rows - scored, rows), np.arange(rows))]


def folds_of(dataset, splits, metrics, predictions):
    """`predictions` are for every row of the dataset, whichever fold asks."""
    if not isinstance(predictions, Predictions):
        predictions = Predictions(np.asarray(predictions, dtype=dataset.y.dtype))
    folds = []
    for split in splits:
        own = predictions.take(split.scored)
        scores = score(metrics, dataset, split.scored, own)
        folds.append(FoldResult(scores, scores, own))
    return folds


def baseline_of(dataset):
    if dataset.classes is None:
        return Predictions(np.broadcast_to(dataset.y.mean(axis=0), dataset.y.shape))
    prior = np.bincount(dataset.y, minlength=len(dataset.classes)) / len(dataset)
    return from_proba(np.tile(prior, (len(dataset), 1)))


def contest_of(dataset, splits, metrics, answers, pooled=False):
    """`answers` maps a Candidate, or the name of a model with one, to its predictions."""

    def entry(who, predictions):
        candidate = made_up_candidate(who, who) if isinstance(who, str) else who
        return CandidateFolds(candidate, folds_of(dataset, splits, metrics, predictions))

    candidates = [entry(*each) for each in answers.items()]
    return CVResults(splits, candidates, entry("baseline", baseline_of(dataset)), pooled)


def concluded(
    dataset, cv_results, metrics, select=None, test=(), tested=None, strategy="kfold", **more
):
    """The first metric chooses. `tested` are the chosen one's predictions for every row."""
    select, test = SelectSettings(**select or {}), list(test)
    plan = SplitPlan(test, cv_results.splits, [], "holdout", strategy, cv_results.pooled, False, "")
    chosen = choose(cv_results, dataset, metrics[0], select)

    def on_test(predictions):
        names = [chosen.candidate.name] * len(test)
        return Tested(names, folds_of(dataset, test, metrics, predictions)) if test else None

    return conclude(
        dataset,
        plan,
        cv_results,
        chosen,
        metrics,
        metrics[0],
        select,
        tested=on_test(tested),
        baseline_tested=on_test(baseline_of(dataset)),
        seed=0,
        **more,
    )


def estimates(dataset, splits, predictions, *listed, pooled=False, **more):
    """Of a study whose one candidate gives these predictions."""
    metrics = metrics_of(dataset, *listed)
    cv_results = contest_of(dataset, splits, metrics, {"m": predictions}, pooled)
    return concluded(dataset, cv_results, metrics, **more).estimates
