import numpy as np
import pytest
from helpers.scoring import concluded, contest_of, dataset_of, from_proba, kfold, metrics_of
from scipy.special import softmax

from valflow.checks import miscalibrated


def finding(distort, classes=2, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, classes)) - 2.5 * (np.arange(classes) > 0)
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    dataset = dataset_of(y, list("abc")[:classes])
    metrics, answers = metrics_of(dataset, "accuracy"), from_proba(softmax(distort(logits), axis=1))
    cv_results = contest_of(dataset, kfold(rows, 5), metrics, {"m": answers})
    return miscalibrated.check(concluded(dataset, cv_results, metrics))


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_from_balanced_classes_are_named_with_their_cure(classes):
    found = finding(lambda logits: logits - logits.mean(axis=0), classes)
    assert (found.level, found.cure) == ("warning", "calibrate: sigmoid")
    assert "on average" in found.message


def test_overconfidence_is_named_too():
    assert finding(lambda logits: logits * 20).code == "miscalibrated"


@pytest.mark.parametrize("rows", [60, 2000])
def test_true_probabilities_raise_nothing(rows):
    assert not any(finding(lambda logits: logits, rows=rows, seed=seed) for seed in range(15))


def test_probabilities_that_lean_the_wrong_way_are_not_for_calibration_to_mend():
    assert finding(lambda logits: logits.mean(axis=0) + (logits.mean(axis=0) - logits) / 9) is None
