"""A stored model on new rows with labels."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, mixed, numbers
from helpers.tracking import client_of
from pytest import approx
from sklearn import metrics

import valflow
from valflow.cli import invoke
from valflow.errors import InputError


def study(frame, estimator, **keys):
    settings = config({"m": {"estimator": estimator}}, test="holdout", **keys)
    return valflow.run(settings, {"d": frame}, jobs=1, progress=False).studies[0]


def codes(score):
    return [each.code for each in score.findings]


def test_only_new_rows_are_scored_however_the_file_is_saved(capsys):
    old, new = mixed(), mixed(200, seed=1)
    done = study(old, "LogisticRegression", dataset={"segments": ["home"]}, metrics=["roc_auc"])
    both = pd.concat([old[:120], new]).sample(frac=1, random_state=0)
    both.assign(y=both["y"].str.upper()).iloc[:, ::-1].to_csv("later.csv", sep=";", index=False)
    assert invoke(["score", done.model_uri, "later.csv", "--json"]) == 0
    score = json.loads(capsys.readouterr().out)
    late = done.model.table(new)["proba_late"]
    assert (score["rows"], score["seen_rows"]) == (200, 120)
    assert score["estimates"]["roc_auc"]["value"] == approx(
        metrics.roc_auc_score(new["y"] == "late", late)
    )
    assert score["promised"]["roc_auc"]["value"] == done.estimates["roc_auc"].value
    assert sum(each["rows"] for each in score["segments"]) == 200
    run = client_of().get_run(score["run_id"])
    assert (run.info.status, run.data.metrics["seen_rows"]) == ("FINISHED", 120)
    (page,) = Path("mlruns").glob(f"*/{score['run_id']}/artifacts/report.html")
    assert "Left out 120 rows" in page.read_text(encoding="utf-8")

    with pytest.raises(InputError, match="trained on all 300 rows"):
        valflow.score(done, old)
    with pytest.raises(InputError, match="no class 'unknown'"):
        valflow.score(done, new.assign(y="unknown"))


def test_weights_groups_and_a_broken_promise(capsys):
    def table(seed):
        return numbers(200, seed).assign(w=np.arange(200) % 3 + 1.0, who=np.arange(200) // 4)

    roles = {"weight": "w", "group": "who"}
    done, new = study(table(0), "Ridge", dataset=roles, metrics=["mae"]), table(1)
    score = valflow.score(done.model, new)
    guess = np.average(table(0)["y"], weights=table(0)["w"])
    for found, predicted in (
        (score.estimates["mae"].value, done.model.predict(new)),
        (score.baseline["mae"], np.full(200, guess)),
    ):
        assert found == approx(
            metrics.mean_absolute_error(new["y"], predicted, sample_weight=new.w)
        )
    assert codes(score) == ["known-groups"]

    new.assign(a=new["a"] * 60).drop(columns="who").to_csv("later.csv", index=False)
    assert codes(valflow.score(done, "later.csv")) == ["below-promise", "drift", "missing-role"]
    assert invoke(["predict", "latest", "later.csv"]) == 0
    assert "`a` is mostly" in capsys.readouterr().err


def test_coarse_rows_are_told_apart_by_their_id():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(list("xyz"), 500) for name in "ab"})
    frame["y"] = (frame["a"] == "x") + random.normal(size=500)
    frame["customer_id"] = [f"C{n}" for n in range(500)]
    score = valflow.score(study(frame[:300], "Ridge"), frame.sample(frac=1, random_state=0))
    assert sorted(score.predictions["row"]) == list(range(300, 500))


@pytest.mark.slow
def test_mlflows_own_tools_work_beside_it(project):
    mixed().to_csv("table.csv", index=False)
    Path("script.py").write_text("""
import mlflow, pandas as pd, valflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
mine = mlflow.set_experiment("mine")
mlflow.sklearn.autolog()
rows, models = pd.read_csv("table.csv"), {"m": {"estimator": "LogisticRegression"}}
(study,) = valflow.run({"datasets": {"d": {"target": "y"}}, "models": models}, {"d": rows}).studies
assert mlflow.search_runs([mine.experiment_id]).empty
options = {"model_type": "classifier", "evaluator_config": {"pos_label": "late"}}
found = mlflow.models.evaluate(study.model_uri, rows, targets="y", **options)
assert found.metrics["accuracy_score"] == (study.model.predict(rows) == rows["y"]).mean()
model = mlflow.pyfunc.load_model(study.model_uri).get_raw_model()
assert model.encode(rows).shape[1] == len(model.encoded_names) > 3
assert (model.estimator.predict_proba(model.encode(rows)) == model.predict_proba(rows)).all()
""")
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("has_id", [False, True])
def test_rows_are_known_after_rounding_or_an_edit_and_common_rows_by_their_share(has_id):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.lognormal(size=(1200, 4)), columns=list("abcd"))
    frame[random.random(1200) < 0.15] = 0
    frame["y"] = np.where(frame["a"] + random.normal(size=1200) > 1, "yes", "no")
    if has_id:
        frame["customer_id"] = [f"C{n}" for n in range(1200)]
    done = study(frame[:600], "LogisticRegression")
    assert valflow.score(done, frame[600:]).seen_rows == 0
    assert valflow.score(done, frame.sample(frac=1, random_state=0)).seen_rows == 600
    for changed in frame.round(4), frame.assign(b=frame["b"] + 1):
        assert valflow.score(done, changed).seen_rows == approx(600, abs=0 if has_id else 12)
    if has_id:
        renumbered = frame[600:].assign(customer_id=frame["customer_id"][:600].to_numpy())
        assert valflow.score(done, renumbered).seen_rows == 0
