import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers.candidates import made_up_candidate
from helpers.reports import make_dataset, plan_for, run_study
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from valflow.report.held_out_table import predictions_table
from valflow.report.tables import candidates_table, splits_table
from valflow.runtime.predictions import Predictions


def stored(study, name):
    return pd.read_parquet(io.BytesIO(study.artifact(name)))


def rebuilt(table, level, fold, test_fold=None, column="position"):
    """A split's training and scored rows, by the rule in docs/report.md."""
    lines = table[
        (table["level"] == level) & (test_fold is None or table["test_fold"] == test_fold)
    ]

    def rows(role):
        runs = lines[(lines["role"] == role) & (role == "pool" or lines["fold"] == fold)]
        return [
            first + i
            for first, n in zip(runs[column], runs["count"], strict=True)
            for i in range(n)
        ]

    return rows("train") or sorted(set(rows("pool")) - set(rows("scored"))), rows("scored")


@pytest.mark.parametrize(
    ("fields", "split"),
    [
        ({}, {}),
        ({}, {"test": "none", "validate": "loo"}),
        ({}, {"validate": {"strategy": "bootstrap", "repeats": 3}}),
        (
            {},
            {
                "test": {"strategy": "kfold", "folds": 3},
                "validate": {"strategy": "kfold", "folds": 2},
            },
        ),
        ({"times": np.arange(30.0), "roles": {"time": "b"}}, {}),
        ({"trainable": np.arange(30) % 7 > 0}, {}),
    ],
)
def test_every_split_can_be_rebuilt(fields, split):
    labels = np.delete(np.arange(33), [4, 5, 20])
    dataset = make_dataset(30, row_labels=pd.Index(labels), **fields)
    study = run_study(dataset, {"line": LinearRegression()}, ["mse"], **split)
    table, plan = stored(study, "splits.parquet"), study.plan
    levels = [("test", None, plan.test), ("val", None, plan.validation)]
    for level, outer, splits in levels + [("inner", *each) for each in enumerate(plan.inner)]:
        for fold, each in enumerate(splits):
            sides = each.train, each.scored
            assert rebuilt(table, level, fold, outer) == tuple(s.tolist() for s in sides)
            assert rebuilt(table, level, fold, outer, "row") == tuple(
                labels[s].tolist() for s in sides
            )


def test_leave_one_out_takes_one_line_a_row():
    dataset = make_dataset(2000)
    assert len(splits_table(dataset, plan_for(dataset, test="none", validate="loo"))) == 2001


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([f"id{i}" for i in range(40)]),
        pd.Index([i if i % 2 else str(i) for i in range(40)]),
        pd.MultiIndex.from_product([["a", "b"], range(20)]),
        pd.date_range("2024-01-01", periods=40, tz="UTC"),
        pd.Index([7] * 40),
        pd.CategoricalIndex(["x", "y"] * 20),
        pd.Index([None, *range(39)], dtype="Int64"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_rows_keep_the_callers_labels(labels):
    study = run_study(make_dataset(40, row_labels=labels), {"line": LinearRegression()}, ["mse"])
    assert study.predictions["row"].tolist() == labels[study.predictions["position"]].tolist()
    assert len(stored(study, "predictions.parquet")) == 40
    assert stored(study, "splits.parquet").query("role == 'scored'")["count"].sum() == 40


def test_predictions_give_the_reported_scores(regression, binary):
    test = stored(regression, "predictions.parquet").query("level == 'test'")
    rmse = root_mean_squared_error(test["actual"], test["prediction"])
    assert rmse == pytest.approx(regression.result.test["rmse"].mean)
    fold = stored(binary, "predictions.parquet").query("level == 'val' and fold == 2")
    auc = roc_auc_score(fold["actual"] == "yes", fold["proba_yes"])
    assert auc == pytest.approx(binary.result.chosen_candidate.val["roc_auc"].folds[2])


@pytest.mark.parametrize("classes", [[False, True], [3, 10], ["007", "7"]])
def test_labels_and_weights_are_stored_as_given(classes):
    dataset = make_dataset(40, classes, weights=np.linspace(1, 2, 40))
    table = stored(run_study(dataset, {"m": LogisticRegression()}, ["f1"]), "predictions.parquet")
    assert list(map(repr, table["actual"])) == [
        repr(classes[i]) for i in dataset.y[table["position"]]
    ]
    assert table["weight"].tolist() == dataset.weights[table["position"]].tolist()


def test_a_vector_target_has_columns_for_each_output():
    table = run_study(make_dataset(outputs=2), {"m": LinearRegression()}, ["mse"]).predictions
    assert list(table)[4:] == ["actual_y0", "actual_y1", "prediction_y0", "prediction_y1"]


def test_a_split_without_probabilities_leaves_them_empty():
    dataset = make_dataset(4, ["a", "b"])
    first, second = plan_for(
        dataset, test="none", validate={"strategy": "kfold", "folds": 2}
    ).validation
    held_out = [
        ("test", 0, first, Predictions(np.array([0, 1]), np.eye(2))),
        ("test", 1, second, Predictions(np.array([0, 1]))),
    ]
    assert predictions_table(dataset, held_out)["proba_b"].isna().tolist() == [
        False,
        False,
        True,
        True,
    ]


def test_folds_average_to_the_candidates_means(regression):
    folds, candidates = regression.folds, candidates_table(regression.result).set_index("candidate")
    means = folds.query("level == 'val'").groupby("candidate")["val_rmse"].mean()
    assert means[candidates.index].tolist() == pytest.approx(candidates["val_rmse_mean"].tolist())
    assert means["baseline"] == pytest.approx(regression.result.baseline.val["rmse"].mean)
    assert folds.query("level == 'test'")["test_rmse"].item() == regression.result.test["rmse"].mean
    assert candidates.index[candidates["chosen"]].tolist() == ["line"]
    assert candidates["param_n_neighbors"].dropna().tolist() == [1, 7, 50]


def test_a_spreadsheet_reads_names_as_text_and_numbers_as_numbers():
    values = {"=1+1": "@SUM(A1)", "-x+1": {"k": [1]}, 'a,"b"\nc': None}
    estimators = {
        made_up_candidate(name, "+m()", params={"how": value, "shift": -1.5}): LinearRegression()
        for name, value in values.items()
    }
    text = run_study(make_dataset(), estimators, ["mse"]).artifact("folds.csv").decode()
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["model"] == "'+m()"]
    assert {row["candidate"]: row["param_how"] for row in rows} == {
        "'=1+1": "'@SUM(A1)",
        "'-x+1": '{"k": [1]}',
        'a,"b"\nc': "",
    }
    assert {row["param_shift"] for row in rows} == {"-1.5"}
