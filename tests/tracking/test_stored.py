import pytest
from helpers.tracking import MadeUpStudy, client_of

from valflow.errors import InputError, ValflowError
from valflow.results.study import StudyResult
from valflow.tracking.store.stored import model_folder, read_study
from valflow.tracking.tracker import Tracker


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Two finished studies, then one that is not."""
    uri = f"sqlite:///{tmp_path_factory.mktemp('stored') / 'mlflow.db'}"
    first, second = (MadeUpStudy().run(uri, name, register="mpg") for name in ("cars", "vans"))
    study = MadeUpStudy()
    with Tracker(uri, "cars") as tracker:
        log = tracker.start_study(study.start)
        unfinished = StudyResult.of(study.result(), log.run_ids(study.candidates))
        log.summarise(unfinished)
    return uri, first, second, unfinished


def test_a_study_is_found_by_its_id_the_start_of_it_or_as_the_latest(studies):
    uri, first, second, _ = studies
    assert read_study(first.run_id, uri).result == first
    assert read_study(first.run_id[:8], uri).artifact("config.yaml") == b"seed: 0\n"
    latest = read_study("latest", uri)
    assert (latest.result, latest.experiment) == (second, "vans")


def test_a_model_is_found_by_any_of_its_names(studies):
    uri, first, second, _ = studies
    names = [
        *((name, first) for name in (first.model_uri, first.run_id[:8], "models:/mpg/1")),
        *((name, second) for name in ("latest", "models:/mpg@champion")),
    ]
    names += [("models:/mpg/latest", second)]
    for name, study in names:
        with model_folder(name, uri) as folder:
            assert study.run_id in (folder / "MLmodel").read_text(encoding="utf-8"), name
            with model_folder(str(folder), None) as same:
                assert same == folder


def test_what_is_not_there_is_explained(studies):
    uri, first, _, unfinished = studies
    for name, message in [
        (unfinished.run_id, "has not finished: it is FAILED"),
        (first.candidates[0].run_id, "not of a candidate"),
        ("' OR 1", "names no study"),
        ("models:/mpg@nobody", "Cannot find the model"),
        ("models:/m-" + "0" * 32, "Cannot find the model"),
        (f"runs:/{first.run_id}/other", "Cannot find the model"),
    ]:
        with pytest.raises(InputError, match=message), model_folder(name, uri):
            pass


def test_reading_creates_no_store(project):
    with pytest.raises(InputError, match="There is no MLflow store"), model_folder("latest", None):
        pass
    assert not list(project.iterdir())


def test_a_study_in_a_later_format_is_refused(project):
    run_id = MadeUpStudy().run().run_id
    client_of().set_tag(run_id, "valflow.format", "2")
    with pytest.raises(ValflowError, match="newer valflow"):
        read_study("latest", None)
