"""Whole studies on the stores that teams have."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from helpers.studies import config, mixed
from helpers.tracking import MadeUpStudy, client_of

import valflow
from valflow.errors import InputError, ValflowError
from valflow.tracking.store.stored import read_study
from valflow.tracking.tracker import Tracker

LOGISTIC = {"m": {"estimator": "LogisticRegression"}}


def study(rows, name, uri, register=None, **dataset):
    tracking = {"uri": uri, "register": register, "alias": register and "champion"}
    settings = config(LOGISTIC, test="holdout", dataset=dataset, name=name, tracking=tracking)
    return valflow.run(settings, {"d": rows}, jobs=1, progress=False).studies[0]


class StandIn(BaseHTTPRequestHandler):
    """No Databricks: a real server, behind the limits that Databricks' users have reported."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(self.server.delay)
        if self.server.cold_answers:
            self.server.cold_answers -= 1
            status, content = 503, b"starting"
        elif ("runs/search" in self.path and len(json.loads(body)["experiment_ids"]) > 100) or (
            "model-versions/search" in self.path and "run_id" in self.path
        ):
            status, content = 400, b'{"error_code": "INVALID_PARAMETER_VALUE", "message": "no"}'
        else:
            headers = {"Content-Type": self.headers.get("Content-Type")}
            real = requests.request(
                self.command, self.server.real + self.path, data=body, headers=headers, timeout=60
            )
            status, content = real.status_code, real.content
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stand_in(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as front:
        front.real, front.delay, front.cold_answers = server.uri, 0, 0
        front.uri = f"http://127.0.0.1:{front.server_port}"
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield front
        front.shutdown()


def test_latest_is_this_projects(store, tmp_path_factory, monkeypatch):
    folders, ids = [tmp_path_factory.mktemp("own") for _ in range(3)], []
    shared = f"sqlite:///{tmp_path_factory.mktemp('shared') / 'team.db'}"
    for folder in folders[:2]:
        monkeypatch.chdir(folder)
        ids.append(MadeUpStudy().run(shared).run_id)
    monkeypatch.chdir(folders[0].rename(folders[0].with_name("moved")))
    assert read_study("latest", shared).result.run_id == ids[0]
    monkeypatch.chdir(folders[2])
    with pytest.raises(InputError, match="No study from this folder"):
        read_study("latest", shared)


def test_a_registry_on_another_server_is_refused_before_any_fit(store, project, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "http://127.0.0.1:9")
    with pytest.raises(ValflowError, match="a server registers only its own"):
        study(mixed(), "loans", store, "loans")
    assert not list(project.glob(".valflow/folds/**/*.*"))


@pytest.mark.slow
def test_a_models_life_within_databricks_limits(stand_in, project):
    client = client_of(stand_in.real)
    first = study(mixed(400), "life", stand_in.uri, "life")
    for number in range(101):
        client.create_experiment(f"other {number}")
    second = study(mixed(400), "life", stand_in.uri, "life", features=["home"])
    assert (second.promotion.method, second.promotion.moved) == ("paired", False)
    assert read_study("latest", stand_in.uri).result.run_id == second.run_id
    assert read_study("models:/life@champion", stand_in.uri).result.run_id == first.run_id
    for model in first.model_uri, "models:/life@champion":
        score = valflow.score(model, mixed(100, seed=1), tracking_uri=stand_in.uri)
        assert (score.rows, score.study_run_id) == (100, first.run_id)


@pytest.mark.slow
def test_databricks_wants_a_path_for_a_name(stand_in, project, monkeypatch):
    for name, value in {
        "DATABRICKS_HOST": stand_in.uri,
        "DATABRICKS_TOKEN": "made-up",
        "MLFLOW_ENABLE_DB_SDK": "false",
    }.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ValflowError, match="Write `name: /Shared/unnamed`"):
        study(mixed(), "unnamed", "databricks")


@pytest.mark.slow
def test_a_server_may_start_cold_and_be_slow_under_async_logging(stand_in, project, monkeypatch):
    stand_in.cold_answers = 3
    with Tracker(stand_in.uri, "cold") as tracker, pytest.raises(ValflowError, match="STORE_START"):
        tracker.ensure_reachable()
    monkeypatch.setenv("VALFLOW_STORE_START", "60")
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    stand_in.delay = 0.03
    run = client_of(stand_in.real).get_run(MadeUpStudy().run(stand_in.uri, "cold").run_id)
    assert (run.info.status, run.data.metrics["estimate_rmse"]) == ("FINISHED", 1.25)


@pytest.mark.postgres
def test_postgresql_takes_a_cyrillic_folder(postgres, project, monkeypatch):
    (folder := project / "исследование оттока клиентов").mkdir()
    monkeypatch.chdir(folder)
    done = study(mixed(), "loans", postgres.new_database(), "loans")
    assert valflow.score(done, mixed(50, seed=1)).rows == 50
    assert list(folder.glob("mlruns/**/MLmodel"))
