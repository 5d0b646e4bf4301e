import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers.candidates import made_up_candidate
from helpers.scoring import (
    concluded,
    contest_of,
    dataset_of,
    from_proba,
    holdout,
    kfold,
    metrics_of,
    noisy_classifier,
)
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import precision_recall_fscore_support

from valflow.config.scoring import Requirement
from valflow.errors import ValflowError
from valflow.results.folds import Learned

ZEROS = dataset_of(np.zeros(100))
MAE = metrics_of(ZEROS, "mae")
ERRORS = np.random.default_rng(0).random(100)


@pytest.mark.parametrize(
    ("splits", "listed"),
    [
        (kfold(100, 5), ["accuracy", "f1"]),
        (kfold(100, 4, repeats=2), ["roc_auc"]),
        (holdout(100, 60), ["f1", "balanced_accuracy"]),
    ],
)
def test_the_best_of_many_guessers_is_estimated_at_chance(splits, listed):
    dataset = dataset_of(np.arange(100) % 2, ["a", "b"])
    metrics, rng, found = metrics_of(dataset, *listed), np.random.default_rng(0), []
    for _ in range(12):
        guessers = {str(each): noisy_classifier(dataset.y, rng, skill=0) for each in range(30)}
        result = concluded(dataset, contest_of(dataset, splits, metrics, guessers), metrics)
        best = result.chosen_candidate.val[listed[0]].mean
        found.append([best, *(each.value for each in result.estimates.values())])
    best, *estimated = np.mean(found, axis=0)
    assert best > 0.58 and estimated == approx([0.5] * len(listed), abs=0.03)
    assert "luck of choosing among 30 candidates" in result.verdict


def test_a_tie_within_a_resample_is_not_broken_by_the_rows_left_out():
    dataset = dataset_of(np.arange(20) % 2, ["a", "b"])
    metrics, one_slip = metrics_of(dataset, "accuracy"), np.append(dataset.y[:-1], 0)
    cv_results = contest_of(dataset, kfold(20, 4), metrics, {"slip": one_slip, "right": dataset.y})
    # Whenever its one slip is out of the bag the first listed ties, wins, and is scored on it.
    assert concluded(dataset, cv_results, metrics).estimates["accuracy"].value == approx(
        0.95, abs=0.01
    )


def test_an_imported_metric_is_corrected_like_its_built_in_twin():
    rng = np.random.default_rng(0)
    twin = {"name": "twin", "import": lambda y, f: abs(y - f).mean(), "direction": "min"}
    metrics, answers = metrics_of(ZEROS, "mae", twin), {str(n): rng.random(100) for n in range(30)}
    result = concluded(ZEROS, contest_of(ZEROS, kfold(100, 5), metrics, answers), metrics)
    assert result.estimates["twin"].value == approx(result.estimates["mae"].value, abs=0.02)
    assert result.estimates["twin"].value > result.chosen_candidate.val["twin"].mean + 0.03


def test_a_clear_winner_needs_no_correction_unless_the_rule_passes_it_over():
    cv_results = contest_of(ZEROS, kfold(100, 5), MAE, {"simple": ERRORS + 0.1, "best": ERRORS})
    assert concluded(ZEROS, cv_results, MAE).estimates["mae"].value == approx(ERRORS.mean())
    lenient = concluded(ZEROS, cv_results, MAE, {"rule": "within", "tolerance": 0.5})
    assert lenient.estimates["mae"].value == approx(ERRORS.mean() + 0.1)


def test_a_rival_that_explodes_on_one_row_does_not_swamp_the_estimate():
    metrics, exploding = metrics_of(ZEROS, "mse"), np.append(0.9 * ERRORS[:-1], 1e9)
    cv_results = contest_of(ZEROS, kfold(100, 5), metrics, {"steady": ERRORS, "wild": exploding})
    assert concluded(ZEROS, cv_results, metrics).estimates["mse"].value == approx(
        np.mean(ERRORS**2)
    )


def test_the_test_rows_give_the_estimate_and_judge_the_baseline():
    cv_results = contest_of(ZEROS, kfold(80, 4), MAE, {"a": ERRORS, "b": ERRORS + 1})
    result = concluded(ZEROS, cv_results, MAE, test=holdout(100, 20), tested=2 * ERRORS)
    expected = 2 * ERRORS[80:].mean()
    assert result.estimates["mae"].value == result.test["mae"].mean == approx(expected)
    assert result.baseline.versus_chosen.difference == approx(-expected)
    assert result.verdict.startswith(f"Quote mae {expected:.4f} (95% interval ")
    assert [(each.train, each.scored) for each in result.protocol.test] == [(80, 20)]


def test_each_model_gets_its_own_best_and_corrected_score():
    rng = np.random.default_rng(0)
    answers = {made_up_candidate(f"many {n}", "many"): rng.random(100) for n in range(20)}
    cv_results = contest_of(ZEROS, kfold(100, 5), MAE, {**answers, "lone": ERRORS + 1})
    result = concluded(ZEROS, cv_results, MAE, per_model={"many": None, "lone": None})
    many, lone = result.per_model
    assert many.candidate == result.chosen and many.score > result.chosen_candidate.val["mae"].mean
    assert lone.score == approx(ERRORS.mean() + 1)


def test_requirements_are_checked_and_a_null_estimate_misses():
    metrics = metrics_of(ZEROS, "mae", "mse", "mape")
    cv_results = contest_of(ZEROS, kfold(100, 5), metrics, {"m": [1.00001] * 100})
    require = {"mae": Requirement(max=1), "mse": Requirement(max=2), "mape": Requirement(max=5)}
    first, second = concluded(ZEROS, cv_results, metrics, require=require).unmet
    assert first.startswith("mae must be at most 1, but its estimate is 1.0000")
    assert second == "mape must be at most 5, but it is undefined: a target is zero."


def test_a_confident_requirement_needs_the_whole_interval():
    def unmet(errors, **bound):
        cv_results = contest_of(ZEROS, kfold(100, 5), MAE, {"m": errors})
        return concluded(ZEROS, cv_results, MAE, require={"mae": Requirement(**bound)}).unmet

    assert not unmet(ERRORS, max=0.57) and not unmet(ERRORS, max=0.7, confident=True)
    (missed,) = unmet(ERRORS, max=0.57, confident=True)
    assert missed.startswith(
        "mae must be at most 0.57 with confidence, but its 95% interval is 0.4"
    )
    assert "it has no interval" in unmet([0.1] * 100, max=0.57, confident=True)[0]


def test_the_lead_and_the_segments_are_corrected_as_the_estimate_is():
    frame = {"s": pd.Categorical(["north", "south"] * 50)}
    dataset = dataset_of(np.arange(100) // 2 % 2, ["a", "b"], frame=frame, segments=["s"])
    metrics, rng = metrics_of(dataset, "accuracy"), np.random.default_rng(0)
    guessers = {str(each): noisy_classifier(dataset.y, rng, skill=0) for each in range(100)}
    result = concluded(dataset, contest_of(dataset, kfold(100, 5), metrics, guessers), metrics)
    estimate, versus = result.estimates["accuracy"], result.baseline.versus_chosen
    assert estimate.correction < -0.08 and versus.difference == approx(0.5 - estimate.value)
    assert versus.low < 0 < versus.high
    assert np.mean([each.scores["accuracy"].value for each in result.segments]) == approx(
        estimate.value
    )


def test_coefficients_show_their_sign_changes_and_gaps():
    cv_results = contest_of(ZEROS, kfold(100, 2), MAE, {"m": ERRORS})
    learned = [{"steady": 1, "fickle": -1, "rare": 3}, {"steady": 3, "fickle": 1}]
    cv_results.candidates[0].folds = [
        replace(fold, learned=Learned("coefficients", own, intercept=5, threshold=0.25))
        for fold, own in zip(cv_results.candidates[0].folds, learned, strict=True)
    ]
    result = concluded(ZEROS, cv_results, MAE)
    features = result.coefficients.features
    assert (features["steady"].mean, features["steady"].std) == approx((2, 2**0.5))
    assert features["rare"].folds == [3, None] and result.coefficients.sign_changes == ["fickle"]
    assert (result.coefficients.intercept.mean, result.threshold.mean) == (5, 0.25)
    assert result.importances is None


def test_the_table_by_class_counts_a_repeated_row_once():
    rng = np.random.default_rng(0)
    dataset = dataset_of(rng.integers(3, size=90), list("abc"))
    answers, metrics = noisy_classifier(dataset.y, rng, classes=3), metrics_of(dataset, "f1")
    result = concluded(
        dataset, contest_of(dataset, kfold(90, 3, 2), metrics, {"m": answers}), metrics
    )
    table = [(each.precision, each.recall, each.f1, each.rows) for each in result.by_class]
    expected = precision_recall_fscore_support(dataset.y, answers.values)
    assert np.array(table) == approx(np.transpose(expected))


def segments_of(column, splits):
    dataset = dataset_of(np.zeros(100), frame={"s": column}, segments=["s"])
    return concluded(dataset, contest_of(dataset, splits, MAE, {"m": ERRORS}), MAE).segments


def test_segments_have_counts_and_intervals_that_repeats_do_not_shrink():
    column = pd.Categorical(["north"] * 60 + ["south"] * 38 + [None] * 2)
    north, _, missing = segments = segments_of(column, kfold(100, 5))
    assert {each.value: each.rows for each in segments} == {
        "north": 60,
        "south": 38,
        "(missing)": 2,
    }
    assert north.scores["mae"].low < north.scores["mae"].value == approx(ERRORS[:60].mean())
    assert missing.scores["mae"].low is None
    repeated = segments_of(column, kfold(100, 5, repeats=4))[0]
    assert (repeated.rows, repeated.scores["mae"].low) == (60, approx(north.scores["mae"].low))


def test_many_values_are_cut_into_ranges_or_pooled():
    ranges = segments_of(np.arange(100.0), kfold(100, 5))
    assert [each.value for each in ranges][::4] == ["0 to 19", "80 to 99"]
    pooled = segments_of(pd.Categorical([f"id {each}" for each in range(100)]), kfold(100, 5))
    assert (len(pooled), pooled[-1].value, pooled[-1].rows) == (50, "(51 others)", 51)


@given(
    seed=st.integers(0, 1000),
    rows=st.sampled_from([4, 7, 30]),
    classes=st.sampled_from([None, 2, 3]),
    protocol=st.sampled_from(["holdout", "kfold", "loo", "test"]),
    roles=st.sets(st.sampled_from(["groups", "times", "weights"])),
    rule=st.sampled_from(["best", "one_se"]),
)
def test_small_awkward_studies_conclude_in_strict_json(seed, rows, classes, protocol, roles, rule):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes or 4, size=rows)
    columns = {role: rng.integers(rows // 2, size=rows) for role in sorted(roles)}
    if "weights" in columns:
        columns["weights"] = columns["weights"] / 2
    frame = {"s": rng.integers(2, size=rows) / 2}
    dataset = dataset_of(
        y, classes and list("abc")[:classes], frame=frame, segments=["s"], **columns
    )
    answers = {
        name: noisy_classifier(y, rng, 2, classes) if classes else y + rng.integers(2, size=rows)
        for name in "abc"
    }
    metrics, pooled = metrics_of(dataset), protocol == "loo"
    splits = (
        holdout(rows, rows // 2) if protocol == "holdout" else kfold(rows, rows if pooled else 2)
    )
    cv_results = contest_of(dataset, splits, metrics, answers, pooled)
    test = holdout(rows, rows // 3) if protocol == "test" else []
    try:
        result = concluded(dataset, cv_results, metrics, {"rule": rule}, test, answers["a"])
    except ValflowError as error:
        assert "no scored row has weight" in str(error)
        return
    json.dumps(result.model_dump(), allow_nan=False)
    for each in result.estimates.values():
        assert each.note if each.low is None else each.low <= each.value <= each.high


def test_other_metrics_stay_those_of_the_chosen_candidate():
    rng = np.random.default_rng(0)
    dataset = dataset_of(np.arange(200) % 4 == 0, ["a", "b"])
    metrics, bold = metrics_of(dataset, "roc_auc", "recall"), noisy_classifier(dataset.y, rng)
    risk = bold.proba[:, 1] + rng.normal(0, 0.02, 200) + 0.01 * dataset.y
    answers = {"bold": bold, "timid": from_proba(0.2 + risk / 10)}
    result = concluded(dataset, contest_of(dataset, kfold(200, 5), metrics, answers), metrics)
    assert result.chosen == "timid" and result.estimates["roc_auc"].correction < 0
    assert result.estimates["recall"].value == 0
