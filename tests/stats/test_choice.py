import numpy as np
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
)
from pytest import approx
from sklearn.svm import SVC
from xgboost import XGBClassifier

from valflow.candidates.model_space import simpler_directions
from valflow.config.scoring import SelectSettings
from valflow.errors import ValflowError
from valflow.stats.choice import choose, selection_scores
from valflow.stats.racing import hopeless
from valflow.stats.simplicity import simplicity_ranks

ZEROS = dataset_of(np.zeros(40))
(MAE,) = metrics_of(ZEROS, "mae")
FOUR_FOLDS = kfold(40, 4, shuffle=False)


def by_fold(errors, splits=FOUR_FOLDS):
    """A contest in which each candidate has the given error in each fold."""
    answers = {who: np.repeat(own, 40 // len(own)) for who, own in errors.items()}
    return contest_of(ZEROS, splits, [MAE], answers)


def winner(cv_results, model=None, **select):
    return choose(cv_results, ZEROS, MAE, SelectSettings(**select), model).candidate.name


def test_the_best_wins_and_a_tie_goes_to_the_first():
    cv_results = by_fold({"poor": [1] * 4, "a": [0.1, 0.2, 0.3, 0.7], "b": [0.7, 0.3, 0.2, 0.1]})
    assert winner(cv_results) == "a"
    assert winner(cv_results, model="poor") == "poor"


def test_a_failed_candidate_has_no_scores_and_cannot_win():
    cv_results = by_fold({"broken": [0] * 4, "ok": [1, 2, 3, 4]})
    cv_results.candidates[0].status = "failed"
    assert selection_scores(cv_results, ZEROS, MAE) == [None, 2.5]
    result = concluded(ZEROS, cv_results, [MAE])
    assert result.chosen == "ok" and result.candidates[0].val["mae"].folds == [None] * 4


def test_when_all_fail_the_errors_are_grouped():
    cv_results = by_fold({name: [0] * 4 for name in "abc"})
    for each, error in zip(cv_results.candidates, ["boom", "bang", "boom"], strict=True):
        each.status, each.error = "failed", error
    with pytest.raises(ValflowError, match="- a and c: boom\n- b: bang"):
        winner(cv_results)


def test_a_candidate_undefined_by_its_own_doing_cannot_win():
    dataset = dataset_of([1, 0] * 4, ["a", "b"])
    metrics = metrics_of(dataset, "precision")
    answers = {"shy": [1, 0, 0, 0, 0, 0, 0, 0], "bold": [1] * 8}
    cv_results = contest_of(dataset, kfold(8, 2, shuffle=False), metrics, answers)
    result = concluded(dataset, cv_results, metrics)
    shy = result.candidates[0].val["precision"]
    assert (result.chosen, shy.mean, shy.folds) == ("bold", None, [1, None])
    assert shy.undefined == "no row was called positive in 1 of 2 folds"
    del cv_results.candidates[1]
    with pytest.raises(ValflowError, match="shy: precision is undefined: no row was called"):
        concluded(dataset, cv_results, metrics)


def test_a_fold_undefined_by_the_data_is_left_out_for_all():
    dataset = dataset_of([1, 0, 0, 0], ["a", "b"])
    metrics = metrics_of(dataset, "f1")
    answers = {"false alarm": [1, 0, 1, 0], "quiet": [1, 1, 0, 0]}
    cv_results = contest_of(dataset, kfold(4, 2, shuffle=False), metrics, answers)
    assert selection_scores(cv_results, dataset, metrics[0]) == approx([1, 2 / 3])


def test_a_metric_undefined_on_every_fold_names_the_remedy():
    dataset = dataset_of([0, 0, 1, 1], ["a", "b"])
    metrics = metrics_of(dataset, "roc_auc")
    cv_results = contest_of(
        dataset, kfold(4, 2, shuffle=False), metrics, {"m": from_proba([0.5] * 4)}
    )
    with pytest.raises(ValflowError, match=r"every validation fold .*one class.*select\.metric"):
        concluded(dataset, cv_results, metrics)


def test_one_se_and_within_take_the_simplest_that_is_close():
    cv_results = by_fold({"far": [3.7] * 4, "near": [3.1] * 4, "best": [1, 2, 3, 4]})  # se 0.645
    assert winner(cv_results, rule="one_se") == "near"
    assert winner(cv_results, rule="within", tolerance=0.2) == "best"
    assert winner(cv_results, rule="within", tolerance=0.5) == "far"


def test_repeats_do_not_shrink_the_standard_error():
    splits = kfold(40, 4, repeats=25, shuffle=False)
    assert (
        winner(by_fold({"near": [3.0] * 4, "best": [1, 2, 3, 4]}, splits), rule="one_se") == "near"
    )


@pytest.mark.parametrize(("error", "expected"), [(2.67, "simple"), (2.69, "best")])
def test_one_split_uses_the_standard_error_of_its_rows(error, expected):
    dataset = dataset_of(np.zeros(50))
    answers = {"simple": [error] * 50, "best": np.resize([1, 2, 3, 4], 50)}  # se 0.179
    cv_results = contest_of(dataset, holdout(50, 40), [MAE], answers)
    assert (
        choose(cv_results, dataset, MAE, SelectSettings(rule="one_se")).candidate.name == expected
    )


@pytest.mark.parametrize(
    ("key", "simplest_first", "more"),
    [
        ("polynomialfeatures__degree", [1, 2, 7], {}),
        ("alpha", [10, 1, 0.1], {}),
        ("max_depth", [2, 30, None], {}),
        ("max_depth", [2, 30, -1], {}),
        ("hidden_layer_sizes", [[4, 4], [20], [30, 30]], {}),
        ("features", [["a"], ["a", "b"], ["a", "b", "c"]], {}),
        ("gamma", [0.1, 1, 5], {"estimator": SVC()}),
        ("gamma", [5, 1, 0.1], {"estimator": XGBClassifier()}),
        ("ridge__alpha", [0.1, 1, 10], {"stated": {"ridge__alpha": "low"}}),
    ],
)
def test_parameters_have_a_direction(key, simplest_first, more):
    simpler = simpler_directions(more.get("estimator"), [key], more.get("stated", {}))
    listed = [
        made_up_candidate("", "m", params={key: simplest_first[at]}, simpler=simpler)
        for at in (2, 0, 1)
    ]
    assert simplicity_ranks(listed).tolist() == [2, 0, 1]


def test_the_earlier_model_is_simpler_and_unknown_values_keep_their_order():
    listed = [
        made_up_candidate(
            "", "first", params={"max_features": each}, simpler={"max_features": "low"}
        )
        for each in (1.0, "sqrt", 0.5)
    ]
    listed.append(made_up_candidate("", "second", params={"max_features": 0.1}))
    assert simplicity_ranks(listed).tolist() == [0, 1, 2, 3]


RACE = {
    "simple": [1.3, 2.3, 3.31, 4],
    "leader": [1, 2, 3, 4],
    "unclear": [0, 4, 2.5, 0],
    "behind": [1.3, 2.3, 3.31, 0],
}


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ({}, ["simple", "behind"]),
        ({"rule": "one_se"}, ["behind"]),
        ({"rule": "within", "tolerance": 0.2}, ["behind"]),
        ({"per": "model"}, []),
    ],
)
def test_racing_drops_only_what_the_rule_would_not_pick(select, expected):
    dropped = hopeless(by_fold(RACE), ZEROS, MAE, SelectSettings(**select), folds_done=3)
    assert [each.candidate.name for each in dropped] == expected


def test_racing_under_leave_one_out_waits_for_enough_rows():
    answers = {"good": np.linspace(0, 1, 40), "poor": np.linspace(5, 7, 40)}
    cv_results = contest_of(ZEROS, kfold(40, 40), [MAE], answers, pooled=True)
    assert hopeless(cv_results, ZEROS, MAE, SelectSettings(), 5) == []
    assert hopeless(cv_results, ZEROS, MAE, SelectSettings(), 30) == cv_results.candidates[1:]


def test_a_dropped_candidate_is_compared_on_the_folds_it_ran():
    cv_results = by_fold(RACE)
    dropped = cv_results.candidates[3]
    dropped.status, dropped.folds[3] = "dropped", None
    shown = concluded(ZEROS, cv_results, [MAE]).candidates[3]
    assert shown.val["mae"].folds == approx([1.3, 2.3, 3.31, None])
    assert shown.versus_chosen.difference == approx((6.91 - 6.5) / 3)
    assert shown.versus_chosen.p is None and not shown.versus_chosen.tied
