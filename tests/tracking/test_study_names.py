from dataclasses import replace

import yaml
from helpers.candidates import changed
from helpers.tracking import MadeUpStudy, client_of

from valflow.tracking.internals.views import viewed_studies
from valflow.tracking.writer import front_page
from valflow.tracking.writer.study_names import MOST_PARAMS, config_params

RIDGE = {"estimator": "Ridge", "grid": {"alpha": [1, 2]}}


def configured(models=None, digest="d", **dataset):
    study = MadeUpStudy(candidates=1, folds=1)
    config = {
        "datasets": {"cars": dataset | {"target": "mpg"}},
        "models": models or {"ridge": RIDGE},
    }
    study.start = replace(study.start, config_yaml=yaml.safe_dump(config), digest=digest * 64)
    return study


def test_a_study_is_named_after_what_changed(store):
    wider = {"ridge": RIDGE | {"grid": {"alpha": [3]}}}
    studies = [
        configured(exclude=["age"]),
        configured(exclude=["price"]),
        configured(),
        configured(digest="e"),
        configured(wider | {"tree": {"estimator": "Tree"}}),
    ]
    runs = [client_of(store).get_run(each.run(store).run_id) for each in studies]
    assert [each.info.run_name for each in runs] == [
        "cars #1",
        "cars #2: exclude=[price]",
        "cars #3: no exclude",
        "cars #4: new data",
        "cars #5: with tree, ridge alpha=[3]",
    ]
    assert runs[0].data.params["data.exclude"] == "[age]"
    assert runs[0].data.params["models.ridge.grid.alpha"] == "[1, 2]"


def test_very_many_keys_are_logged_by_section():
    params = config_params(configured({f"model {n}": RIDGE for n in range(200)}).start)
    assert len(params) <= MOST_PARAMS and params["models"].startswith("{model 0: {estimator")


def test_a_missed_requirement_shows_in_the_name_and_on_the_model(store):
    study = configured()
    result = changed(study.result(), unmet=["rmse must be at most 1."])
    study.result = lambda: result
    stored, client = study.run(store), client_of(store)
    run = client.get_run(stored.run_id)
    assert run.info.run_name == run.data.tags["mlflow.runName"] == "cars #1 (requirement missed)"
    model = client.get_logged_model(stored.model_uri.removeprefix("models:/"))
    assert "Requirement missed" in model.tags["mlflow.note.content"]


def test_the_model_and_its_version_say_what_they_are(store):
    stored, client = configured().run(store, register="mpg"), client_of(store)
    model = client.get_logged_model(stored.model_uri.removeprefix("models:/"))
    assert (model.name, model.params["alpha"]) == ("cars-1-ridge", "0")
    assert {(m.key, m.value, m.dataset_name) for m in model.metrics} >= {
        ("estimate_rmse", 1.25, "cars")
    }
    assert len(client.get_metric_history(stored.run_id, "estimate_rmse")) == 1
    version = client.get_model_version("mpg", "1")
    assert version.tags["estimate_rmse"] == "1.2500 (1.0000 to 1.5000)"
    assert version.description == model.tags["mlflow.note.content"]
    assert "ridge alpha=0" in version.description and "numeric: weight" in version.description


def test_deleted_and_old_studies_lose_their_views_and_a_users_description_stays(store, monkeypatch):
    client, ids = client_of(store), [configured().run(store).run_id for _ in range(4)]
    main, folds = (client.get_experiment_by_name(n).experiment_id for n in ("cars", "cars-folds"))
    client.delete_run(ids[3])
    client.set_experiment_tag(folds, "mlflow.note.content", "Mine.")
    monkeypatch.setattr(front_page, "MOST_VIEWS", 2)
    front_page.tidy(client, main, folds)
    tags = [client.get_experiment(each).tags for each in (main, folds)]
    assert [viewed_studies(each) for each in tags] == [[ids[2], ids[1]]] * 2
    assert ids[2] in tags[0]["mlflow.note.content"] and tags[1]["mlflow.note.content"] == "Mine."


def test_a_datasets_own_keys_stand_in_for_the_shared_ones():
    start = configured().start
    written = yaml.safe_load(start.config_yaml) | {"split": {"test": "none", "validate": "loo"}}
    written["datasets"]["cars"] |= {"split": {"validate": "kfold"}, "models": {"own": "Lasso"}}
    assert config_params(replace(start, config_yaml=yaml.safe_dump(written))) == {
        "data.target": "mpg",
        "split.test": "none",
        "split.validate": "kfold",
        "models.own": "Lasso",
    }


def test_a_name_passes_over_a_study_that_did_not_finish(store):
    client = client_of(store)
    configured().run(store)
    client.set_terminated(configured(exclude=["age"]).run(store).run_id, "KILLED")
    last = client.get_run(configured(exclude=["age"]).run(store).run_id)
    assert last.info.run_name == "cars #3: exclude=[age]"
    assert last.data.tags["valflow.estimate"] == "rmse 1.2500 (1.0000 to 1.5000)"
