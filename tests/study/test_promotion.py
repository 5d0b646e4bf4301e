"""Whether a study's model takes the alias."""

import numpy as np
from helpers.studies import config, mixed, numbers
from helpers.tracking import client_of
from pytest import approx

import valflow

HASH = {"strategy": "hash", "size": 0.3}


def challenge(frame, estimator="Ridge", promote="not_worse", test=HASH, resume=False, **dataset):
    tracking = {"register": "m", "alias": "champion", "promote": promote}
    settings = config({"m": {"estimator": estimator}}, test, dataset=dataset, tracking=tracking)
    return valflow.run(settings, {"d": frame}, jobs=1, progress=False, resume=resume).studies[0]


def champion():
    return int(client_of().get_model_version_by_alias("m", "champion").version)


def test_each_rule_moves_the_alias_on_its_own_evidence():
    rows = numbers(400)
    assert challenge(rows[:300]).promotion.from_version is None
    worse = challenge(rows, features=["b"])
    assert (worse.promotion.moved, worse.promotion.method, champion()) == (False, "paired", 1)
    assert worse.promotion.low > 0 and worse.registered == "models:/m/2"
    assert client_of().get_model_version("m", "2").tags["promotion"] == worse.promotion.sentence
    assert not challenge(rows, "LinearRegression", "better").promotion.moved
    assert challenge(rows, "LinearRegression").promotion.moved and champion() == 4
    assert challenge(rows, promote="always", features=["b"]).promotion.moved
    for is_resumed in (False, True):
        assert challenge(rows, promote="better", resume=is_resumed).promotion.moved
        assert champion() == 6


def test_a_holder_is_not_judged_on_rows_that_it_learned_by_heart():
    rows = numbers(300)
    holder = challenge(rows, "DecisionTreeRegressor", test="holdout")
    assert np.allclose(holder.model.predict(rows), rows["y"])
    new = challenge(rows.sample(frac=1, random_state=1), promote="better", test="none")
    errors = [
        np.sqrt(np.mean((each.predictions["actual"] - each.predictions["prediction"]) ** 2))
        for each in (new, holder)
    ]
    assert (new.promotion.moved, new.promotion.rows) == (True, 300)
    assert new.promotion.difference == approx(errors[0] - errors[1])


def test_without_the_holders_columns_the_estimates_decide():
    holder, new = challenge(numbers(300)), challenge(numbers(300).drop(columns="a"))
    assert (new.promotion.method, new.promotion.moved) == ("estimates", False)
    assert new.promotion.difference == new.estimates["rmse"].value - holder.estimates["rmse"].value


def test_a_faulty_export_does_not_cost_the_holder_its_alias():
    rows = mixed(600)
    challenge(rows, "LogisticRegression")
    respelled = challenge(rows.assign(y=rows["y"].str.upper()), "DummyClassifier").promotion
    assert (respelled.method, respelled.moved) == ("paired", False)
    later = mixed(600, seed=1)
    later["income [k]"] *= -1000
    lamed = challenge(later, "LogisticRegression", features=["home"]).promotion
    assert (lamed.method, lamed.moved) == ("estimates", False) and "income [k]" in lamed.note
    few = challenge(mixed(30, seed=2), "DummyClassifier", test="holdout").promotion
    assert few.doubt in few.sentence and champion() == 1


def test_the_luck_of_choosing_counts_on_both_sides():
    tracking = {"register": "m", "alias": "champion"}
    rows = numbers(100).assign(y=np.random.default_rng(1).normal(size=100))
    for alphas in [1, 30, 1000], [1, 30, 1000], [1, 3, 10, 30, 1000]:
        settings = config(
            {"m": {"estimator": "Ridge", "grid": {"alpha": alphas}}}, tracking=tracking
        )
        study = valflow.run(settings, {"d": rows}, jobs=1, progress=False).studies[0]
        assert study.estimates["rmse"].correction > 0
        assert study.promotion.moved and not study.promotion.difference
