from pathlib import Path

import pytest
from helpers.studies import config, first_fold, means, notes, numbers, prepared, saved
from pytest import approx

import valflow
from valflow.engine.cache import Cache
from valflow.engine.cached_folds import CachedFolds
from valflow.engine.requests import FitRequest


def run(alphas=(1, 10), frame=None, fresh=False, **keys):
    settings = config({"m": {"estimator": "Ridge", "grid": {"alpha": list(alphas)}}}, **keys)
    return valflow.run(settings, {"d": numbers() if frame is None else frame}, fresh=fresh).studies[
        0
    ]


def fits(study):
    return study.fits.done, study.fits.reused


def test_only_what_is_new_is_fitted():
    assert fits(run(metrics=["rmse"])) == (10, 0)
    assert fits(run([1, 5, 10], metrics=["rmse"])) == (5, 10)
    keys = {"metrics": ["mae", "max_error"], "select": {"rule": "one_se"}}
    rescored, refitted = run(**keys), run(fresh=True, **keys)
    assert (fits(rescored), fits(refitted)) == ((0, 10), (10, 0))
    for side in ("train", "val"):
        assert means(rescored, "max_error", side) == means(refitted, "max_error", side)


def test_a_column_that_a_model_does_not_read_changes_nothing():
    run(dataset={"features": ["a"]})
    wider = numbers().assign(b=0.5, region=["n", "s"] * 60)
    assert fits(run(frame=wider, dataset={"features": ["a"], "segments": ["region"]})) == (0, 10)


@pytest.mark.parametrize(
    "change",
    [
        {"frame": numbers().assign(a=lambda t: t["a"].where(t.index != 119, 7.0))},
        {"frame": numbers().assign(y=lambda t: t["y"] + 1)},
        {"seed": 1},
        {"preprocess": "none"},
        {"dataset": {"train_where": {"a": {"max": 1}}}},
    ],
    ids=["one cell", "target", "seed", "preprocess", "train_where"],
)
def test_nothing_stale_is_served(change):
    run()
    assert fits(run(**change)) == (10, 0)


def test_another_library_version_is_not_served(monkeypatch):
    run()
    monkeypatch.setattr("valflow.support.code.installed_version", lambda name: "0.0")
    assert fits(run()) == (10, 0)


def test_a_metric_with_the_same_name_and_another_meaning_is_scored_again():
    def cost(missed):
        frame = numbers().assign(y=lambda t: t["y"] > 0)
        settings = config({"m": "GaussianNB"}, metrics=[{"name": "cost", "costs": {"fn": missed}}])
        return valflow.run(settings, {"d": frame}).studies[0]

    once, thrice = cost(1), cost(3)
    assert fits(thrice) == (0, 5) and means(thrice, "cost") == approx([3 * means(once, "cost")[0]])


def test_a_damaged_entry_is_fitted_again(project):
    before = run()
    for position, (_, _, path) in enumerate(Cache(project).entries()):
        content = path.read_bytes()
        path.write_bytes(content[:50] if position % 2 else content[:-30] + b"?" + content[-29:])
    after = run()
    assert fits(after) == (10, 0) and means(after, "rmse") == means(before, "rmse")


@pytest.mark.slow
def test_own_code_is_reused_only_on_resume_and_only_unchanged():
    name = saved(numbers(), config({"w": "probes.Witness"}, refit="none"))
    valflow.run(name)
    assert fits(valflow.run(name).studies[0]) == (5, 0)
    assert fits(valflow.run(name, resume=True).studies[0]) == (0, 5) and len(notes()) == 10
    source = Path("probes.py")
    source.write_text(source.read_text().replace("+ self.offset", "+ self.offset + 100"))
    (changed,) = valflow.run(name, resume=True).studies
    assert fits(changed) == (5, 0) and means(changed, "rmse")[0] > 90


def test_the_cache_is_cut_back_to_its_size(project):
    run(range(1, 9), execution={"cache_gb": 2e-5})
    assert 0 < sum(size for _, size, _ in Cache(project).entries()) <= 20_000


def test_a_cache_that_cannot_be_written_is_a_clear_error(project):
    (project / ".valflow").write_text("in the way")
    with pytest.raises(valflow.ValflowError, match=r"Cannot write to .*--resume"):
        run()


def test_a_large_sweep_keeps_its_scores_and_not_its_training_predictions(monkeypatch):
    monkeypatch.setattr("valflow.engine.runner._MOST_KEPT_BYTES", 0)
    model = {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [1, 5]}}
    frame, cache = numbers(), Cache(Path.cwd())
    study, wider = (
        prepared(frame, {"m": model}, metrics=each) for each in (["mae"], ["mae", "r2"])
    )
    first, _ = study.search_space.known
    fitted, _ = first_fold(study, [each.spec for each in study.search_space.known])
    assert fitted.train_predictions is None and fitted.result.train == {"mae": 0}

    def request(plan):
        return FitRequest(plan.workload, first, plan.splits.validation[0])

    CachedFolds(cache, study.workload, "released", {}).write(request(study), fitted)
    same, other = (
        CachedFolds(cache, p.workload, "released", {}).read(request(p)) for p in (study, wider)
    )
    assert same.result.held_out == fitted.result.held_out and other is None
