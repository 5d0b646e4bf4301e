"""Real stores and servers for tests, and a small made-up study to log into them.

Import the fixtures that you need: `from helpers.tracking import server, store  # noqa: F401`.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import requests

from helpers.candidates import changed, made_up_candidate
from valflow.results.folds import FoldResult, Learned, Split, Undefined
from valflow.results.records import Comparison, Estimate, Series
from valflow.results.study import (
    BaselineResult,
    CandidateResult,
    Finding,
    Promotion,
    Protocol,
    SplitSize,
    StudyResult,
)
from valflow.runtime.predictions import Predictions
from valflow.serving.folder import ModelPackage
from valflow.tracking.messages import Look, StudyStart
from valflow.tracking.store.location import resolve_uri
from valflow.tracking.tracker import Tracker

LOOK = Look("target", "data", "rows", "k0", "{}")


def new_store(folder):
    """Makes `folder`/mlflow.db and returns its URI. After the first time it takes milliseconds."""
    from valflow.tracking.internals.sql_store import create_sqlite

    create_sqlite(folder / "mlflow.db")
    return resolve_uri(f"sqlite:///{folder / 'mlflow.db'}")


def client_of(uri=None):
    from mlflow import MlflowClient

    return MlflowClient(resolve_uri(uri))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


class Server:
    """A real `mlflow server` that proxies its artifacts. It can be stopped and started again."""

    def __init__(self, folder, python=None):
        self.folder, self.port, self._process = folder, free_port(), None
        self.uri = f"http://127.0.0.1:{self.port}"
        self._python = python or sys.executable
        self._backend = f"sqlite:///{folder / 'mlflow.db'}" if python else new_store(folder)

    def start(self):
        if self._process is not None:
            return
        command = [self._python, "-m", "mlflow", "server", "--workers", "1"]
        command += ["--host", "127.0.0.1", "--port", str(self.port)]
        command += ["--backend-store-uri", self._backend]
        self._process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_until(self._answers)

    def stop(self):
        if self._process is not None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def _answers(self):
        assert self._process.poll() is None, "the server has exited"
        try:
            return requests.get(f"{self.uri}/health", timeout=5).ok
        except requests.RequestException:
            return False


class Postgres:
    """A PostgreSQL server of its own. It refuses to run as root, so root runs it as `postgres`."""

    def __init__(self, programs, folder):
        self._programs, self._folder, self._port = programs, folder, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        self._databases = 0
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-A", "trust", "-U", "ann", "-E", "UTF8", "--no-sync")

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k '' -F"
        self._run("pg_ctl", "-D", "data", "-o", options, "-l", "log", "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def new_database(self):
        self._databases += 1
        name = f"store{self._databases}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "ann", name)
        return f"postgresql+psycopg2://ann:hunter2@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *words):
        command = [self._programs / program, *words]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@pytest.fixture
def store(project):
    """The URI of an empty store in the working folder."""
    return new_store(project)


@pytest.fixture(scope="session", params=["mlflow", "mlflow2"])
def shared_server(request, tmp_path_factory):
    python = None
    if request.param == "mlflow2" and not (python := os.environ.get("MLFLOW2_PYTHON")):
        pytest.skip("MLFLOW2_PYTHON names no Python that has MLflow 2")
    server = Server(tmp_path_factory.mktemp("server"), python)
    yield server
    server.stop()


@pytest.fixture
def server(shared_server):
    """A running server, shared between tests: give each test its own experiment."""
    shared_server.start()
    return shared_server


@pytest.fixture(scope="session")
def postgres():
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
    )
    if found is None:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found).resolve().parent, folder)
        server.start()
        yield server
        server.stop()


class MadeUpStudy:
    """The events of a ridge study, without any fitting."""

    def __init__(self, candidates=2, folds=3, fingerprint="same", params=None):
        self.candidates = [
            made_up_candidate(
                f"ridge alpha={n}",
                "ridge",
                "Ridge",
                {"alpha": n, **(params or {})},
                {"tol": 0.1},
            )
            for n in range(candidates)
        ]
        self.splits = [Split(f"fold {n}", np.arange(2), np.arange(10)) for n in range(folds)]
        self.start = StudyStart(
            dataset="cars",
            task="regression",
            rows=10,
            digest="d" * 64,
            source="cars.csv",
            config_yaml="seed: 0\n",
            fingerprint=fingerprint,
            metric="rmse",
            direction="min",
            protocol="3-fold",
            params={"seed": 0},
            versions={"numpy": "2.0"},
            folder=Path(),
        )

    @staticmethod
    def score(candidate, fold):
        return 1 + candidate + fold / 8

    def log_folds(self, log, folds=None):
        for fold in range(len(self.splits)) if folds is None else folds:
            for number, candidate in enumerate(self.candidates):
                result = FoldResult(
                    {"rmse": 0.5, "mape": 3.0},
                    {"rmse": self.score(number, fold), "mape": Undefined("a target is zero")},
                    Predictions(np.zeros(2)),
                    Learned("coefficients", {"weight": -2.0, "pay=>50K": 0.25}, intercept=7.0),
                    seconds=0.01,
                )
                log.fold(candidate, fold, self.splits[fold], result)

    def result(self):
        def scores(number):
            values = [self.score(number, fold) for fold in range(len(self.splits))]
            nothing = Series(mean=None, std=None, folds=[None] * len(values), undefined="a zero")
            return {"rmse": Series(mean=np.mean(values), std=0.125, folds=values), "mape": nothing}

        versus = Comparison(difference=1.0, low=0.5, high=1.5, p=0.01, p_adjusted=0.02)
        sizes = [SplitSize(name=each.name, repeat=0, train=8, scored=2) for each in self.splits]
        return StudyResult(
            dataset="cars",
            task="regression",
            rows=10,
            target=["mpg"],
            features={"weight": "numeric"},
            metric="rmse",
            directions={"rmse": "min", "mape": "min"},
            protocol=Protocol(
                description="3-fold",
                test_strategy="holdout",
                validation_strategy="kfold",
                test=sizes[:1],
                validation=sizes,
            ),
            candidates=[
                CandidateResult(
                    name=each.name,
                    model=each.model,
                    params=each.params,
                    train=scores(0),
                    val=scores(number),
                    versus_chosen=versus if number else None,
                )
                for number, each in enumerate(self.candidates)
            ],
            baseline=BaselineResult(train=scores(9), val=scores(9)),
            chosen=self.candidates[0].name,
            test={"rmse": Series(mean=1.25, std=None, folds=[1.25])},
            estimates={"rmse": Estimate(value=1.25, low=1.0, high=1.5, method="bootstrap")},
            verdict="Quote the test score.",
            findings=[Finding(code="target-leak", message="weight gives mpg away")],
        )

    def conclude(self, log, register=None, result=None):
        result = result or self.result()
        looks = len(log.looks(LOOK))
        result = StudyResult.of(result, log.run_ids(self.candidates), test_looks=looks)
        log.summarise(result)
        log.artifacts({"folds.csv": b"fold\n0\n"})
        model_uri = log.model(PACKAGE, result)
        registered = None
        if register:
            version = log.register(register)
            registered = f"models:/{register}/{version}"
            with tempfile.TemporaryDirectory() as folder:
                holder = log.holder(register, "champion", Path(folder))
            moving = {"from_version": holder and holder.version, "to_version": version}
            log.settle(
                register,
                Promotion(alias="champion", rule="always", moved=True, metric="rmse", **moving),
            )
        result = changed(result, model_uri=model_uri, registered=registered)
        log.finish(result)
        return result

    def run(self, uri=None, experiment="cars", register=None, **options):
        with Tracker(uri, experiment, **options) as tracker:
            tracker.ensure_reachable()
            log = tracker.start_study(self.start)
            self.log_folds(log)
            return self.conclude(log, register)


def _package():
    from valflow.serving.folder import CODE, MANIFEST

    loader = b"""
class Constant:
    def predict(self, rows, params=None):
        return rows[["weight"]].rename(columns={"weight": "prediction"}) * 2.0
def _load_pyfunc(path):
    return Constant()
"""
    files = {MANIFEST: b'{"package": "made_up_model"}', f"{CODE}/made_up_model.py": loader}
    return ModelPackage(files, {"weight": "numeric"}, {"prediction": "double"}, [])


PACKAGE = _package()


def runs_of(client, study_id, kind=None):
    """Every run of a study that has not been deleted, or those of one kind."""
    wanted = f"tags.`valflow.study` = '{study_id}'"
    wanted += f" AND tags.`valflow.kind` = '{kind}'" if kind else ""
    experiment_ids = [each.experiment_id for each in client.search_experiments()]
    return client.search_runs(experiment_ids, wanted, max_results=50_000)


def assert_logged_once(client, study, result, registered):
    """`study`, a MadeUpStudy, is in the store as one uninterrupted attempt would have left it."""
    runs = runs_of(client, result.run_id)
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len(runs) == 2 + len(study.candidates) * (1 + len(study.splits))
    folds = [run for run in runs if run.data.tags["valflow.kind"] == "fold"]
    for number, candidate in enumerate(result.candidates):
        expected = [study.score(number, fold) for fold in range(len(study.splits))]
        own = [run for run in folds if run.data.tags["mlflow.parentRunId"] == candidate.run_id]
        assert sorted(run.data.metrics["val_rmse"] for run in own) == expected
        steps = client.get_metric_history(candidate.run_id, "val_rmse_by_fold")
        assert sorted(each.value for each in steps) == expected
    run = client.get_run(result.run_id)
    assert len(run.inputs.dataset_inputs) == 1
    experiment_id = run.info.experiment_id
    assert len(client.search_runs([experiment_id], "tags.`valflow.kind` = 'study'")) == 1
    if result.model_uri.startswith("runs:/"):
        assert result.model_uri == f"runs:/{result.run_id}/model"
    else:
        (model,) = client.search_logged_models([experiment_id])
        assert (model.model_uri, model.status) == (result.model_uri, "READY")
        assert len(run.outputs.model_outputs) == 1
    (version,) = client.search_model_versions(f"name = '{registered}'")
    assert client.get_model_version_by_alias(registered, "champion").version == version.version
