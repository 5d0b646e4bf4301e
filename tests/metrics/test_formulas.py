from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers.scoring import dataset_of, from_proba, metrics_of, noisy_classifier, scores_of
from pytest import approx
from sklearn import metrics as sk

from valflow.metrics.rows import ScoredRows
from valflow.results.folds import Undefined
from valflow.runtime.predictions import Predictions

ROWS = 80


def weights_of(weighted, rng):
    return rng.uniform(0, 3, ROWS) * (rng.random(ROWS) > 0.1) if weighted else None


def regression(weighted, outputs=()):
    rng = np.random.default_rng(1)
    y = rng.uniform(5, 9, (ROWS, *outputs))
    predictions = Predictions(y + rng.normal(size=y.shape))
    return dataset_of(y, weights=weights_of(weighted, rng)), predictions


def classification(weighted, classes=2, positive=1, ties=True):
    rng = np.random.default_rng(2)
    y = rng.integers(classes, size=ROWS)
    answers = noisy_classifier(y, rng, classes=classes)
    if ties:
        answers = answers.take(np.arange(ROWS) // 2 * 2)
    return dataset_of(
        y, list("abc")[:classes], positive, weights=weights_of(weighted, rng)
    ), answers


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_equals_scikit_learn(weighted):
    dataset, predictions = regression(weighted)
    y, f, w = dataset.y, predictions.values, dataset.weights
    assert scores_of(dataset, predictions) == approx(
        {
            "rmse": sk.root_mean_squared_error(y, f, sample_weight=w),
            "mse": sk.mean_squared_error(y, f, sample_weight=w),
            "mae": sk.mean_absolute_error(y, f, sample_weight=w),
            "mape": 100 * sk.mean_absolute_percentage_error(y, f, sample_weight=w),
            "median_absolute_error": sk.median_absolute_error(y, f, sample_weight=w),
            "fractional_error": np.average(abs(f - y) / np.minimum(f, y), weights=w),
            "rmsle": sk.root_mean_squared_log_error(y, f, sample_weight=w),
            "r2": sk.r2_score(y, f, sample_weight=w),
        },
        rel=1e-11,
    )


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_two_classes_equal_scikit_learn(weighted, positive):
    dataset, answers = classification(weighted, positive=positive)
    y, called, p = dataset.y == positive, answers.values == positive, answers.proba[:, positive]
    of_labels = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "precision": sk.precision_score,
        "recall": sk.recall_score,
        "specificity": partial(sk.recall_score, pos_label=False),
        "f1": sk.f1_score,
        "mcc": sk.matthews_corrcoef,
    }
    of_proba = {
        "roc_auc": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        "log_loss": sk.log_loss,
        "brier": sk.brier_score_loss,
    }
    counts = sk.confusion_matrix(y, called, sample_weight=dataset.weights).ravel()
    assert scores_of(dataset, answers) == approx(
        {name: f(y, called, sample_weight=dataset.weights) for name, f in of_labels.items()}
        | {name: f(y, p, sample_weight=dataset.weights) for name, f in of_proba.items()}
        | dict(zip(["tn", "fp", "fn", "tp"], counts, strict=True)),
        rel=1e-11,
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_three_classes_equal_scikit_learn(weighted):
    dataset, answers = classification(weighted, classes=3)
    y, called, p, w = dataset.y, answers.values, answers.proba, {"sample_weight": dataset.weights}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(y, called, average="macro", **w)
    against_rest = [sk.recall_score(y != each, called != each, **w) for each in range(3)]
    assert scores_of(dataset, answers) == approx(
        {
            "accuracy": sk.accuracy_score(y, called, **w),
            "balanced_accuracy": sk.balanced_accuracy_score(y, called, **w),
            "precision": precision,
            "recall": recall,
            "specificity": np.mean(against_rest),
            "f1": f1,
            "mcc": sk.matthews_corrcoef(y, called, **w),
            "roc_auc": sk.roc_auc_score(y, p, multi_class="ovr", **w),
            "average_precision": sk.average_precision_score(y, p, **w),
            "log_loss": sk.log_loss(y, p, **w),
            "brier": sk.brier_score_loss(y, p, **w),
        },
        rel=1e-11,
    )


def test_a_vector_target_sums_squares_and_reports_the_rest_by_output():
    dataset, predictions = regression(False, outputs=(2,))
    y, f, scores = dataset.y, predictions.values, scores_of(dataset, predictions)
    assert scores["mse"] == approx(2 * sk.mean_squared_error(y, f))
    assert scores["rmse"] == approx(scores["mse"] ** 0.5)
    assert scores["r2"] == approx(sk.r2_score(y, f))
    by_output = sk.mean_absolute_error(y, f, multioutput="raw_values")
    assert [scores["mae_a"], scores["mae_b"]] == approx(by_output)
    assert list(scores_of(dataset, predictions, "mae_b", "mae")) == ["mae_b", "mae", "mae_a"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_loss_clips_at_the_precision_of_the_probabilities(dtype):
    proba = np.array([[1, 0], [0.5, 0.5]], dtype=dtype)
    scores = scores_of(dataset_of([1, 0], ["a", "b"]), from_proba(proba), "log_loss")
    assert scores["log_loss"] == approx(sk.log_loss([1, 0], proba))


def test_macro_averages_cover_the_classes_present():
    y, called = [0, 0, 1, 1], [0, 2, 1, 0]
    expected = sk.f1_score(y, called, labels=[0, 1], average="macro")
    assert scores_of(dataset_of(y, list("abc")), called, "f1") == approx({"f1": expected})


def test_decision_scores_rank_but_are_no_probabilities():
    decision = np.outer([-2.0, 1, 0.5, 3], [-1, 1])
    answers = Predictions(np.array([0, 1, 1, 1]), decision=decision)
    scores = scores_of(dataset_of([0, 0, 1, 1], ["a", "b"]), answers)
    assert scores["roc_auc"] == 0.75
    assert scores["brier"] == scores["log_loss"] == Undefined("the model gives no probabilities")


@pytest.mark.parametrize(
    ("name", "classes", "y", "predicted", "reason", "by_data"),
    [
        ("mape", None, [0, 1], [1, 1], "a target is zero", True),
        ("fractional_error", None, [0, 1], [1, 1], "a target is not positive", True),
        ("fractional_error", None, [1, 1], [0, 1], "a prediction is not positive", False),
        ("rmsle", None, [1, 1], [-1, 1], "a prediction is -1 or less", False),
        ("r2", None, [1], [2], "only one row is scored", True),
        ("r2", None, [0.1] * 3, [1, 2, 3], "the target is constant", True),
        ("mse", None, [1, 2], [1e200, 2], "the score is not a finite number", False),
        ("precision", "ab", [0, 1], [0, 0], "no row was called positive", False),
        ("precision", "abc", [0, 1, 2], [0, 0, 2], "no row was called b", False),
        ("recall", "ab", [0, 0], [0, 1], "no scored row is positive", True),
        ("f1", "ab", [0, 0], [0, 0], "no scored row is positive", True),
        ("specificity", "ab", [1, 1], [0, 1], "no scored row is negative", True),
        ("specificity", "abc", [1, 1], [0, 1], "the scored rows are all of one class", True),
        ("mcc", "ab", [0, 1], [1, 1], "every row was called the same class", False),
        ("mcc", "ab", [1, 1], [0, 1], "the scored rows are all of one class", True),
        ("balanced_accuracy", "ab", [1, 1], [0, 1], "the scored rows are all of one class", True),
        ("roc_auc", "ab", [1, 1], [0, 1], "the scored rows are all of one class", True),
    ],
)
def test_an_undefined_score_says_why(name, classes, y, predicted, reason, by_data):
    dataset = dataset_of(y, classes and list(classes))
    assert scores_of(dataset, predicted, name) == {name: Undefined(reason, by_data)}


def test_rows_without_weight_do_not_count():
    dataset = dataset_of([0, 2, 4], weights=np.array([0.0, 1, 1]))
    assert scores_of(dataset, [5, 3, 6], "mape") == {"mape": 50}
    nothing = replace(dataset, weights=np.zeros(3))
    assert scores_of(nothing, [5, 3, 6], "mae")["mae"].by_data


def test_r2_is_exact_far_from_zero():
    y = 1e9 + np.arange(5.0)
    assert scores_of(dataset_of(y), y + 1, "r2") == {"r2": approx(0.5, abs=1e-12)}


CASES = [
    regression(True),
    regression(True, outputs=(2,)),
    classification(True),
    classification(True, classes=3),
]


@pytest.mark.parametrize(("dataset", "answers"), CASES)
def test_resamples_score_as_their_rows_would(dataset, answers):
    rows = ScoredRows.of(dataset, np.arange(ROWS), answers)
    draws = np.random.default_rng(0).poisson(size=(3, len(rows)))
    for metric in metrics_of(dataset):
        each = [metric.value(rows.take(np.arange(len(rows)).repeat(own))) for own in draws]
        assert metric.value(rows.resampled(draws)) == approx(np.array(each)), metric.name


@pytest.mark.parametrize(("dataset", "answers"), CASES)
def test_influence_is_the_derivative_by_a_rows_weight(dataset, answers):
    rows = ScoredRows.of(dataset, np.arange(ROWS), answers)
    draws = 1 + 1e-6 * np.eye(len(rows))
    draws *= (rows.total / (draws @ rows.weights))[:, None]
    for metric in metrics_of(dataset):
        if not metric.name.startswith("median"):
            slopes = (metric.value(rows.resampled(draws)) - metric.value(rows)) / 1e-6
            assert metric.influence(rows) == approx(slopes, rel=1e-3, abs=1e-7), metric.name


def test_the_medians_influence_gives_its_standard_error():
    errors = np.random.default_rng(0).uniform(0, 1, 4000)
    dataset = dataset_of(np.zeros(4000))
    (median,) = metrics_of(dataset, "median_absolute_error")
    influence = median.influence(ScoredRows.of(dataset, np.arange(4000), Predictions(errors)))
    assert np.linalg.norm(influence) == approx(0.5 / 4000**0.5, rel=0.1)
