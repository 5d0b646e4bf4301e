import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from valflow.report.charts import axes, curves


def scored(rows, share=0.3):
    random = np.random.default_rng(0)
    positive = random.random(rows) < share
    return positive, 1 / (1 + np.exp(-random.normal(positive))), random.uniform(0.5, 2, rows)


def area(sweep):
    return np.trapezoid([0, *sweep.recall], [0, *sweep.false_positive_rate])


def test_curves_match_scikit_learn_with_ties_and_weights():
    positive, scores, weights = scored(200)
    scores = scores.round(1)
    sweep = curves.curve(positive, scores, weights)
    fpr, tpr, _ = roc_curve(positive, scores, sample_weight=weights, drop_intermediate=False)
    precision, _, thresholds = precision_recall_curve(positive, scores, sample_weight=weights)
    assert sweep.false_positive_rate == pytest.approx(fpr[1:])
    assert sweep.recall == pytest.approx(tpr[1:])
    assert sweep.precision[::-1] == pytest.approx(precision[:-1])
    assert sweep.thresholds[::-1] == pytest.approx(thresholds)
    right = [np.average((scores >= t) == positive, weights=weights) for t in sweep.thresholds]
    assert sweep.accuracy == pytest.approx(right)
    assert sweep.f1 == pytest.approx(2 / (1 / sweep.precision + 1 / sweep.recall))


def test_calibration_matches_scikit_learn():
    positive, scores, _ = scored(501)
    observed, predicted = calibration_curve(positive, scores, n_bins=10, strategy="quantile")
    assert np.allclose(curves.calibration(positive, scores, np.ones(501)), [predicted, observed])


def test_thinning_keeps_a_rare_class_and_the_curve():
    positive, scores, weights = scored(100_000, share=0.002)
    rows, new_weights = curves.thinned(positive.astype(int), weights, 10_000)
    assert len(rows) < 10_000 and positive[rows].sum() == positive.sum()
    sweep = curves.curve(positive[rows], scores[rows], new_weights)
    assert len(sweep.thresholds) <= curves.MOST_POINTS
    assert area(sweep) == pytest.approx(
        roc_auc_score(positive, scores, sample_weight=weights), abs=0.01
    )
    assert sweep.precision[-1] == pytest.approx(np.average(positive, weights=weights), rel=0.05)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=4))
def test_an_axis_holds_its_values_and_has_distinct_ticks(values):
    for axis in (axes.linear("", values), axes.fitting("", values)):
        places = axis.place(values)
        assert ((places >= 0) & (places <= 1)).all()
        assert 2 <= len({words for _, words in axis.ticks}) == len(axis.ticks) <= 9


def test_ticks_are_round():
    assert axes.linear("", [1_000_000, 1_000_005]).ticks[1][1] == "1.000001M"
    assert [words for _, words in axes.unit("").ticks] == ["0", "0.2", "0.4", "0.6", "0.8", "1"]
    assert [w for _, w in axes.fitting("", [1e-3, 10]).ticks] == ["0.001", "0.01", "0.1", "1", "10"]
    assert [words for _, words in axes.linear("", [1, 2], whole=True).ticks] == ["1", "2"]
