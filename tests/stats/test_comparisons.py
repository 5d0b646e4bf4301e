from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from helpers.scoring import concluded, contest_of, dataset_of, holdout, kfold, metrics_of
from pytest import approx
from scipy import stats

from valflow.results.study import ModelBest, SplitSize
from valflow.stats import paired
from valflow.stats.paired import holm, paired_difference
from valflow.stats.ranking import rank_models

ZEROS = dataset_of(np.zeros(100))
METRICS = metrics_of(ZEROS, "mae")
ERRORS = np.random.default_rng(0).random((4, 100)) + np.array([[0], [0.05], [0.3], [0.9]])


def compared(splits, errors=ERRORS):
    cv_results = contest_of(ZEROS, splits, METRICS, dict(zip("abcd", errors, strict=False)))
    return concluded(ZEROS, cv_results, METRICS).candidates


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == approx([0.09, 0.04, 0.09, 0.5])


def test_one_split_pairs_the_rows_and_adjusts_over_all_pairs():
    candidates = compared(holdout(100, 60))
    chosen = ERRORS[:, 40:].mean(axis=1).argmin()
    pairs = list(combinations(range(4), 2))
    adjusted = holm(np.array([stats.ttest_rel(*ERRORS[list(p), 40:]).pvalue for p in pairs]))
    for other in {0, 1, 2, 3} - {chosen}:
        test = stats.ttest_rel(ERRORS[other, 40:], ERRORS[chosen, 40:])
        versus = candidates[other].versus_chosen
        assert (versus.low, versus.high) == approx(test.confidence_interval())
        assert versus.p == approx(test.pvalue, rel=1e-6, abs=0)
        assert versus.p_adjusted == approx(
            adjusted[pairs.index(tuple(sorted((chosen, other))))], rel=1e-6, abs=0
        )
        assert versus.tied == (other < 2)
    assert candidates[chosen].versus_chosen is None


def test_folds_are_corrected_for_their_overlap():
    first, *_, last = compared(kfold(100, 5, repeats=2))
    gaps = np.subtract(last.val["mae"].folds, first.val["mae"].folds)
    t = gaps.mean() / (gaps.std(ddof=1) * (1 / 10 + 20 / 80) ** 0.5)
    assert last.versus_chosen.p == approx(2 * stats.t.sf(t, 9))
    sizes = [SplitSize(name="", repeat=0, train=80, scored=20)] * 10
    alone = paired_difference(last.val["mae"].folds, first.val["mae"].folds, sizes)
    assert (alone.low, alone.p) == approx((last.versus_chosen.low, last.versus_chosen.p))


def test_the_shortcut_for_many_candidates_never_lowers_a_p_value(monkeypatch):
    exact = compared(kfold(100, 5))
    monkeypatch.setattr(paired, "ALL_PAIRS_UP_TO", 2)
    for quick, full in zip(compared(kfold(100, 5))[1:], exact[1:], strict=True):
        versus = quick.versus_chosen
        assert full.versus_chosen.p_adjusted <= versus.p_adjusted <= 6 * versus.p


@pytest.mark.parametrize("splits", [holdout(100, 60), kfold(100, 5)])
def test_twins_are_tied_without_a_p_value(splits):
    versus = compared(splits, ERRORS[[0, 0]])[1].versus_chosen
    assert (versus.difference, versus.p, versus.tied) == (0, None, True)


def test_only_splits_that_both_scored_are_paired():
    sizes = [SplitSize(name="", repeat=0, train=8, scored=2)] * 3
    assert paired_difference([1, None, 5], [0, 9, 2], sizes).difference == 2
    assert paired_difference([1, None, 5], [0, 9, None], sizes).low is None
    assert paired_difference([1, None, None], [None, 9, 2], sizes).difference is None


def studies_of(table, direction="max"):
    return [
        SimpleNamespace(
            dataset=f"set {index}",
            metric="m",
            sign=1 if direction == "max" else -1,
            per_model=[
                ModelBest(model=name, candidate=name, test=None, score=score)
                for name, score in zip("abcd", row, strict=False)
            ],
        )
        for index, row in enumerate(table)
    ]


def test_ranks_follow_friedman():
    table = np.random.default_rng(0).random((14, 4)) + np.arange(4) / 5
    ranking, expected = rank_models(studies_of(table)), stats.friedmanchisquare(*table.T).statistic
    assert list(ranking.mean_ranks.values()) == approx(stats.rankdata(-table, axis=1).mean(axis=0))
    assert ranking.friedman_chi2 == approx(expected)
    assert ranking.p == approx(stats.f.sf(13 * expected / (42 - expected), 3, 39))
    assert ranking.critical_difference == approx(1.25, abs=0.005)  # Demsar 2006
    assert len(ranking.pairs) == 6 and all(each.p <= each.p_adjusted for each in ranking.pairs)


def test_a_unanimous_order_has_its_exact_chance_and_a_missing_model_is_left_out():
    ranking = rank_models(studies_of([[1, 2, 3], [1, 2], [5, 6, 0]], "min"))
    assert ranking.mean_ranks == {"a": 1, "b": 2}
    assert (ranking.friedman_f, ranking.p) == (None, approx(0.25))
    assert rank_models(studies_of([[1, 2]])) is None
    assert rank_models(studies_of([[1, 2], [1]])) is None


def test_without_a_score_for_each_model_its_best_validation_mean_ranks_it():
    result = concluded(
        ZEROS, contest_of(ZEROS, kfold(100, 5), METRICS, {"a": ERRORS[3], "b": ERRORS[0]}), METRICS
    )
    ranking = rank_models([result, result.model_copy(update={"dataset": "other"})])
    assert ranking.scores["other"] == approx({"a": ERRORS[3].mean(), "b": ERRORS[0].mean()})
    assert ranking.mean_ranks == {"a": 2, "b": 1}
