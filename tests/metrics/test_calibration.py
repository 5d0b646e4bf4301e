import numpy as np
import pytest
from helpers.scoring import dataset_of, estimates, from_proba, holdout, scores_of
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(size=600) * 2
Y = (RNG.random(600) < expit(LOGITS / 2 - 1)).astype(int)
NAMES = ("calibration_slope", "calibration_intercept")


@pytest.mark.parametrize("positive", [0, 1])
def test_slope_and_intercept_are_those_of_a_logistic_regression(positive):
    weights = RNG.integers(1, 4, size=600) / 2
    dataset = dataset_of(Y, ["a", "b"], positive, weights=weights)
    slope, intercept = scores_of(dataset, from_proba(expit(LOGITS)), *NAMES).values()
    fitted = LogisticRegression(C=1e9, tol=1e-10).fit(LOGITS[:, None], Y, sample_weight=weights)
    offset = brentq(lambda each: weights @ (expit(LOGITS + each) - Y), -9, 9)
    assert (slope, intercept) == approx((fitted.coef_.item(), offset * (2 * positive - 1)), 1e-4)


def test_their_intervals_are_close_to_walds():
    found = estimates(
        dataset_of(Y, ["a", "b"]), holdout(600, 590), from_proba(expit(LOGITS)), "brier", *NAMES
    )
    terms, truth = np.column_stack([np.ones(590), LOGITS[10:]]), expit(LOGITS[10:] / 2 - 1)
    error = np.linalg.inv((terms.T * truth * (1 - truth)) @ terms)[1, 1] ** 0.5
    slope = found["calibration_slope"]
    assert slope.high - slope.low == approx(3.92 * error, rel=0.15)
    assert found["calibration_intercept"].high < 0


@pytest.mark.parametrize(("proba", "reason"), [(np.full(600, 0.3), "same"), (Y * 0.9, "separate")])
def test_a_slope_needs_probabilities_that_vary_and_overlap(proba, reason):
    slope, intercept = scores_of(dataset_of(Y, ["a", "b"]), from_proba(proba), *NAMES).values()
    assert reason in slope.reason and np.isfinite(intercept)


def test_probabilities_of_zero_and_one_still_give_a_line():
    sure = from_proba((LOGITS > 0) * 1.0)
    slope, intercept = scores_of(dataset_of(Y, ["a", "b"]), sure, *NAMES).values()
    assert 0 < slope < 0.1 and intercept < -15


def test_clinical_names():
    calls, dataset = (LOGITS > 0).astype(int), dataset_of(Y, ["a", "b"])
    found = scores_of(dataset, calls, "sensitivity", "ppv", "npv")
    expected = [recall_score(Y, calls), *precision_score(Y, calls, average=None)[::-1]]
    assert list(found.values()) == approx(expected)
    assert scores_of(dataset, np.ones(600), "npv")["npv"].reason == "no row was called negative"
