from dataclasses import replace

import numpy as np
import pytest
from helpers.scoring import (
    concluded,
    contest_of,
    dataset_of,
    estimates,
    from_proba,
    holdout,
    kfold,
    metrics_of,
    noisy_classifier,
)
from pytest import approx
from sklearn import metrics as sk

from valflow.metrics.score import score
from valflow.results.folds import Split

RNG = np.random.default_rng(0)
RARE = (np.arange(200) % 10 == 0).astype(int)
RISKS = noisy_classifier(RARE, RNG)


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_estimate_scores_all_held_out_rows_together(repeats):
    y = np.random.default_rng(0).normal(size=60)
    guesses = y + np.random.default_rng(1).normal(size=60)
    found = estimates(
        dataset_of(y), kfold(60, 10, repeats), guesses, "r2", "rmse", "explained_variance"
    )
    oracles = (sk.r2_score, sk.root_mean_squared_error, sk.explained_variance_score)
    assert [each.value for each in found.values()] == approx([f(y, guesses) for f in oracles])


def test_auc_stays_a_mean_of_folds_and_counts_stay_those_of_one_split():
    splits, risk = kfold(200, 4), RISKS.proba[:, 1]
    misses = {"name": "misses", "import": lambda y, f: float(np.sum(y != f)), "direction": "min"}
    found = estimates(
        dataset_of(RARE, [0, 1]), splits, RISKS, "roc_auc", "average_precision", "tp", misses
    )
    by_fold = [sk.roc_auc_score(RARE[each.scored], risk[each.scored]) for each in splits]
    assert found["roc_auc"].value == approx(np.mean(by_fold))
    assert found["average_precision"].value == approx(sk.average_precision_score(RARE, risk))
    assert found["tp"].value == RISKS.values[RARE == 1].sum() / 4
    assert found["misses"].value == np.sum(RISKS.values != RARE) / 4 < found["misses"].high


def test_the_baseline_is_pooled_too():
    y = np.repeat(np.arange(6.0), 10) + np.random.default_rng(0).random(60)
    dataset = dataset_of(y)
    metrics = metrics_of(dataset, "r2")
    cv_results = contest_of(dataset, kfold(60, 6, shuffle=False), metrics, {"m": y + 0.5})
    result = concluded(dataset, cv_results, metrics)
    assert result.baseline.val["r2"].mean < -10 and result.baseline.estimate("r2") == approx(0)
    assert result.baseline.versus_chosen.difference == approx(-result.estimates["r2"].value)


SEVEN = np.concatenate([np.arange(7).repeat(6), np.arange(5).repeat(4)])  # the last 20 lack two


@pytest.mark.parametrize("name", ["recall", "balanced_accuracy", "recall_macro"])
@pytest.mark.parametrize(("found", "expected"), [(3, 3 / 7), (7, 1)])
def test_a_macro_average_counts_the_classes_that_the_test_rows_lack(name, found, expected):
    dataset, answers = dataset_of(SEVEN, list("abcdefg")), np.where(found > SEVEN, SEVEN, 0)
    estimate = estimates(
        dataset, kfold(42, 2), answers, name, test=holdout(62, 20), tested=answers
    )[name]
    assert estimate.value == approx(expected) and "no scored row is 'f' and 'g'" in estimate.note
    if name != "recall_macro":  # these rows show a scorer no spread
        assert estimate.low < min(expected, 5 / 7) and estimate.high <= max(expected, 0.95)


def test_without_validation_to_go_by_an_absent_class_is_never_found():
    estimate = estimates(dataset_of(SEVEN, list("abcdefg")), holdout(62, 20), SEVEN, "recall")[
        "recall"
    ]
    assert (estimate.value, estimate.high) == approx((5 / 7, 1)) and "never found" in estimate.note


EVEN = dataset_of(np.arange(60) % 2, ["a", "b"])


def left_out_in_turn(answers, trained):
    metrics = metrics_of(EVEN, "accuracy", "precision", "brier")
    cv_results = contest_of(EVEN, kfold(60, 60), metrics, answers, pooled=True)
    for entry, accuracy in zip(cv_results.candidates, trained, strict=True):
        entry.folds = [replace(f, train=f.train | {"accuracy": accuracy}) for f in entry.folds]
    # As the class shares are, when the row that is left out makes its class the rarer one.
    for split, place in zip(cv_results.splits, range(60), strict=True):
        guess = from_proba(0.51 - 0.02 * EVEN.y[split.scored])
        scores = score(metrics, EVEN, split.scored, guess)
        folds = cv_results.baseline.folds
        folds[place] = replace(folds[place], held_out=scores, predictions=guess)
    return concluded(EVEN, cv_results, metrics)


def test_a_score_far_above_the_training_score_is_neither_quoted_nor_chosen():
    given_away, honest = from_proba(0.499 + 0.002 * EVEN.y), noisy_classifier(EVEN.y, RNG)
    alone = left_out_in_turn({"given away": given_away}, [0.32])
    assert alone.verdict.startswith("There is no accuracy to quote: accuracy is 1 on held-out rows")
    assert [each.value for each in alone.estimates.values()] == [
        None,
        None,
        approx(0.249, abs=1e-3),
    ]
    assert alone.baseline.versus_chosen.difference is None
    both = left_out_in_turn({"given away": given_away, "honest": honest}, [0.32, 0.8])
    assert both.chosen == "honest" and "0.32" in both.candidates[0].val["accuracy"].undefined


def test_a_guesser_does_not_beat_a_baseline_that_leaving_out_makes_always_wrong():
    result = left_out_in_turn({"coin": from_proba(np.arange(60) // 2 % 2 * 1.0)}, [0.5])
    assert result.baseline.val["accuracy"].mean == 0 and result.baseline.estimate("accuracy") == 0.5
    assert result.baseline.versus_chosen.low < 0 < result.baseline.versus_chosen.high


def test_following_a_drifting_level_is_no_skill():
    times = np.arange(200.0)
    dataset = dataset_of(times / 10 + np.random.default_rng(0).normal(size=200), times=times)
    splits = [
        Split("", np.arange(n, n + 20), times, listed_train=np.arange(n))
        for n in range(20, 200, 20)
    ]
    guesses = (times // 20 * 20 - 10) / 10
    found = estimates(dataset, splits, guesses, "r2", "rmse")
    assert found["r2"].value < 0 < 0.7 < sk.r2_score(dataset.y[20:], guesses[20:])
    assert found["rmse"].value == approx(sk.root_mean_squared_error(dataset.y[20:], guesses[20:]))


def test_two_rows_of_a_class_do_not_tell_candidates_apart():
    y = np.append(np.arange(98) % 2, [2, 2])
    dataset = dataset_of(y, list("abc"))
    metrics, answers = metrics_of(dataset, "recall"), {"finds": y, "misses": y % 2}
    result = concluded(dataset, contest_of(dataset, holdout(100, 90), metrics, answers), metrics)
    assert result.candidates[1].versus_chosen.tied
