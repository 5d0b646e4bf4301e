from dataclasses import replace

import numpy as np
import pytest
from helpers.candidates import changed
from helpers.reports import make_dataset, printed, run_study
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from valflow.commands.compare import print_comparison


def study(estimator=None, dataset=None, metric="rmse", **options):
    return run_study(
        dataset or make_dataset(), {"m": estimator or LinearRegression()}, [metric], **options
    )


def compared(first, second):
    second.result = changed(second.result, run_id="f" * 32)
    return " ".join(printed(print_comparison, [first, second]).split())


def test_the_same_splits_are_paired():
    line, mean = study(), study(DummyRegressor())
    ours, theirs = (np.array(s.result.chosen_candidate.val["rmse"].folds) for s in (mean, line))
    gap = (ours - theirs).mean()
    reach = stats.t.ppf(0.975, 4) * (ours - theirs).std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    text = compared(line, mean)
    assert f"validation splits, rmse is worse by {gap:.4f} (difference {gap - reach:.4f} to" in text
    assert "On the same test splits, rmse is worse" in text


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
    first = replace(study(), config="seed: 0\nmodels: {m: {grid: {alpha: [1, 2]}}}")
    second = replace(study(), config="seed: 0\nmodels: {m: {grid: {alpha: [3]}}}\nrefit: none")
    for each, version in ((first, "2.0"), (second, "2.1")):
        each.result = changed(each.result, versions={"numpy": version})
    text = compared(first, second)
    for row in ("models.m.grid.alpha [1, 2] [3]", "refit - none", "numpy version 2.0 2.1"):
        assert row in text
    assert "seed" not in text and "digest" not in text
    assert "configs, data and versions are the same" in compared(study(), study())


def test_values_too_wide_for_a_table_stand_under_their_key():
    first, second = (replace(study(), config=f"path: {letter * 50}") for letter in "ab")
    assert f"path 01234567 {'a' * 50} ffffffff {'b' * 50}" in compared(first, second)
