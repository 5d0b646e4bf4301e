"""Each job of docs/recipes.md runs as shown, to a model that predicts."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import valflow
from valflow.commands.predict import predict_file

ROOT = Path(__file__).parents[1]
DATA, RECIPES = ROOT / "experiments" / "data", ROOT / "configs" / "recipes"
PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
FILES = {path.name: path.read_text(encoding="utf-8") for path in RECIPES.glob("*.*")}
BLOCKS = re.findall(r"```(?:yaml|python)\n(.*?)```", PAGE, re.DOTALL)
SNIPPETS = [block for block in BLOCKS if block not in FILES.values()]


@pytest.fixture(scope="module", autouse=True)
def one_store(tmp_path_factory):
    """All share one store, which is slow to create."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("recipes"))
        yield


def run(name, **overrides):
    return valflow.run(RECIPES / f"{name}.yaml", overrides=overrides, jobs=1, progress=False)


def predicted(model, data):
    """What `valflow predict` writes, with the model as it was stored."""
    predict_file(model, str(data), Path("predicted.csv"), [], None, None)
    return pd.read_csv("predicted.csv")


def test_the_page_shows_every_file_as_it_is():
    assert [name for name, text in FILES.items() if text not in BLOCKS] == []
    assert len(SNIPPETS) == 2  # CatBoost and the notebook, which are run below


@pytest.mark.parametrize("name", ["churn", "houses", "visits", "demand"])
def test_the_data_is_what_the_script_generates(name):
    made = runpy.run_path(str(DATA / "generate_recipes.py"))[name]()
    text = made.to_csv(index=False, float_format="%.2f", lineterminator="\n")
    assert text == (DATA / f"{name}.csv").read_text(encoding="utf-8")


def test_churn_cuts_the_cost():
    study, customers = run("churn").studies[0], pd.read_csv(DATA / "churn.csv")
    assert study.candidates["status"].tolist() == ["ok"] * 4
    assert study.candidates["val_recall_mean"].min() > 0.7  # each leans towards `left`
    tested = study.predictions.query("level == 'test'")
    wrong = tested["actual"][tested["actual"] != tested["prediction"]]
    cost = (60 * (wrong == "left").sum() + 10 * (wrong == "stayed").sum()) / len(tested)
    assert study.estimates["cost"].value == pytest.approx(cost)
    assert cost < study.baseline.test["cost"].mean < 10  # the cost of calling everyone
    called = predicted(study.run_id, DATA / "churn.csv")["prediction"]
    assert called.tolist() == study.model.predict(customers).tolist()


def test_catboost_is_one_more_entry():
    pytest.importorskip("catboost")
    others = dict.fromkeys(["logistic", "resampled", "lightgbm", "xgboost"])
    study = run("churn", models=others | yaml.safe_load(SNIPPETS[0])["models"]).studies[0]
    assert study.chosen == "catboost" and study.estimates["roc_auc"].value > 0.8
    assert set(predicted(study.run_id, DATA / "churn.csv")["prediction"]) == {"left", "stayed"}


def test_house_prices_are_predicted_in_money_from_raw_columns():
    study, houses = run("house-prices").studies[0], pd.read_csv(DATA / "houses.csv")
    is_market = houses["sale"] == "market"
    assert study.rows == is_market.sum() and 0.08 < study.estimates["rmsle"].value < 0.15
    scored = houses.loc[study.predictions["row"]]
    assert len(scored) == study.rows and (scored["ground_m2"] + scored["upper_m2"]).max() > 250
    ratio = predicted(study.run_id, DATA / "houses.csv")["prediction"] / houses["price"]
    assert ratio[is_market].median() == pytest.approx(1, abs=0.03)


def test_each_hospital_is_scored_by_a_model_that_never_saw_it():
    study, visits = run("clinical").studies[0], pd.read_csv(DATA / "visits.csv")
    hospitals = sorted(set(visits["hospital"]))
    names = study.folds.query("level == 'test' and candidate != 'baseline'")["split"]
    assert all(hospital in name for hospital, name in zip(hospitals, names, strict=True))
    assert all(each.low < each.value < each.high for each in study.estimates.values())
    X, y = visits[["age", "marker"]].assign(male=visits["sex"] == "male"), visits["readmitted"]
    for hospital, score in zip(hospitals, study.test["roc_auc"].folds, strict=True):
        out = visits["hospital"] == hospital
        similar = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[~out], y[~out])
        expected = roc_auc_score(y[out], similar.decision_function(X[out]))
        assert score == pytest.approx(expected, abs=0.01)
    assert study.model.predict_proba(visits).shape == (600, 2)


def test_demand_is_forecast_a_fortnight_at_a_time():
    study = run("demand").studies[0]
    days = study.predictions.groupby(["level", "fold"])["row"]
    assert days.size().tolist() == [14] * 7 and days.min()["test", 0] == 500 - 14
    assert study.folds.query("level == 'test'")["train_rows"].iloc[0] == 500 - 14 - 2
    later = pd.DataFrame({"date": ["2024-05-17", "2024-05-18"], "promotion": 0})
    friday, saturday = study.model.predict(later)
    assert saturday - friday == pytest.approx(40, abs=5)


def test_methods_are_ranked_over_both_tasks():
    result = run("methods")
    assert [study.metric for study in result.studies] == ["f1", "roc_auc", "mae"]
    assert {study.chosen for study in result.studies} == {"linear"} and result.ranking


@pytest.mark.slow
def test_three_months_of_retraining_refuse_one_model_and_keep_the_path_secret(
    monkeypatch, tmp_path
):
    customers, folder = pd.read_csv(DATA / "churn.csv"), tmp_path / "private-export"
    folder.mkdir()
    monkeypatch.setenv("CHURN_DATA", str(folder))
    months, fewer = [], {"datasets.churn.exclude": ["contract", "months"]}
    for start, stop, overrides in (0, 500, {}), (500, 650, {}), (650, 800, fewer):
        customers[start:stop].to_parquet(folder / f"{start:03}.parquet")
        months.append(run("retrain", **overrides).studies[0])
    assert [each.promotion.moved for each in months] == [True, True, False]
    for each in (month.promotion for month in months[1:]):
        assert f"| {each.difference:.3f} ({each.low:.3f} to {each.high:.3f}) |" in PAGE
    champion = predicted("models:/churn@champion", DATA / "churn.csv")
    expected = months[1].model.predict_proba(customers)[:, 0]
    np.testing.assert_allclose(champion["proba_left"], expected)
    stored = [path for path in Path().rglob("*") if path.is_file()]
    assert stored and not [path for path in stored if b"private-export" in path.read_bytes()]


def test_the_notebook_leaves_the_callers_objects_alone():
    cell = {}
    exec(SNIPPETS[1].replace("experiments/data", DATA.as_posix()), cell)
    assert cell["scored"].index.equals(cell["customers"].index[:5])
    assert cell["study"].estimates["roc_auc"].value > 0.8
    assert cell["study"].chosen in cell["study"]._repr_html_()
    assert not hasattr(cell["pipeline"][-1], "coef_")
    assert cell["customers"].equals(pd.read_csv(DATA / "churn.csv", index_col="customer"))
