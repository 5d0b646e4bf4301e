import numpy as np
import pytest
from helpers.studies import config, numbers

import valflow

ALPHA = {"alpha": {"from": 1e-2, "to": 1e6, "log": True}}


def run(model, jobs=None, **keys):
    settings = config({"m": model}, refit="none", **keys)
    return valflow.run(settings, {"d": numbers(300)}, jobs=jobs, fresh=True).studies[0]


def searched(method, trials, space=ALPHA, estimator="Ridge", **keys):
    study = run(
        {"estimator": estimator, "search": {"method": method, "trials": trials, "space": space}},
        **keys,
    )
    return [candidate.params for candidate in study.result.candidates]


def test_random_search_is_seeded_and_more_trials_extend_it():
    few = searched("random", 4)
    assert searched("random", 6)[:4] == few != searched("random", 4, seed=1)
    assert all(1e-2 <= each["alpha"] <= 1e6 for each in few)


@pytest.mark.slow
def test_tpe_closes_in_whatever_the_number_of_workers():
    trials = searched("tpe", 24, jobs=1)
    assert trials == searched("tpe", 24, jobs=2)
    alphas = [each["alpha"] for each in trials]
    assert np.median(alphas[-8:]) < 30  # 100 at random


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_small_space_is_not_tried_twice(method):
    space = {"max_depth": {"from": 1, "to": 3}, "splitter": ["best"]}
    trials = searched(method, 10, space, "DecisionTreeRegressor")
    assert sorted(each["max_depth"] for each in trials) == [1, 2, 3]


def test_racing_saves_fits_and_loses_next_to_nothing():
    model = {"estimator": "Ridge", "grid": {"alpha": {**ALPHA["alpha"], "num": 20}}}
    keys = {"validate": {"folds": 10}, "test": "holdout"}
    full, raced = run(model, **keys), run(model, select={"race": True}, **keys)
    best, kept = (each.result.chosen_candidate.val["rmse"].mean for each in (full, raced))
    assert kept == pytest.approx(best, rel=1e-3) and raced.fits.done < 0.75 * full.fits.done
    assert raced.candidates["status"].iloc[-1] == "dropped"


def test_a_steered_search_quotes_nothing_without_test_rows():
    study = run({"estimator": "Ridge", "search": {"method": "tpe", "trials": 9, "space": ALPHA}})
    assert study.estimates["rmse"].value is None and "add a `test` split" in study.verdict


def test_a_race_drops_after_one_fold_but_not_after_one_period():
    model = {"estimator": "Ridge", "grid": {"alpha": {**ALPHA["alpha"], "num": 20}}}
    raced = run(model, select={"race": True})
    in_time = run(model, select={"race": True}, dataset={"time": "row_order"}, validate="rolling")
    assert [min(c.folds_run for c in each.result.candidates) for each in (raced, in_time)] == [1, 3]
