"""The bulk path against the client's."""

import sqlite3
import threading
from contextlib import closing

import pytest
from helpers.tracking import MadeUpStudy, client_of, runs_of

from valflow.tracking.internals.bulk_runs import BulkRuns
from valflow.tracking.internals.relocate import relocate
from valflow.tracking.store.store import Store
from valflow.tracking.writer.run_record import RunRecord
from valflow.tracking.writer.runs import ClientRuns, Runs


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database(request, store):
    uri = store if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    return Store(uri)


def write_examples(writer, experiment_id):
    times = {"start": 1000, "time": 2000}
    fold = RunRecord(
        "fold",
        experiment_id,
        "é's 100% fold",
        "FINISHED",
        {"alpha": "0.1", "empty": "", "a>b": "x" * 7000},
        {"mlflow.user": "ann", "note": "two\nlines"},
        {"val_rmse": 0.1 + 0.2, "tiny": 5e-324, "huge": 1.7e308, "gone": None, "count": 3},
        **times,
    )
    candidate = RunRecord("candidate", experiment_id, "ridge", "RUNNING", tags={"a": "1"}, **times)
    assert writer.write([candidate, fold]) is not False
    for _ in range(2):
        summary = RunRecord(
            "candidate",
            experiment_id,
            status="FAILED",
            tags={"a": "2"},
            metrics={"mean": 1.5},
            series={"by_fold": dict(enumerate([3.0, None, 1.0, None]))},
            run_id=candidate.run_id,
            **times,
        )
        writer.write([summary])
    return [fold.run_id, candidate.run_id]


def read_back(client, run_id):
    run = client.get_run(run_id)
    info = {key: str(value).replace(run_id, "ID") for key, value in run.info}
    history = {
        key: sorted(
            (each.step, each.value, each.timestamp)
            for each in client.get_metric_history(run_id, key)
        )
        for key in run.data.metrics
    }
    return info, run.data.to_dictionary(), history


def test_both_paths_read_back_the_same(database):
    client, experiment_id = database.client, database.experiment("both").experiment_id
    in_bulk = write_examples(BulkRuns.if_possible(database, print), experiment_id)
    one_by_one = write_examples(ClientRuns(client, 1, threading.Event()), experiment_id)
    for ours, theirs in zip(in_bulk, one_by_one, strict=True):
        assert read_back(client, ours) == read_back(client, theirs)
    assert len(client.search_runs([experiment_id], "metrics.by_fold = 1")) == 2
    client.log_text(in_bulk[0], "hello", "later.txt")
    client.log_metric(in_bulk[0], "val_rmse", 9, step=1)
    client.delete_run(in_bulk[0])
    assert client.get_run(in_bulk[0]).data.metrics["val_rmse"] == 9


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE params ADD COLUMN origin TEXT",
        # Stands for a store in which the same columns have come to mean something else.
        """CREATE TRIGGER meaning AFTER INSERT ON latest_metrics
           WHEN new.run_uuid LIKE '____000%'
           BEGIN DELETE FROM latest_metrics WHERE run_uuid = new.run_uuid; END""",
    ],
    ids=["shape", "meaning"],
)
def test_tables_that_have_changed_are_written_through_the_client(store, project, change, capsys):
    with closing(sqlite3.connect(project / "mlflow.db")) as database:
        database.execute(change)
    result = MadeUpStudy(candidates=1).run()
    folds = runs_of(client_of(), result.run_id, "fold")
    assert sorted(run.data.metrics["val_rmse"] for run in folds) == [1, 1.125, 1.25]
    assert capsys.readouterr().err.count("logged one by one") == 1


@pytest.mark.parametrize("step", ["create_run", "log_batch", "set_terminated"])
def test_a_request_whose_answer_was_lost_is_not_carried_out_twice(store, monkeypatch, step):
    monkeypatch.setattr(BulkRuns, "if_possible", lambda store, say: None)
    database = Store(store)
    client, real = database.client, getattr(database.client, step)

    def lose_the_answer(*arguments, **options):
        real(*arguments, **options)
        monkeypatch.setattr(client, step, real)
        raise ConnectionError

    def record():
        return RunRecord("a", "0", "a", "FINISHED", {"p": "1"}, metrics={"m": 1.0}, start=5)

    monkeypatch.setattr(client, step, lose_the_answer)
    runs = Runs(database, "token", ["0"], threading.Event())
    with pytest.raises(ConnectionError):
        runs.write([record()])
    runs.write([record()])
    (run,) = client.search_runs(["0"])
    assert (run.info.status, run.data.params) == ("FINISHED", {"p": "1"})
    assert len(client.get_metric_history(run.info.run_id, "m")) == 1


def test_a_store_of_another_shape_is_not_relocated_and_that_is_said(store, project, capsys):
    with closing(sqlite3.connect(project / "mlflow.db")) as database:
        database.execute("ALTER TABLE logged_models RENAME artifact_location TO place")
    before = (project / "mlflow.db").read_bytes()
    relocate(project / "mlflow.db")
    assert "will not find its files" in capsys.readouterr().err
    assert (project / "mlflow.db").read_bytes() == before
