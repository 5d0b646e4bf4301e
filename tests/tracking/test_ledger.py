from tracking_support import MadeUpStudy, client_of

from valflow.tracking.tracker import Tracker


def look(*pipelines, data="data", rows="rows", experiment="cars"):
    """The study never finishes, as if scoring had crashed."""
    with Tracker(None, experiment) as tracker:
        return tracker.start_study(MadeUpStudy().start).looks(data, rows, list(pipelines))


def test_a_look_is_a_distinct_pipeline_on_the_same_rows_of_the_same_data(project):
    assert look("a") == 1
    assert look("a") == 1
    assert look("b", "c", "a", experiment="other") == 3
    assert look("d", rows="it's other rows") == 1
    assert look("d", data="other") == 1


def test_deleting_runs_or_experiments_forgets_nothing(project):
    look("a")
    look("b", experiment="other")
    client = client_of()
    (run,) = client.search_runs([client.get_experiment_by_name("cars").experiment_id])
    client.delete_run(run.info.run_id)
    client.delete_experiment(client.get_experiment_by_name("other").experiment_id)
    assert look("c") == 3


def test_one_study_can_look_more_often_than_a_tag_can_hold(project):
    with Tracker(None, "cars") as tracker:
        log = tracker.start_study(MadeUpStudy().start)
        assert log.looks("data", "rows", [str(n) for n in range(1000)]) == 1000
        assert log.looks("data", "rows", ["5", "new"]) == 1001
