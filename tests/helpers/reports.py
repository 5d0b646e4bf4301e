"""Small studies, really split, fitted and concluded, without workers or MLflow."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import yaml
from rich.console import Console
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from helpers.candidates import as_stored, made_up_candidate
from valflow.config.scoring import MetricSettings, SelectSettings
from valflow.config.splits import SplitSettings
from valflow.data.dataset import Dataset
from valflow.metrics.resolve import resolve_metrics, selection_metric
from valflow.metrics.score import score
from valflow.report import tables
from valflow.report.held_out_table import predictions_table
from valflow.report.html.page import render_report
from valflow.report.terminal.summary import print_run
from valflow.results.folds import CandidateFolds, CVResults, FoldResult, Learned, SplitPlan
from valflow.results.study import RunResult, StudyResult
from valflow.runtime.predictions import Predictions
from valflow.splits.strategies import make_plan, splitters_of
from valflow.stats.choice import choose
from valflow.stats.conclude import Tested, conclude
from valflow.tracking.store.stored import StoredStudy


def make_dataset(rows=80, classes=None, outputs=1, names=("a", "b"), seed=0, **fields):
    """The first feature carries the signal; the second is noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=list(names))
    y = frame[names[0]].to_numpy() + random.normal(0, 0.5, rows)
    if classes is not None:
        y = y.argsort().argsort() * len(classes) // rows
        fields |= {"classes": np.array(classes), "positive": 1 if len(classes) == 2 else None}
    elif outputs > 1:
        y = np.column_stack([y * (i + 1) for i in range(outputs)])
    frame["site"] = pd.Categorical(random.choice(["north", "south"], rows))
    defaults = {
        "name": "data",
        "task": "regression" if classes is None else "classification",
        "frame": frame,
        "types": dict.fromkeys(names, "numeric") | {"site": "categorical"},
        "features": list(names),
        "target": ["y"] if outputs == 1 else [f"y{i}" for i in range(outputs)],
        "y": y,
        "digest": f"{seed:x}" * 32,
    }
    return Dataset(**defaults | fields)


def plan_for(dataset, seed=0, **split):
    splitters = splitters_of(SplitSettings.model_validate(split), dataset.times is not None)
    return make_plan(dataset, splitters, seed)


def grid(model, estimator, key, values):
    return {
        made_up_candidate(f"{model} {key}={value}", model, params={key: value}): clone(
            estimator
        ).set_params(**{key: value})
        for value in values
    }


def printed(function, *arguments, width=80):
    console = Console(file=io.StringIO(), width=width)
    function(*arguments, console)
    return console.file.getvalue()


@dataclass
class Study:
    dataset: Dataset
    plan: SplitPlan
    result: StudyResult
    folds: pd.DataFrame
    predictions: pd.DataFrame
    config_text: str = "seed: 0"
    experiment: str = "trial"

    config = property(lambda self: yaml.safe_load(self.config_text))
    dataset_config = StoredStudy.dataset_config
    metric_config = StoredStudy.metric_config

    def artifact(self, name):
        splits = tables.splits_table(self.dataset, self.plan)
        files = tables.artifacts_of(self.folds, self.predictions, splits)
        return (files | {"config.yaml": self.config_text.encode()})[name]

    def report(self, ranking=None):
        return render_report(
            self.experiment, self.result, self.predictions, self.config_text, ranking
        )

    def terminal(self, width=80, uri="http://127.0.0.1:5000"):
        run = RunResult(name=self.experiment, tracking_uri=uri, studies=[self.result])
        return printed(print_run, run, width=width)


def run_study(dataset, estimators, metrics=None, seed=0, **split):
    """`estimators` maps a name or a Candidate to an estimator, or to the text of its error."""
    plan, select = plan_for(dataset, seed, **split), SelectSettings()
    listed = metrics and [MetricSettings(name=name) for name in metrics]
    resolved = resolve_metrics(listed, dataset)
    metric = selection_metric(select, listed, resolved, dataset, plan)
    entries = {
        made_up_candidate(k, k) if isinstance(k, str) else k: v for k, v in estimators.items()
    }
    dummy = DummyRegressor() if dataset.classes is None else DummyClassifier()

    def fit(estimator, splits):
        return [_fit(dataset, clone(estimator), each, resolved) for each in splits]

    evaluations = [
        CandidateFolds(candidate, [None] * len(plan.validation), "failed", estimator)
        if isinstance(estimator, str)
        else CandidateFolds(candidate, fit(estimator, plan.validation))
        for candidate, estimator in entries.items()
    ]
    baseline = CandidateFolds(
        made_up_candidate("baseline", "baseline"), fit(dummy, plan.validation)
    )
    cv_results = CVResults(plan.validation, evaluations, baseline, plan.pooled)
    chosen = choose(cv_results, dataset, metric, select)
    name, tests = chosen.candidate.name, fit(entries[chosen.candidate], plan.test)
    result = conclude(
        *(dataset, plan, cv_results, chosen, resolved, metric, select),
        tested=Tested([name] * len(tests), tests) if tests else None,
        baseline_tested=Tested(["baseline"] * len(tests), fit(dummy, plan.test)) if tests else None,
        seed=seed,
    )
    result = as_stored(result)
    held_out = [
        (level, index, each, folds[index].predictions)
        for level, splits, folds in (
            ("val", plan.validation, chosen.folds),
            ("test", plan.test, tests),
        )
        for index, each in enumerate(splits)
    ]
    folds = tables.folds_table(
        cv_results, [(name, *each) for each in zip(plan.test, tests, strict=True)]
    )
    return Study(dataset, plan, result, folds, predictions_table(dataset, held_out))


def _fit(dataset, estimator, split, metrics):
    X = dataset.frame[dataset.features].to_numpy()
    estimator.fit(X[split.train], dataset.y[split.train])

    def predict(rows):
        proba = decision = None
        if hasattr(estimator, "predict_proba"):
            proba = estimator.predict_proba(X[rows])
        elif hasattr(estimator, "decision_function"):
            decision = np.outer(estimator.decision_function(X[rows]), [-1, 1])
        return Predictions(estimator.predict(X[rows]), proba, decision)

    learned = Learned()
    if np.size(getattr(estimator, "coef_", ())) == len(dataset.features):
        features = dict(zip(dataset.features, estimator.coef_.ravel().tolist(), strict=True))
        learned = Learned("coefficients", features, np.ravel(estimator.intercept_).item())
    held_out = predict(split.scored)
    train = score(metrics, dataset, split.train, predict(split.train))
    return FoldResult(train, score(metrics, dataset, split.scored, held_out), held_out, learned)
