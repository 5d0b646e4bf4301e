import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from helpers.candidates import made_up_candidate
from helpers.tracking import MadeUpStudy, client_of, runs_of

from valflow.results.folds import FoldResult, Learned
from valflow.runtime.predictions import Predictions
from valflow.tracking.tracker import FEATURES_PER_FOLD, Tracker

FOLD = FoldResult({"rmse": 1.0}, {"rmse": 2.0}, Predictions(np.zeros(2)))


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layout")
    git = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-C", folder]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    study = MadeUpStudy(params={"fold": "own"})
    study.start = replace(study.start, folder=folder)
    uri = f"sqlite:///{folder / 'mlflow.db'}"
    result = study.run(uri, register="mpg")
    return client_of(uri), result, commit


def test_the_study_run_holds_the_conclusions(logged):
    client, result, commit = logged
    run = client.get_run(result.run_id)
    assert (run.info.run_name, run.info.status) == ("cars #1", "FINISHED")
    assert client.get_experiment(run.info.experiment_id).name == "cars"
    assert run.data.metrics == {
        "test_rmse": 1.25,
        "estimate_rmse": 1.25,
        "estimate_rmse_low": 1.0,
        "estimate_rmse_high": 1.5,
        "test_looks": 1,
        "fits_done": 0,
        "fits_reused": 0,
    }
    params = {"chosen": "ridge alpha=0", "protocol": "3-fold", "seed": "0", "rows": "10"}
    assert run.data.params.items() >= params.items()
    tags = {
        "valflow.kind": "study",
        "valflow.study": result.run_id,
        "valflow.dataset": "cars",
        "valflow.format": "1",
        "valflow.version.numpy": "2.0",
        "valflow.finding.target-leak": "weight gives mpg away",
        "mlflow.source.git.commit": commit,
    }
    assert run.data.tags.items() >= tags.items()
    assert "report.html" in run.data.tags["mlflow.note.content"]
    (used,) = run.inputs.dataset_inputs
    assert (used.dataset.name, used.dataset.digest) == ("cars", "d" * 32)
    files = {each.path for each in client.list_artifacts(result.run_id)}
    assert files == {"config.yaml", "folds.csv", "result.json"}


def test_candidates_and_the_baseline_are_children_of_the_study(logged):
    client, result, _ = logged
    chosen, other = (client.get_run(each.run_id) for each in result.candidates)
    baseline = client.get_run(result.baseline.run_id)
    for run in chosen, other, baseline:
        assert run.data.tags["mlflow.parentRunId"] == result.run_id
        assert run.info.status == "FINISHED"
    assert [run.data.tags["valflow.chosen"] for run in (chosen, other)] == ["true", "false"]
    assert other.data.params.items() >= {"model": "ridge", "alpha": "1", "tol": "0.1"}.items()
    assert other.data.metrics["val_rmse_mean"] == 2.125
    assert other.data.metrics["versus_chosen_p_adjusted"] == 0.02
    assert not any("mape" in key for key in other.data.metrics)
    steps = client.get_metric_history(baseline.info.run_id, "val_rmse_by_fold")
    assert {each.step: each.value for each in steps} == {0: 10, 1: 10.125, 2: 10.25}


def test_each_fold_is_a_run_under_its_candidate(logged):
    client, result, _ = logged
    folds = runs_of(client, result.run_id, "fold")
    assert {client.get_experiment(run.info.experiment_id).name for run in folds} == {"cars-folds"}
    scores = {
        (run.data.tags["mlflow.parentRunId"], run.data.params["fold"]): run.data.metrics["val_rmse"]
        for run in folds
    }
    assert len(folds) == 6 and scores == {
        (candidate.run_id, str(fold)): MadeUpStudy.score(number, fold)
        for number, candidate in enumerate(result.candidates)
        for fold in range(3)
    }
    run = next(run for run in folds if run.info.run_name == "ridge alpha=1 / fold 2")
    assert run.data.params["hyperparameter.fold"] == "own"
    expected = {"train_rows": 8, "val_rows": 2, "coef_weight": -2, "intercept": 7, "train_mape": 3}
    assert run.data.metrics.items() >= expected.items()
    assert "val_mape" not in run.data.metrics
    assert run.data.tags["valflow.undefined"] == "val_mape: a target is zero"


def test_the_model_loads_by_each_of_its_names(logged, monkeypatch):
    import mlflow
    import pandas as pd

    client, result, _ = logged
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    assert result.registered == "models:/mpg/1"
    for uri in result.model_uri, f"runs:/{result.run_id}/cars-1-ridge", "models:/mpg@champion":
        predicted = mlflow.pyfunc.load_model(uri).predict(pd.DataFrame({"weight": [2.0]}))
        assert predicted["prediction"].tolist() == [4.0]
    (output,) = client.get_run(result.run_id).outputs.model_outputs
    assert result.model_uri == f"models:/{output.model_id}"


def test_saved_views_are_set_on_both_experiments(logged):
    for name in "cars", "cars-folds":
        tags = logged[0].get_experiment_by_name(name).tags
        views = [json.loads(text) for key, text in tags.items() if "sharedViewState" in key]
        assert any(logged[1].run_id in view["state"] for view in views)


def test_without_fold_runs_only_they_are_missing(project):
    result = MadeUpStudy().run(fold_runs=False)
    client = client_of()
    assert client.get_experiment_by_name("cars-folds") is None
    assert len(runs_of(client, result.run_id)) == 4
    assert len(client.get_metric_history(result.candidates[0].run_id, "val_rmse_by_fold")) == 3


def test_only_validation_folds_of_candidates_have_the_kind_fold(project):
    study = MadeUpStudy(candidates=1)
    split, only_inside = study.splits[0], made_up_candidate("trial 7", "ridge")
    with Tracker(None, "cars") as tracker:
        log = tracker.start_study(study.start)
        for test_split in 0, 1:
            log.fold(only_inside, 0, split, FOLD, "inner_fold", test_split)
            log.fold(only_inside, test_split, split, FOLD, "test_fold", test_split)
        result = study.conclude(log)
    client = client_of()
    kinds = sorted(run.data.tags["valflow.kind"] for run in runs_of(client, result.run_id))
    assert kinds == ["baseline", "candidate", *["inner_fold"] * 2, "study", *["test_fold"] * 2]
    assert runs_of(client, result.run_id, "test_fold")[0].data.metrics["test_rmse"] == 2


def test_odd_values_are_logged_as_far_as_mlflow_can_hold_them(project):
    study = MadeUpStudy(candidates=1, params={"layers": [1] * 5000, "odd": "a\0b\udcff"})
    wide = Learned("importances", {f"x{n}": float(-n) for n in range(3000)})
    fold = replace(FOLD, held_out={"rmse": np.inf, "r2": np.nan}, learned=wide)
    with Tracker(None, "cars") as tracker:
        log = tracker.start_study(study.start)
        log.fold(study.candidates[0], np.int64(0), study.splits[0], fold)
        result = study.conclude(log)
    (run,) = runs_of(client_of(), result.run_id, "fold")
    assert not {"val_rmse", "val_r2"} & set(run.data.metrics)
    assert sum(key.startswith("importance_") for key in run.data.metrics) == FEATURES_PER_FOLD
    assert run.data.metrics["importance_x2999"] == -2999
    assert len(run.data.params["layers"]) == 6000


def test_a_candidate_that_did_not_finish_shows_why(project):
    study = MadeUpStudy(candidates=4)
    result = study.result()
    for candidate, status in zip(
        result.candidates[1:], ["failed", "timeout", "dropped"], strict=True
    ):
        candidate.status, candidate.error = status, f"it is {status}"
    with Tracker(None, "cars") as tracker:
        result = study.conclude(tracker.start_study(study.start), result=result)
    runs = [client_of().get_run(each.run_id) for each in result.candidates]
    assert [run.info.status for run in runs] == ["FINISHED", "FAILED", "FAILED", "FINISHED"]
    assert (
        runs[2].data.tags.items()
        >= {"valflow.status": "timeout", "valflow.error": "it is timeout"}.items()
    )
