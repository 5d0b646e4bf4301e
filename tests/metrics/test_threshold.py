import numpy as np
import pytest
from helpers.scoring import dataset_of, metrics_of, scores_of
from pytest import approx

from valflow.config.base import Bounds
from valflow.metrics.threshold import tune_threshold

COST = {"name": "cost", "costs": {"fp": 1, "fn": 6}}


def tuned(dataset, scores, metric, **bounds):
    subject_to = [(metrics_of(dataset, name)[0], Bounds(**own)) for name, own in bounds.items()]
    rows, (goal,) = np.arange(len(dataset)), metrics_of(dataset, metric)
    return tune_threshold(dataset, rows, np.asarray(scores), goal, subject_to)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("metric", ["f1", "mcc", "balanced_accuracy", COST, "jaccard"])
def test_no_cut_does_better(metric, positive):
    rng = np.random.default_rng(0)
    scores = rng.random(60).round(1)
    y = (rng.random(60) < scores) == positive
    dataset = dataset_of(y, ["a", "b"], positive, weights=rng.uniform(1, 2, 60))

    def merit(cut):
        (value,) = scores_of(dataset, (scores >= cut) == positive, metric).values()
        return -value if metric == COST else value

    best = max(map(merit, np.unique(scores)[1:]))
    assert merit(tuned(dataset, scores, metric)) == approx(best)


def test_the_cut_falls_midway_between_scores():
    assert tuned(dataset_of([0, 0, 1], ["a", "b"]), [0.1, 0.2, 0.8], "accuracy") == approx(0.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbouring_floats_are_still_separated(dtype):
    scores = np.array([0.5, np.nextafter(dtype(0.5), dtype(1))], dtype=dtype)
    cut = tuned(dataset_of([0, 1], ["a", "b"]), scores, "accuracy")
    assert (scores >= cut).tolist() == [False, True]


def test_calling_every_row_or_none_is_possible():
    dataset, scores = dataset_of([1, 0, 1, 0], ["a", "b"]), [0.1, 0.2, 0.3, 0.4]
    assert tuned(dataset, scores, "recall") <= 0.1
    assert tuned(dataset, scores, "specificity") > 0.4


def test_bounds_are_met_or_named():
    dataset, scores = dataset_of([0, 1, 0, 0, 1, 1], ["a", "b"]), np.arange(6.0)
    assert tuned(dataset, scores, "precision", recall={"min": 1}) == 0.5
    with pytest.raises(ValueError, match=r"recall at least 1 and precision at least 0\.9"):
        tuned(dataset, scores, "f1", recall={"min": 1}, precision={"min": 0.9})


def test_rows_of_one_class_are_refused():
    with pytest.raises(ValueError, match="one class"):
        tuned(dataset_of([1, 1], ["a", "b"]), [0.2, 0.4], "f1")
