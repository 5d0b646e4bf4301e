from dataclasses import replace

import numpy as np
import pytest
from helpers.candidates import changed
from helpers.reports import make_dataset, printed, run_study
from pytest import approx
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC

from valflow.commands.compare import print_comparison
from valflow.commands.pairing import difference
from valflow.results.digits import Digits


def study(estimator=None, dataset=None, metric="rmse", **options):
    return run_study(
        dataset or make_dataset(), {"m": estimator or LinearRegression()}, [metric], **options
    )


def compared(first, second):
    second.result = changed(second.result, run_id="f" * 32)
    return " ".join(printed(print_comparison, [first, second]).split())


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({}, {}),
        ({}, {"test": "none", "validate": {"strategy": "kfold", "repeats": 2}}),
        ({}, {"test": "none", "validate": "bootstrap"}),
        ({"groups": np.arange(80) // 2, "roles": {"group": "site"}}, {}),
        ({"times": np.arange(80.0), "roles": {"time": "a"}, "weights": np.arange(80) % 3 / 2}, {}),
        ({"outputs": 2}, {}),
    ],
)
def test_two_studies_differ_as_one_does_from_its_baseline(fields, options):
    line, mean = (
        study(each, make_dataset(**fields), **options) for each in (None, DummyRegressor())
    )
    expected = line.result.baseline.versus_chosen
    found = difference(mean, line, "test" if line.result.test else "val")
    assert (found.low, found.high, found.p) == approx((expected.low, expected.high, expected.p))
    assert (
        f"splits, rmse is worse by {Digits.of(line.result, 'rmse')(found.difference)} (difference"
        in compared(line, mean)
    )


def test_classes_and_costs_are_read_back():
    dataset = make_dataset(rows=200, classes=["no", "yes"])
    model, guess = (study(each, dataset, "roc_auc") for each in (SVC(), DummyClassifier()))
    found, expected = difference(guess, model, "test"), model.result.baseline.versus_chosen
    assert (max(found.low, -0.5), found.high) == approx((expected.low, expected.high))
    model.config_text = "metrics: [{name: cost, costs: {fp: 1, fn: 1}}]"
    for each in (model, guess):
        each.result = changed(each.result, metric="cost")
        each.result.baseline.estimates = {}
    wrong = [
        s.predictions.query("level == 'test'").eval("actual != prediction").mean()
        for s in (guess, model)
    ]
    assert difference(guess, model, "test").difference == approx(wrong[0] - wrong[1])


def test_groups_that_were_not_stored_leave_only_the_folds_to_compare():
    dataset = make_dataset(groups=np.arange(80) // 2, roles={"group": "site"})
    line, mean = (study(each, dataset) for each in (None, DummyRegressor()))
    for each in (line, mean):
        del each.predictions["unit"]
    gaps = np.subtract(*(s.result.chosen_candidate.val["rmse"].folds for s in (mean, line)))
    reach = stats.t.ppf(0.975, 4) * gaps.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert difference(mean, line, "val").low == approx(gaps.mean() - reach)
    assert difference(mean, line, "test").low is None


def test_other_features_for_the_same_rows_are_still_paired():
    fewer = replace(make_dataset(), features=["b"], digest="e" * 32)
    text = compared(study(dataset=fewer), study())
    assert "data digest eeeeeeeeeeee 000000000000" in text and "splits, rmse is better" in text


def test_leave_one_out_compares_the_pooled_scores():
    line, mean = (study(each, test="none", validate="loo") for each in (None, DummyRegressor()))
    gap = mean.result.estimates["rmse"].value - line.result.estimates["rmse"].value
    assert f"rmse is worse by {gap:.4f}" in compared(line, mean)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": 1}, "Not paired in validation: their splits differ."),
        ({"test": "none"}, "Not paired in test: their splits differ."),
        ({"dataset": make_dataset(seed=1)}, "Not paired in validation: their data differ."),
        ({"metric": "mae"}, "only one of them has rmse"),
    ],
)
def test_it_says_why_studies_are_not_paired(options, reason):
    text = compared(study(), study(**options))
    assert reason in text and "On the same" not in text


def test_only_what_differs_is_listed():
    first = replace(study(), config_text="seed: 0\nmodels: {m: {grid: {alpha: [1, 2]}}}")
    second = replace(study(), config_text="seed: 0\nmodels: {m: {grid: {alpha: [3]}}}\nrefit: none")
    for each, version in ((first, "2.0"), (second, "2.1")):
        each.result = changed(each.result, versions={"numpy": version})
    text = compared(first, second)
    for row in ("models.m.grid.alpha [1, 2] [3]", "refit - none", "numpy version 2.0 2.1"):
        assert row in text
    assert "seed" not in text and "digest" not in text
    assert "configs, data and versions are the same" in compared(study(), study())


def test_values_too_wide_for_a_table_stand_under_their_key():
    first, second = (replace(study(), config_text=f"path: {letter * 50}") for letter in "ab")
    assert f"path 01234567 {'a' * 50} ffffffff {'b' * 50}" in compared(first, second)


def test_a_name_that_two_studies_define_differently_is_not_paired():
    other = replace(
        study(), config_text="metrics: [{name: rmse, import: mine.rmse, direction: min}]"
    )
    assert "Not paired: they define rmse differently." in compared(study(), other)
