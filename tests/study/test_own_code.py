"""A run imports, keys and ships one version of the user's code, and resumes only its own study."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, numbers, saved
from mlflow import MlflowClient

import valflow
from valflow.serving.folder import load_model
from valflow.tracking.store.stored import model_folder

FEATURES = "import helper\ndef add(frame):\n    return frame.assign(z=frame['a'] * helper.SCALE)\n"
# It edits its own file and the helper's as it runs, as a user's editor might.
EDITING = """
import os, pathlib
from sklearn.linear_model import Ridge
class Editing(Ridge):
    def fit(self, X, y):
        pathlib.Path("helper.py").write_text("SCALE = 1000")
        pathlib.Path("late.py").write_text("SHIFT = 1000")
        if not os.path.exists("crashed"):
            pathlib.Path("crashed").touch()
            os._exit(1)
        return super().fit(X, y)
    def predict(self, X):
        import late
        return super().predict(X) + late.SHIFT
"""


def deriving(models):
    Path("features.py").write_text(FEATURES)
    Path("helper.py").write_text("SCALE = 1")
    keys = {"derive": "features.add", "features": ["z", "b"]}
    return saved(numbers(), config(models, dataset=keys))


def stored_predictions(study):
    with model_folder(study.model_uri, None) as folder:
        return load_model(folder).predict(numbers())


def test_files_saved_during_a_run_reach_neither_its_folds_nor_its_model():
    Path("editing.py").write_text(EDITING)
    Path("late.py").write_text("SHIFT = 0")
    name = deriving({"m": {"estimator": "editing.Editing", "grid": {"alpha": [1, 2]}}})
    (study,) = valflow.run(name, jobs=1).studies
    assert sorted(study.candidates["status"]) == ["failed", "ok"]  # so a new worker was started
    assert study.estimates["rmse"].value < 1
    assert np.abs(stored_predictions(study) - numbers()["y"]).max() < 3


@pytest.mark.parametrize("edit", [("SCALE = 1", "SCALE = 5"), ("*", "/")])
def test_a_module_that_was_edited_since_the_session_imported_it_is_refused(
    project, monkeypatch, edit
):
    source = "SCALE = 1\ndef add(frame):\n    return frame.assign(z=frame['a'] * SCALE)\n"
    Path("mine.py").write_text(source)
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    mine = importlib.import_module("mine")
    Path("mine.py").write_text(source.replace(*edit))
    settings = config({"m": "Ridge"}, dataset={"derive": "mine.add"})
    with pytest.raises(valflow.InputError, match=r"importlib.reload\(mine\)"):
        valflow.run(settings, {"d": numbers()})
    importlib.reload(mine)
    (study,) = valflow.run(settings, {"d": numbers()}).studies
    assert stored_predictions(study) == pytest.approx(study.model.predict(numbers()))


@pytest.mark.slow
def test_resume_starts_anew_once_derive_has_changed_though_the_data_have_not():
    name = deriving({"m": "Ridge"})
    first = valflow.run(name).studies[0]
    assert valflow.run(name, resume=True).studies[0].run_id == first.run_id
    Path("features.py").write_text(FEATURES.replace("SCALE)", "SCALE).clip(upper=50)"))
    second = valflow.run(name, resume=True).studies[0]
    assert second.run_id != first.run_id and second.digest == first.digest
    with model_folder(second.model_uri, None) as folder:
        assert load_model(folder).predict(pd.DataFrame({"a": [1e6], "b": [0]}))[0] < 200


@pytest.mark.parametrize(
    "keys",
    [{"validate": {"folds": "${N}"}}, {"seed": "${N}"}, {"require": {"rmse": {"max": "${N}"}}}],
)
@pytest.mark.slow
def test_resume_starts_anew_once_a_setting_from_the_environment_has_changed(monkeypatch, keys):
    runs = []
    for value in "355":
        monkeypatch.setenv("N", value)
        done = valflow.run(config({"m": "Ridge"}, **keys), {"d": numbers()}, resume=True)
        runs.append(done.studies[0].run_id)
    assert runs[0] != runs[1] == runs[2]


@pytest.mark.slow
def test_resumes_at_once_log_each_fold_once():
    slow = {"estimator": "probes.Witness", "params": {"seconds": 0.5}}
    name = saved(numbers(), config({"m": slow}, validate={"folds": 20}, tracking={"register": "m"}))
    command = [sys.executable, "-m", "valflow", "run", name, "--json", "--jobs", "1"]
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        while (
            not client.get_experiment_by_name("study-folds") or len(list(Path().glob("*.note"))) < 8
        ):
            assert first.poll() is None
        first.kill()
    both = [subprocess.Popen([*command, "--resume"], stdout=subprocess.PIPE) for _ in range(2)]
    studies = [json.loads(each.communicate(timeout=120)[0])["studies"][0] for each in both]
    assert studies[0]["run_id"] == studies[1]["run_id"]
    folds = client.search_runs([client.get_experiment_by_name("study-folds").experiment_id])
    assert sorted(int(each.data.params["fold"]) for each in folds) == list(range(20))
    assert len(client.search_model_versions()) == 1
