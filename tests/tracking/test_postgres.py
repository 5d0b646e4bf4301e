from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy
from helpers.tracking import LOOK, MadeUpStudy, assert_logged_once, client_of, runs_of, wait_until

from valflow.errors import InputError
from valflow.tracking.store.stored import model_folder
from valflow.tracking.tracker import Tracker

pytestmark = pytest.mark.postgres


def test_studies_start_at_once_on_an_empty_database(postgres, project):
    uri = postgres.new_database()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: MadeUpStudy().run(uri, register="mpg"), range(3)))
    assert sorted(each.registered for each in results) == [f"models:/mpg/{n}" for n in (1, 2, 3)]
    assert [len(runs_of(client_of(uri), each.run_id)) for each in results] == [10] * 3
    with model_folder("latest", uri) as folder:
        assert (folder / "MLmodel").is_file()


def test_logging_catches_up_when_the_database_is_back(postgres, project, capsys):
    uri, study = postgres.new_database(), MadeUpStudy(folds=10)
    with Tracker(uri, "cars") as tracker:
        log = tracker.start_study(study.start)
        study.log_folds(log, range(5))
        log.looks(LOOK)
        postgres.stop()
        study.log_folds(log, range(5, 10))
        wait_until(
            lambda: tracker.raise_if_failed() or "Fitting goes on" in capsys.readouterr().err
        )
        postgres.start()
        result = study.conclude(log, register="mpg")
    assert_logged_once(client_of(uri), study, result, "mpg")
    assert_logged_once(client_of(uri), study, study.run(uri, register="mpg", resume=True), "mpg")


def test_a_mistake_before_any_study_creates_no_table(postgres, project):
    uri = postgres.new_database()
    with pytest.raises(InputError), Tracker(uri, "cars") as tracker:
        tracker.ensure_reachable()
        raise InputError("a mistake")
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    assert sqlalchemy.inspect(engine).get_table_names() == []
