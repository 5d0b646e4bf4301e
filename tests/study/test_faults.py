"""A fault is shown, is kept, and costs no more than it must."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers.studies import config, numbers, prepared, saved

import valflow
from valflow.cli import invoke
from valflow.engine import runner
from valflow.engine.cache import Cache
from valflow.engine.tasks import FitTask
from valflow.runtime.transformers import Numbers

ESTIMATORS = """
import multiprocessing, os, pathlib, subprocess, time, warnings
import numpy as np
from sklearn.dummy import DummyRegressor

class Odd(DummyRegressor):
    def __init__(self, how=None, key=None):
        super().__init__()
        self.how, self.key = how, key
    def fit(self, X, y):
        getattr(self, self.how)(y)
        return super().fit(X, y)
    def uneven(self, y):
        if np.std(y) < 50:
            pathlib.Path(f"{os.getpid()}.pid").touch()
            while len(list(pathlib.Path().glob("*.pid"))) < 2:
                time.sleep(0.01)
            if len(y) <= 40:
                raise ValueError("too few rows")
            time.sleep(self.key)
    def leave_children(self, y):
        forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])
        forked.start()
        for child in (forked, subprocess.Popen(["sleep", "600"])):
            pathlib.Path(f"{child.pid}.pid").touch()
        os._exit(3) if self.key == "crash" else time.sleep(600)
    def warn(self, y):
        warnings.warn(f"{self.key} expires")
    def quote(self, y):
        raise KeyError(f"bad key {self.key!r}")
    def ramble(self, y):
        raise ValueError("x" * 580 + self.key)
    def cut(self, y):
        raise ValueError(f"{self.key[:11]}... was refused")
"""


def odd(**params):
    return {"estimator": "odd.Odd", "params": params}


def study_file(models, **keys):
    Path("odd.py").write_text(ESTIMATORS)
    return saved(numbers().assign(day=range(120)), config(models, **keys))


def noted_processes_that_live():
    ids = [int(path.stem) for path in Path().glob("*.pid")]
    assert ids
    deadline = time.monotonic() + 5
    while (
        alive := [
            each
            for each in psutil.process_iter(["status"])
            if each.pid in ids and each.info["status"] != "zombie"
        ]
    ) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


@pytest.mark.parametrize("seconds", [0.3, 600])
@pytest.mark.slow
def test_a_fold_that_nobody_wants_is_cancelled_and_reaches_no_later_study(seconds):
    models = {"ridge": "Ridge", "odd": odd(how="uneven", key=seconds)}
    name = study_file(models, validate={"strategy": "rolling", "folds": 2}, dataset={"time": "day"})
    large = numbers().mul(1000).assign(day=range(120))
    second = {"datasets.large": {"target": "y", "time": "day"}, "refit": "none"}
    first, other = valflow.run(name, {"large": large}, overrides=second, jobs=2).studies
    assert first.candidates["status"].tolist() == ["ok", "failed"]
    assert other.folds["val_rmse"].min() > 300 and set(other.candidates["status"]) == {"ok"}


@pytest.mark.parametrize(("end", "status"), [("crash", "failed"), ("hang", "timeout")])
@pytest.mark.slow
def test_an_estimators_own_processes_end_with_it(end, status):
    models = {"ridge": "Ridge", "odd": odd(how="leave_children", key=end)}
    name = study_file(
        models, validate="holdout", execution={"timeout": 1 if end == "hang" else 500}
    )
    assert valflow.run(name, jobs=1).studies[0].candidates["status"].tolist() == ["ok", status]
    assert not noted_processes_that_live()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_group_ends_everything_quietly(number):
    name = study_file({"odd": odd(how="leave_children")})
    command = [sys.executable, "-m", "valflow", "run", name]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        while len(list(Path().glob("*.pid"))) < 2:
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, number)
        assert "Traceback" not in run.communicate(timeout=30)[1]
    assert run.returncode == (130 if number == signal.SIGTERM else -9)
    assert not noted_processes_that_live()


def test_a_candidates_traceback_is_where_its_error_points():
    name = study_file({"ridge": "Ridge", "odd": odd(how="quote")})
    error = valflow.run(name).studies[0].result.candidates[1].error
    details = Path(re.fullmatch(r"KeyError: 'bad key None' \(details in (.+)\)", error)[1])
    assert re.search(r'odd.py", line \d+, in quote', details.read_text())


@pytest.mark.parametrize("place", [(runner, "score"), (Numbers, "_describe")])
def test_a_fault_in_valflows_own_code_is_not_a_candidates(monkeypatch, place):
    study = prepared(numbers(), {"m": "Ridge"})
    monkeypatch.setattr(*place, None)
    failure = (
        runner.Runner(study.workload)
        .run(FitTask(0, "", 0, (study.search_space.known[0].spec,)))
        .outcomes
    )
    assert failure.is_own_fault and "TypeError" in failure.traceback


def test_valflows_own_fault_in_a_worker_ends_the_run(capsys):
    name = study_file({"ridge": "Ridge", "odd": "breaking.Ridge"})
    Path("breaking.py").write_text(
        "import sklearn.linear_model, valflow.engine.runner\n"
        "class Ridge(sklearn.linear_model.Ridge):\n"
        "    def fit(self, X, y):\n"
        "        valflow.engine.runner.learned_by = None\n"
        "        return super().fit(X, y)\n"
    )
    assert invoke(["run", name]) == 1
    said = capsys.readouterr().err
    assert "a fault in valflow" in said and "Traceback" not in said
    assert "in _outcomes" in Path(re.search(r"details in (.+)\)", said)[1]).read_text()


def test_the_trackers_traceback_is_kept():
    name = study_file({"ridge": "Ridge"})
    Path("mlruns").write_text("a file where the folder belongs")
    with pytest.raises(valflow.ValflowError, match="cannot be used") as caught:
        valflow.run(name)
    assert "in artifacts" in Path(re.search(r"details in (.+)\)", str(caught.value))[1]).read_text()


def test_a_secret_is_hidden_however_a_message_cuts_or_escapes_it(monkeypatch, capsys):
    monkeypatch.setenv("KEY", 'hushhush-1.5-back\\slash "<é>"')
    hows = {"how": ["warn", "quote", "ramble", "cut"]}
    name = study_file({"ridge": "Ridge", "odd": odd(key="${KEY}") | {"grid": hows}})
    assert invoke(["run", name]) == invoke(["run", name, "--json"]) == 0
    said = "".join(capsys.readouterr())
    assert "hushhush" not in said and "${KEY} expires" in said
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert not [path for path in files if b"hushhush" in path.read_bytes()]


def test_every_field_of_a_result_is_hidden_unless_it_is_listed(monkeypatch):
    monkeypatch.setenv("SITE", "north-ward")
    frame = numbers().assign(site=["north-ward", "south"] * 60)
    held_out = {"strategy": "column", "column": "site", "held_out": "${SITE}"}
    done = valflow.run(
        config({"m": "Ridge"}, held_out, dataset={"segments": ["site"]}), {"d": frame}
    )
    assert "north-ward" not in done.to_json()
    assert json.loads(done.to_json())["studies"][0]["segments"][0]["value"] == "${SITE}"


def test_a_read_only_cache_costs_nothing_and_is_not_said_to_be_cleared(monkeypatch, capsys):
    name = study_file({"ridge": "Ridge"})
    assert invoke(["run", name]) == 0
    folds = len(Cache(Path.cwd()).entries())
    # Permissions do not bind root, who may be running this.
    for function in ("unlink", "replace"):
        monkeypatch.setattr(os, function, refusing(getattr(os, function)))
    assert invoke(["run", name, "--fresh", "--set", "execution.cache_gb=0"]) == 0
    assert capsys.readouterr().err.count("its folds are not cached") == 1
    assert invoke(["cache", "--clear"]) == 1
    said = capsys.readouterr()
    assert "Removed" not in said.out and f"{folds + 1} folds are left" in said.err


def refusing(function):
    def refuse(path, *arguments, **options):
        if "dir_fd" in options or ".valflow" in str(path):
            raise PermissionError(13, "Permission denied")
        return function(path, *arguments, **options)

    return refuse


def test_the_seconds_of_a_shared_fit_follow_the_number_of_trees():
    forest = {"estimator": "RandomForestRegressor", "grid": {"n_estimators": [1, 10, 20]}}
    study = prepared(numbers(), {"m": forest | {"preprocess": "none"}})
    reply = runner.Runner(study.workload).run(
        FitTask(0, "", 0, tuple(each.spec for each in study.search_space.known))
    )
    shares = [each.result.seconds / reply.seconds for each in reply.outcomes]
    assert shares == pytest.approx([0.05, 0.5, 1])
