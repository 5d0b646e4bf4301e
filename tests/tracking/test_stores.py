import errno
import shutil
import socket
import sqlite3
from contextlib import closing

import pytest
from helpers.tracking import MadeUpStudy, assert_logged_once, client_of, new_store, runs_of
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from valflow.errors import InputError, ValflowError
from valflow.tracking.store.failures import explain, is_outage
from valflow.tracking.store.location import resolve_uri
from valflow.tracking.store.stored import model_folder, read_study
from valflow.tracking.tracker import Tracker


def contents(file):
    with closing(sqlite3.connect(file)) as database:
        schema = database.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
        tables = [name for kind, name, _ in schema if kind == "table"]
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in tables}
    rows["experiments"] = [row[:2] for row in rows["experiments"]]
    # Alembic lists a table's constraints in no fixed order.
    lines = {
        name: sorted(each.strip(", \t") for each in (sql or "").splitlines())
        for _, name, sql in schema
    }
    return lines, rows


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_store_is_what_mlflow_would_have_made(project):
    MlflowClient(f"sqlite:///{project / 'theirs.db'}")
    new_store(project)
    assert contents(project / "mlflow.db") == contents(project / "theirs.db")


def test_the_store_is_the_given_one_else_the_environments_else_in_the_folder(project, monkeypatch):
    assert resolve_uri(None) == f"sqlite:///{project.as_posix()}/mlflow.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team/runs.db")
    assert resolve_uri("http://127.0.0.1:5000") == "http://127.0.0.1:5000"
    MadeUpStudy().run()
    assert {path.name for path in (project / "team").iterdir()} == {"runs.db", "mlruns"}


@pytest.mark.parametrize("uri", ["sqlite://mlflow.db", "sqlite:///:memory:", "sqlite:///"])
def test_a_sqlite_uri_must_name_a_file(uri):
    with pytest.raises(InputError, match="names no SQLite file"):
        resolve_uri(uri)


def test_an_unknown_kind_of_store_is_refused_before_fitting(project):
    refused = pytest.raises(ValflowError, match="unsupported URI 'htp://")
    with Tracker("htp://127.0.0.1:5000", "cars") as tracker, refused:
        tracker.ensure_reachable()


def test_leaving_before_a_study_starts_leaves_nothing(project, tmp_path_factory):
    with pytest.raises(InputError), Tracker(None, "cars"):
        raise InputError("a mistake")
    MadeUpStudy().run(f"sqlite:///{tmp_path_factory.mktemp('next') / 'mlflow.db'}")
    assert [each.name for each in project.iterdir()] == [".valflow"]


def test_a_store_deleted_between_two_studies_is_made_again(project):
    MadeUpStudy().run(register="mpg")
    (project / "mlflow.db").unlink()
    result = MadeUpStudy().run(register="mpg")
    assert result.registered == "models:/mpg/1"
    assert len(client_of().search_runs(["1"], "tags.`valflow.kind` = 'study'")) == 1


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_uses_its_own_files(tmp_path, monkeypatch, relocate):
    old, new = tmp_path / "old 100%41 #é", tmp_path / "new?"
    old.mkdir()
    monkeypatch.chdir(old)
    result = MadeUpStudy().run(register="mpg")
    relocate(old, new)
    left_behind = files_in(old)
    monkeypatch.chdir(new)
    for name in result.model_uri, "models:/mpg@champion":
        with model_folder(name, None) as folder:
            assert result.run_id in (folder / "MLmodel").read_text(encoding="utf-8")
    assert (
        client_of()
        .get_logged_model(result.model_uri[8:])
        .artifact_location.startswith(new.as_uri())
    )
    assert read_study("latest", None).artifact("folds.csv") == b"fold\n0\n"
    assert MadeUpStudy().run(resume=True).run_id == result.run_id
    MadeUpStudy().run()
    assert files_in(old) == left_behind and old.exists() == (relocate is shutil.copytree)
    with closing(sqlite3.connect("mlflow.db")) as database:
        assert "old%20100" not in "".join(database.iterdump())


def test_a_database_copied_without_its_files_still_reads_them_and_writes_none(tmp_path):
    old, new = (f"sqlite:///{tmp_path / name / 'mlflow.db'}" for name in ("old", "new"))
    result = MadeUpStudy().run(old)
    (tmp_path / "new").mkdir()
    shutil.copy(tmp_path / "old" / "mlflow.db", tmp_path / "new")
    left_behind = files_in(tmp_path / "old")
    assert MadeUpStudy().run(new, resume=True).run_id != result.run_id
    assert read_study(result.run_id, new).result == result
    assert files_in(tmp_path / "old") == left_behind


@pytest.mark.parametrize("name", ["cars", "cars-folds"])
def test_a_deleted_experiment_is_explained(store, name):
    client = client_of()
    client.delete_experiment(number := client.create_experiment(name))
    with pytest.raises(ValflowError, match=f"'{name}' .* deleted.*experiments restore -x {number}"):
        MadeUpStudy().run()
    client.restore_experiment(number)
    assert len(runs_of(client, MadeUpStudy().run().run_id)) == 10


def test_an_experiment_whose_artifacts_a_server_keeps_is_explained(store):
    client_of().create_experiment("cars", "mlflow-artifacts:/1")
    with pytest.raises(ValflowError, match="created through an MLflow server"):
        MadeUpStudy().run()


def test_an_older_database_is_never_migrated(store, project):
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.execute("DROP TABLE logged_model_tags")
    before = files_in(project)
    with pytest.raises(ValflowError, match=r"older MLflow.*mlflow db upgrade"):
        MadeUpStudy().run()
    with pytest.raises(ValflowError, match="older MLflow"):
        read_study("latest", None)
    assert files_in(project) == before


def test_a_file_that_is_no_database_is_left_as_it_is(project):
    (project / "mlflow.db").write_bytes(b"notes" * 100)
    with pytest.raises(ValflowError, match=r"mlflow\.db cannot be used: file is not a database"):
        MadeUpStudy().run()
    assert (project / "mlflow.db").read_bytes() == b"notes" * 100


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_a_store_that_is_down_is_named_without_its_password(project, scheme):
    if scheme != "http":
        pytest.importorskip("psycopg2")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        with (
            Tracker(f"{scheme}://ann:hunter2@{place}", "cars") as tracker,
            pytest.raises(ValflowError) as raised,
        ):
            tracker.ensure_reachable()
    assert f"Cannot reach the tracking store at {scheme}://***@{place}" in str(raised.value)
    assert "hunter2" not in str(raised.value) + tracker.uri
    assert raised.value.exit_code == 1


def test_a_full_disk_is_named_and_not_waited_for():
    with closing(sqlite3.connect(":memory:")) as database, pytest.raises(MlflowException) as raised:
        database.execute("PRAGMA max_page_count = 1")
        try:
            database.execute("CREATE TABLE too_much (x)")
        except sqlite3.OperationalError as error:
            raise MlflowException("failed") from error
    for error in raised.value, OSError(errno.ENOSPC, "No space left on device"):
        assert not is_outage(error)
        assert explain(error).startswith("The disk is full")


def test_a_study_that_fills_the_disk_can_be_resumed(store):
    study = MadeUpStudy()
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.execute("""CREATE TRIGGER no_room BEFORE INSERT ON metrics WHEN new.step = 2
                            BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END""")
        with pytest.raises(ValflowError, match=r"(?s)The disk is full.*--resume"):
            study.run()
        database.execute("DROP TRIGGER no_room")
    assert_logged_once(client_of(), study, study.run(resume=True, register="mpg"), "mpg")


def test_a_patience_that_is_no_number_is_refused(project, monkeypatch):
    monkeypatch.setenv("VALFLOW_STORE_PATIENCE", "soon")
    with pytest.raises(InputError, match=r"VALFLOW_STORE_PATIENCE .* got 'soon'"):
        Tracker(None, "cars")
