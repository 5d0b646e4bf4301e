"""`explain`: permutation importance, and the learning curve."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers.studies import PROBES, config, mixed, notes, prepared
from mlflow import MlflowClient
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

import valflow
from valflow.engine.cache import Cache
from valflow.errors import InputError
from valflow.report import insights
from valflow.stats.alike_columns import alike_columns
from valflow.stats.learning import smaller_splits

BOTH = ["importance", "learning_curve"]


def table(rows=400):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["big", "small", "luck"])
    noise = random.normal(size=rows) * np.where(frame["big"] > 0.85, 2, 0.3)
    return frame.assign(y=3 * frame["big"] + frame["small"] + noise)


def run(frame, model="LinearRegression", **keys):
    settings = config({"m": model}, **{"refit": "none", "explain": BOTH} | keys)
    return valflow.run(settings, {"d": frame}, progress=False)


def test_importances_agree_with_scikit_learns_and_go_to_mlflow():
    frame = table(1000)
    done = run(frame, metrics=["r2"])
    (study,), X = done.studies, frame.drop(columns="y")
    fitted = LinearRegression().fit(X, frame["y"])
    expected = permutation_importance(fitted, X, frame["y"], random_state=0).importances_mean
    losses = study.permutation_importance
    assert list(losses) == ["big", "small", "luck"] and len(losses["big"].folds) == 5
    assert [each.mean for each in losses.values()] == pytest.approx(expected, rel=0.1, abs=0.002)
    assert insights.worst_range(study.result).column == "big"
    assert insights.worst_range(study.result) is study.errors_by_range[4]

    client = MlflowClient(done.tracking_uri)
    logged = client.get_run(study.run_id).data.metrics["permutation_importance_big"]
    history = client.get_metric_history(study.run_id, "learning_curve_val_r2")
    assert logged == losses["big"].mean
    assert {each.step: each.value for each in history} == {
        p.rows: p.val.mean for p in study.learning_curve
    }


def test_a_second_run_fits_nothing_and_adds_no_look(project):
    frame = table()
    first = run(frame, test="holdout").studies[0]
    entries = {path: path.stat().st_ino for _, _, path in Cache(project).entries()}
    second = run(frame, test="holdout").studies[0]
    assert {path: path.stat().st_ino for _, _, path in Cache(project).entries()} == entries
    assert second.permutation_importance == first.permutation_importance
    assert second.learning_curve == first.learning_curve and second.test_looks == 1


def test_test_rows_play_no_part():
    frame = table()
    (test,) = prepared(frame, {"m": "Ridge"}, test="holdout").splits.test
    changed = frame.copy()
    changed.iloc[test.scored] *= 7
    first, second = (run(each, test="holdout").studies[0] for each in (frame, changed))
    for name in ("permutation_importance", "errors_by_range", "learning_curve", "more_rows"):
        assert getattr(first, name) == getattr(second, name)


def test_a_copy_hides_its_column_and_is_shuffled_with_it():
    frame = table().assign(twin=lambda frame: frame["big"] * 2.54 + 1)
    study = run(frame, "Ridge", explain="importance", metrics=["mse"]).studies[0]
    (both,) = study.stand_ins
    alone = [study.permutation_importance[name].mean for name in both.columns]
    assert both.columns == ["big", "twin"] and both.together.mean > 1.7 * sum(alone)
    assert "big and twin together" in insights.relies_on(study.result)


def test_categories_are_alike_too():
    frame = mixed().assign(
        owns=lambda frame: np.where(frame["home"] == "own", "yes", "no"),
        band=lambda frame: pd.qcut(frame["debt, total"], 4, list("abcd")).astype(str),
    )
    dataset = prepared(frame, {"m": "LogisticRegression"}).dataset
    found = alike_columns(dataset, dataset.features, np.arange(len(frame)))
    assert found == [["debt, total", "band"], ["home", "owns"]]


@pytest.mark.parametrize("validate", ["loo", {"strategy": "column", "column": "site"}])
def test_a_column_that_is_constant_in_each_fold_still_counts(validate):
    frame = table(120).assign(site=np.arange(120) // 10)
    frame["height"] = np.random.default_rng(1).normal(size=12)[frame["site"]]
    frame["y"] += 10 * frame["height"]
    study = run(frame, validate=validate, dataset={"group": "site"}).studies[0]
    assert next(iter(study.permutation_importance)) == "height"


def test_smaller_training_sets_are_nested_and_keep_groups_classes_and_the_latest_rows():
    frame = mixed().assign(patient=np.arange(300) // 3, day=np.arange(300) // 2)

    def sides(**roles):
        plan = prepared(frame, {"m": "LogisticRegression"}, dataset=roles)
        trains = [
            each.train for each in smaller_splits(plan.dataset, plan.splits.validation[-1], 0)
        ]
        assert all(set(a) < set(b) for a, b in itertools.pairwise(trains))
        shares = [len(each) / len(trains[-1]) for each in trains]
        assert shares == pytest.approx([0.1, 0.2, 0.4, 0.7, 1], abs=0.03)
        return trains

    assert all(set(frame["patient"][each].value_counts()) == {3} for each in sides(group="patient"))
    in_time = sides(time="day")
    assert all(np.array_equal(each, in_time[-1][-len(each) :]) for each in in_time)
    late = [np.mean(frame["y"][each] == "late") for each in sides()]
    assert late == pytest.approx([late[-1]] * 5, abs=0.03)


def test_a_size_that_cannot_be_fitted_is_left_out():
    model = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 40}}
    study = run(table(), model, explain="learning_curve").studies[0]
    assert [each.rows for each in study.learning_curve] == [64, 128, 224, 320]
    assert study.learning_curve[-1].val == study.result.chosen_candidate.val["rmse"]
    assert study.more_rows.startswith("More rows would probably help")


def test_nothing_more_is_fitted_unless_it_is_asked_for(project):
    (project / "probes.py").write_text(PROBES)
    study = run(table(), "probes.Witness", explain=[]).studies[0]
    assert len(notes()) == 5 and study.permutation_importance is study.learning_curve is None


def test_too_many_columns_are_refused_before_any_fit(monkeypatch):
    monkeypatch.setattr("valflow.limits.SHUFFLED_COLUMNS", 2)
    with pytest.raises(InputError, match="each of 3 columns"):
        prepared(table(), {"m": "Ridge"}, explain="importance")
