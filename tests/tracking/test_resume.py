import itertools
import os
import threading
from unittest import mock

import pytest
import sqlalchemy
from helpers.candidates import changed
from helpers.tracking import PACKAGE, MadeUpStudy, assert_logged_once, client_of, new_store, runs_of

from valflow.errors import ValflowError
from valflow.results.study import StudyResult
from valflow.tracking.internals.bulk_runs import BulkRuns
from valflow.tracking.messages import Message, StoreCommands
from valflow.tracking.tracker import Tracker
from valflow.tracking.writer.dispatcher import Dispatcher


def stop_after(study, steps, result=None):
    result = result or study.result()
    with pytest.raises(ValflowError, match="the end"), Tracker(None, "cars") as tracker:
        log = tracker.start_study(study.start)
        if steps > 2:
            result = StudyResult.of(result, log.run_ids(study.candidates))
        actions = [
            lambda: study.log_folds(log, [0]),
            lambda: study.log_folds(log, [1, 2]),
            lambda: log.summarise(result),
            lambda: log.model(PACKAGE, result),
            lambda: log.register("mpg"),
            lambda: log.finish(result),
        ]
        for action in actions[:steps]:
            action()
        raise ValflowError("the end")
    return result


@pytest.mark.parametrize("steps", [0, 4, 6])
def test_resuming_after_an_error_logs_everything_once(project, steps):
    study = MadeUpStudy()
    stop_after(study, steps)
    result = study.run(resume=True, register="mpg")
    assert_logged_once(client_of(), study, result, "mpg")
    assert "valflow.error" not in client_of().get_run(result.run_id).data.tags


def test_an_error_marks_the_open_runs_and_keeps_the_folds(project):
    stop_after(MadeUpStudy(), 1)
    client = client_of()
    (study,) = client.search_runs(["1"], "tags.`valflow.kind` = 'study'")
    statuses = {
        (run.data.tags["valflow.kind"], run.info.status)
        for run in runs_of(client, study.info.run_id)
    }
    assert statuses == {("study", "FAILED"), ("candidate", "FAILED"), ("fold", "FINISHED")}
    assert study.data.tags["valflow.error"] == "the end"


def test_only_resume_continues_a_study_and_only_the_latest_of_the_same(project):
    first, second = MadeUpStudy().run(), MadeUpStudy().run()
    other = MadeUpStudy(fingerprint="it's another").run(resume=True)
    assert len({first.run_id, second.run_id, other.run_id}) == 3
    assert MadeUpStudy().run(resume=True).run_id == second.run_id


def test_a_second_attempt_that_chooses_otherwise_gets_its_own_model(project):
    study = MadeUpStudy()
    first = study.result()
    first = changed(first, chosen=first.candidates[1].name)
    first.candidates[0].status, first.candidates[0].error = "timeout", "too slow"
    stop_after(study, 5, first)
    result = study.run(resume=True, register="mpg")
    client = client_of()
    champion = client.get_model_version_by_alias("mpg", "champion")
    assert (result.registered, champion.source) == ("models:/mpg/2", result.model_uri)
    model = client.get_logged_model(result.model_uri.removeprefix("models:/"))
    assert model.tags["valflow.candidate"] == result.chosen
    mended = client.get_run(result.candidates[0].run_id)
    assert mended.info.status == "FINISHED" and "valflow.error" not in mended.data.tags


def test_a_study_that_is_still_running_is_left_alone(project):
    study = MadeUpStudy()
    with Tracker(None, "cars") as tracker:
        log = tracker.start_study(study.start)
        running = StudyResult.of(study.result(), log.run_ids(study.candidates))
        log.summarise(running)
        study.run()
        assert client_of().get_run(running.run_id).info.status == "RUNNING"


class Killed(BaseException):
    pass


class WriterInProcess:
    """Runs the writing process's dispatcher right here, where a test can cut it short."""

    def __init__(self, opening, shown_uri, hide):
        self._session = Dispatcher(opening, self, threading.Event())

    def send(self, message):
        _, kind, self._answer = message
        assert kind == "answer", self._answer

    def post(self, study, command, *arguments, is_call=False):
        self._session.handle(Message(study, command.__name__, arguments, is_call))

    def call(self, *message):
        while self._session.has_backlog:
            self._session.write_backlog()
        self.post(*message, is_call=True)
        return self._answer

    def close(self, error):
        for study in self._session._studies.values():  # a death would free their locks
            study.close()
        self.post(None, StoreCommands.release)

    add = post
    check = start_sending = stop_sending = lambda self: None


def run_until_commit(study, uri, last):
    """False if the study was killed just before that commit of a change."""
    commits = itertools.count()

    def before_commit(connection):
        if connection.connection.driver_connection.in_transaction and next(commits) >= last:
            connection.connection.driver_connection.rollback()
            raise Killed

    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", before_commit)
    try:
        study.run(uri, register="mpg")
    except Killed:
        return False
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "commit", before_commit)
    return True


@pytest.mark.slow
@pytest.mark.parametrize("in_bulk", [True, False])
def test_resuming_after_a_kill_between_any_two_commits(project, monkeypatch, in_bulk):
    monkeypatch.setattr("valflow.tracking.tracker.WriterClient", WriterInProcess)
    if not in_bulk:
        monkeypatch.setattr(BulkRuns, "if_possible", lambda store, say: None)
    study = MadeUpStudy(candidates=1, folds=2)
    with mock.patch.dict(os.environ):
        for last in itertools.count():
            uri = new_store(project / str(last))
            if run_until_commit(study, uri, last):
                break
            result = study.run(uri, register="mpg", resume=True)
            assert_logged_once(client_of(uri), study, result, "mpg")
    assert last > 20
