"""Against a real `mlflow server` that proxies its artifacts."""

import socket

import pytest
from helpers.tracking import MadeUpStudy, assert_logged_once, client_of, runs_of, wait_until

from valflow.errors import ValflowError
from valflow.tracking.store.stored import model_folder, read_study
from valflow.tracking.tracker import Tracker

pytestmark = pytest.mark.slow


def count_folds(client, experiment):
    found = client.get_experiment_by_name(f"{experiment}-folds")
    finished = "attributes.status = 'FINISHED'"
    return len(client.search_runs([found.experiment_id], finished)) if found else 0


def test_a_study_goes_to_the_server_and_comes_back(server, project, capfd):
    uri = server.uri.replace("://", "://ann:hunter2@")
    study = MadeUpStudy()
    result = study.run(uri, "whole", register="whole")
    assert_logged_once(client_of(server.uri), study, result, "whole")
    assert read_study(result.run_id[:10], uri).result == result
    for name in result.run_id, "models:/whole@champion":
        with model_folder(name, uri) as folder:
            assert result.run_id in (folder / "MLmodel").read_text(encoding="utf-8")
    assert [each.name for each in project.iterdir()] == [".valflow"]
    assert capfd.readouterr().out == ""
    stored = [path.read_bytes() for path in server.folder.rglob("*") if path.is_file()]
    assert b"hunter2" not in b"".join(stored)


def test_the_server_holds_what_a_database_would(server, project):
    def contents(uri):
        result = MadeUpStudy().run(uri, "same")
        client = client_of(uri)
        runs = [
            *runs_of(client, result.run_id, "fold"),
            *runs_of(client, result.run_id, "candidate"),
        ]
        return {
            run.info.run_name: (run.data.params, run.data.metrics, set(run.data.tags))
            for run in runs
        }

    assert contents(server.uri) == contents(None)


def test_logging_catches_up_when_the_server_is_back(server, project, capsys):
    study, client = MadeUpStudy(folds=40), client_of(server.uri)
    with Tracker(server.uri, "outage") as tracker:
        log = tracker.start_study(study.start)
        study.log_folds(log, range(30))
        wait_until(lambda: count_folds(client, "outage") >= 3)
        server.stop()
        study.log_folds(log, range(30, 40))
        wait_until(
            lambda: tracker.raise_if_failed() or "Fitting goes on" in capsys.readouterr().err
        )
        server.start()
        result = study.conclude(log, register="outage")
    assert "is back" in capsys.readouterr().err
    assert_logged_once(client, study, result, "outage")


def test_a_server_that_stays_away_is_given_up_on_until_resume(server, project, monkeypatch, capsys):
    monkeypatch.setenv("VALFLOW_STORE_PATIENCE", "1")
    study, client = MadeUpStudy(folds=20), client_of(server.uri)
    given_up = pytest.raises(ValflowError, match=r"(?s)did not come back within 1 s.*--resume")
    with given_up, Tracker(server.uri, "gone") as tracker:
        log = tracker.start_study(study.start)
        study.log_folds(log)
        wait_until(lambda: count_folds(client, "gone") >= 3)
        server.stop()
        study.conclude(log)
    assert "Waiting up to 1 s" in capsys.readouterr().err
    server.start()
    result = study.run(server.uri, "gone", register="gone", resume=True)
    assert_logged_once(client, study, result, "gone")


def test_a_server_that_never_answers_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ValflowError, match=f"Cannot reach .*{uri}.*timed out"):
            MadeUpStudy().run(uri)
