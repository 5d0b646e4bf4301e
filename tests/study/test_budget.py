"""`execution.budget`. The estimators sleep, so only what was fitted is asserted, never how soon."""

import pytest
from helpers.studies import PROBES, config, numbers
from rich.console import Console

import valflow
from valflow.config.config import load_config
from valflow.errors import InputError
from valflow.report.sentences import mishaps
from valflow.report.terminal.summary import print_run


@pytest.fixture(autouse=True)
def probes(project):
    (project / "probes.py").write_text(PROBES)


def sleeping(*seconds):
    return {"estimator": "probes.Witness", "grid": {"seconds": list(seconds)}}


def run(models, budget, **keys):
    settings = config(models, execution={"budget": budget}, **keys)
    return valflow.run(settings, {"d": numbers(120)}, progress=False).studies[0]


def complete(study):
    return [each.name for each in study.result.candidates if each.status == "ok"]


def test_every_model_gets_a_candidate_however_small_the_budget():
    study = run(
        {"a": sleeping(0, 0.1, 0.2), "b": {"estimator": "Ridge", "grid": {"alpha": [1, 2]}}},
        1e-6,
        test="holdout",
    )
    assert complete(study) == ["a seconds=0", "b alpha=1"] and study.chosen == "b alpha=1"
    assert study.test and study.model.predict(numbers(3)).shape == (3,)
    skipped = study.result.candidates[1]
    assert (skipped.status, skipped.folds_run) == ("skipped", 0)
    assert mishaps(study.result) == "3 skipped when the budget ran out."


def test_a_fit_that_outlasts_the_budget_is_stopped():
    study = run({"a": sleeping(0, 3600)}, "2s", refit="none")
    assert [each.status for each in study.result.candidates] == ["ok", "skipped"]


def test_a_rerun_goes_on_from_the_cache():
    models = {"b": {"estimator": "Ridge", "grid": {"alpha": [1, 2, 3]}}}
    first, second = (run(models, each, refit="none").fits for each in (1e-6, "1h"))
    assert (second.reused, second.done) == (first.done, 2 * first.done)


def test_an_ample_budget_changes_nothing():
    models = {
        "a": {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [1, 3, 9], "p": [1, 2]}},
        "b": {
            "estimator": "Ridge",
            "search": {"method": "tpe", "trials": 10, "space": {"alpha": {"from": 0.1, "to": 9.0}}},
        },
    }
    ours, theirs = (
        run(models, each, test={"strategy": "kfold", "folds": 2}) for each in ("1h", None)
    )
    assert ours.estimates == theirs.estimates and complete(ours) == complete(theirs)


def test_each_test_split_chooses_among_the_same_candidates():
    ridge = {"estimator": "Ridge", "grid": {"alpha": [1e6, 1e-3]}}
    study = run({"b": ridge}, 1e-6, test={"strategy": "kfold", "folds": 3})
    assert set(study.test_choices) == {study.chosen} == {"b alpha=1e+06"}


@pytest.mark.parametrize(
    ("written", "seconds"),
    [(90, 90), ("90", 90), ("10m", 600), ("1h 30 Min", 5400), ("1.5 hours", 5400)],
)
def test_durations(written, seconds):
    loaded = load_config(config({"m": "Ridge"}, execution={"budget": written}))
    assert loaded.settings.execution.budget == seconds


@pytest.mark.parametrize("written", ["soon", "10ms", "-5m", "3 months", 0])
def test_what_is_no_duration(written):
    with pytest.raises(InputError, match="budget"):
        load_config(config({"m": "Ridge"}, execution={"budget": written}))


def test_a_first_candidate_that_raises_gives_way_to_the_next():
    model = {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [5000, 3, 4]}}
    statuses = [each.status for each in run({"m": model}, 1e-6, refit="none").result.candidates]
    assert statuses == ["failed", "ok", "skipped"]


def test_the_terminal_counts_the_trials_that_were_never_drawn():
    search = {"method": "tpe", "trials": 30, "space": {"alpha": {"from": 0.1, "to": 9.0}}}
    settings = config({"m": {"estimator": "Ridge", "search": search}}, execution={"budget": 1e-6})
    console = Console(record=True, width=200)
    print_run(valflow.run(settings, {"d": numbers()}).result, console)
    assert "29 skipped when the budget ran out" in console.export_text()


def test_resuming_never_rewrites_a_study_that_has_chosen():
    models = {"b": {"estimator": "Ridge", "grid": {"alpha": [1e6, 1]}}}
    first, second = (
        valflow.run(
            config(models, execution={"budget": each}), {"d": numbers()}, resume=True
        ).studies[0]
        for each in (1e-6, None)
    )
    assert first.chosen != second.chosen and first.run_id != second.run_id
