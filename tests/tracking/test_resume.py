import pytest
from tracking_support import PACKAGE, MadeUpStudy, assert_logged_once, client_of, runs_of

from valflow.errors import ValflowError
from valflow.tracking.tracker import Tracker


def stop_after(study, steps, result=None):
    result = result or study.result()
    with pytest.raises(ValflowError, match="the end"), Tracker(None, "cars") as tracker:
        log = tracker.start_study(study.start)
        actions = [
            lambda: study.log_folds(log, [0]),
            lambda: study.log_folds(log, [1, 2]),
            lambda: log.summarise(result, study.candidates),
            lambda: log.model(PACKAGE),
            lambda: log.register("mpg", None),
            lambda: log.finish(result),
        ]
        for action in actions[:steps]:
            action()
        raise ValflowError("the end")
    return result


@pytest.mark.parametrize("steps", range(7))
def test_resuming_after_any_step_logs_everything_once(project, steps):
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
    first.chosen = first.candidates[1].name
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
        running = study.result()
        log.summarise(running, study.candidates)
        study.run()
        assert client_of().get_run(running.run_id).info.status == "RUNNING"
