"""Whole studies, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, means, mixed, notes, numbers, saved
from helpers.tracking import client_of
from pytest import approx
from sklearn import model_selection as ms
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

import valflow
from valflow.commands.report import stored_report
from valflow.tracking.store.stored import read_study

ALPHAS = [0.1, 10.0, 100.0]
RIDGE = {"ridge": {"estimator": "Ridge", "grid": {"alpha": ALPHAS}}}
MSE = "neg_mean_squared_error"


def run(frame, models, **keys):
    return valflow.run(config(models, **keys), {"d": frame}).studies[0]


def in_file_order(splitter, rows):
    return [(np.sort(a), np.sort(b)) for a, b in splitter.split(np.arange(rows))]


@pytest.mark.parametrize(
    ("validate", "splitter"),
    [
        ({"strategy": "holdout", "size": 0.3, "repeats": 4}, ms.ShuffleSplit(4, test_size=0.3)),
        (
            {"strategy": "kfold", "folds": 3, "repeats": 2},
            ms.RepeatedKFold(n_splits=3, n_repeats=2),
        ),
        ("loo", ms.LeaveOneOut()),
    ],
)
def test_validation_equals_a_grid_search(validate, splitter):
    frame = numbers(40)
    splitter.random_state = 0
    search = ms.GridSearchCV(
        Ridge(),
        {"alpha": ALPHAS},
        scoring=MSE,
        cv=in_file_order(splitter, 40),
        return_train_score=True,
    ).fit(frame[["a", "b"]], frame["y"])
    study = run(frame, RIDGE, validate=validate, preprocess="none", select="mse")
    assert means(study, "mse") == approx(-search.cv_results_["mean_test_score"])
    assert means(study, "mse", "train") == approx(-search.cv_results_["mean_train_score"])
    assert study.result.chosen_candidate.params == search.best_params_
    assert study.model.predict(frame) == approx(search.predict(frame[["a", "b"]]))


def test_nested_cross_validation_equals_scikit_learns():
    frame, folds = numbers(60), ms.KFold(3, shuffle=True, random_state=0)
    study = run(
        frame,
        RIDGE,
        test={"strategy": "kfold", "folds": 3},
        validate={"folds": 3},
        preprocess="none",
        select="mse",
    )
    search = ms.GridSearchCV(Ridge(), {"alpha": ALPHAS}, scoring=MSE, cv=folds)
    expected = ms.cross_val_score(search, frame[["a", "b"]], frame["y"], scoring=MSE, cv=folds)
    assert study.test["mse"].folds == approx(-expected)
    assert study.fits.done == 3 * 3 * (3 + 1) and len(study.test_choices) == 3
    client = client_of()
    folds_experiment = client.get_experiment_by_name("valflow-folds").experiment_id
    kinds = [run.data.tags["valflow.kind"] for run in client.search_runs([folds_experiment])]
    assert [kinds.count(kind) for kind in ("fold", "inner_fold", "test_fold")] == [9, 27, 3]


def test_no_fit_but_the_last_sees_a_test_row():
    frame = numbers(50).assign(row=range(50))
    witness = {"estimator": "probes.Witness", "preprocess": "none", "grid": {"offset": [9, 0]}}
    settings = config({"w": witness}, test={"size": 10}, dataset={"features": ["row"]})
    (study,) = valflow.run(saved(frame, settings)).studies
    tested = set(study.predictions.query("level == 'test'")["position"])
    saw_test_rows = [note for note in notes() if tested & set(note["seen"])]
    assert len(tested) == 10 and len(notes()) == 2 * 5 + 2
    assert [(len(note["seen"]), note["offset"]) for note in saw_test_rows] == [(50, 0)]


@pytest.mark.parametrize(
    ("refit", "test", "validate", "level"),
    [
        ("all", "last", {"folds": 2}, 3.0),
        ("train", "last", {"folds": 2}, 1.5),
        ("train", "none", "last", 1.5),
        ("none", "last", {"folds": 2}, None),
    ],
)
def test_refit(refit, test, validate, level):
    frame = pd.DataFrame(
        {"x": [0.5, 0.1, 0.9, 0.3, 0.2], "y": [1, 1, 2, 2, 9], "part": list("aaaab")}
    )
    last = {"column": "part", "held_out": "b"}
    test, validate = (last if each == "last" else each for each in (test, validate))
    study = run(frame, {"mean": "DummyRegressor"}, test=test, validate=validate, refit=refit)
    assert (study.model and study.model.predict(frame)[0]) == level
    assert (study.model_uri is None) == (level is None)


def test_refit_train_needs_one_split():
    with pytest.raises(valflow.InputError, match="this protocol has 5"):
        run(numbers(), RIDGE, refit="train")


def test_results_do_not_depend_on_the_number_of_workers():
    models = {
        "forest": {"estimator": "RandomForestClassifier", "grid": {"n_estimators": [3, 6]}},
        "knn": {
            "estimator": "KNeighborsClassifier",
            "search": {"trials": 3, "space": {"n_neighbors": {"from": 1, "to": 30}}},
        },
    }
    settings, frame = config(models, test="holdout"), mixed()
    one, three = (
        valflow.run(settings, {"d": frame}, jobs=n, fresh=True).studies[0] for n in (1, 3)
    )
    timeless = [each.folds.drop(columns="seconds") for each in (one, three)]
    pd.testing.assert_frame_equal(*timeless, check_exact=True)
    assert one.estimates == three.estimates
    assert (one.model.predict_proba(frame) == three.model.predict_proba(frame)).all()


def test_each_models_best_is_tested_and_ranked_over_datasets():
    frames = {f"set{seed}": numbers(seed=seed) for seed in range(3)}
    settings = {
        "datasets": {name: {"target": "y"} for name in frames},
        "models": {"mean": "DummyRegressor", **RIDGE},
        "select": {"per": "model"},
    }
    done = valflow.run(settings, frames)
    assert done.ranking.mean_ranks == {"mean": 2, "ridge": 1}
    first = done.studies[0]
    stored = read_study(first.run_id, None).artifact("report.html").decode()
    assert "critical difference" in stored.lower()
    assert "critical difference" in stored_report(first.run_id, None).lower()
    assert [each.candidate for each in first.per_model] == ["mean", "ridge alpha=0.1"]
    assert first.per_model[0].test["rmse"].mean == approx(first.baseline.test["rmse"].mean)


def test_other_features_on_the_same_test_rows_are_another_look():
    def looks(features):
        return run(numbers(), {"m": "Ridge"}, test="holdout", dataset={"features": features})

    studies = [looks(features) for features in (["a"], ["a"], ["b"], ["a", "b"])]
    assert [study.test_looks for study in studies] == [1, 1, 2, 3]
    assert "test-reuse" in [found.code for found in studies[-1].findings]


def test_groups_left_out_one_at_a_time_are_scored_together():
    frame = numbers().assign(who=np.arange(120) % 12)
    study = run(frame, {"m": "Ridge"}, validate="loo", dataset={"group": "who"})
    held_out = study.predictions
    expected = root_mean_squared_error(held_out["actual"], held_out["prediction"])
    assert study.estimates["rmse"].value == approx(expected) and expected > means(study, "rmse")[0]


def test_models_without_probabilities_are_not_selected_by_them():
    frame = mixed(40)
    assert run(frame, {"m": "LinearSVC"}, validate="loo").metric == "accuracy"
    with pytest.raises(valflow.InputError, match="no model gives them"):
        run(frame, {"m": "LinearSVC"}, metrics=["log_loss"])


@pytest.mark.parametrize(
    "metric",
    [
        "explained_variance",
        "d2_absolute_error_score",
        {"name": "own", "import": "sklearn.metrics.explained_variance_score", "direction": "max"},
    ],
)
def test_a_score_that_one_row_cannot_have_is_undefined_and_chooses_nothing(metric):
    frame, models = numbers(30).assign(day=range(30)), {"flat": "DummyRegressor", "line": "Ridge"}
    one_row = {"strategy": "rolling", "folds": 4, "horizon": 1}
    settings = config(models, validate=one_row, dataset={"time": "day"}, metrics=[metric])
    with pytest.raises(valflow.ValflowError, match="undefined on every validation fold"):
        valflow.run(settings, {"d": frame})
    settings = config(models, validate="loo", dataset={"exclude": ["day"]}, metrics=[metric])
    assert valflow.run(settings, {"d": frame}).studies[0].chosen == "line"
