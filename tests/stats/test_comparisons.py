from types import SimpleNamespace

import numpy as np
import pytest
from helpers.scoring import concluded, contest_of, dataset_of, holdout, kfold, metrics_of
from pytest import approx
from scipy import stats

from valflow.results.folds import Split
from valflow.results.study import ModelBest
from valflow.stats import ties
from valflow.stats.paired import Paired
from valflow.stats.ranking import holm, rank_models

ZEROS = dataset_of(np.zeros(100))
METRICS = metrics_of(ZEROS, "mae")
ERRORS = np.random.default_rng(0).random((4, 100)) + np.array([[0], [0.05], [0.3], [0.9]])


def compared(splits, errors=ERRORS, metrics=METRICS, **more):
    cv_results = contest_of(ZEROS, splits, metrics, {str(n): e for n, e in enumerate(errors)})
    return concluded(ZEROS, cv_results, metrics, **more).candidates


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize(("splits", "stretch"), [(holdout(100, 60), 1), (kfold(100, 5), 1.3)])
def test_rows_that_are_scored_once_are_paired_one_by_one(splits, stretch):
    candidates, errors = compared(splits), ERRORS[:, np.concatenate([s.scored for s in splits])]
    chosen = errors.mean(axis=1).argmin()
    for other in {0, 1, 2, 3} - {chosen}:
        gaps, versus = errors[other] - errors[chosen], candidates[other].versus_chosen
        spread = stats.t(len(gaps) - 1, gaps.mean(), stretch * stats.sem(gaps))
        assert (versus.low, versus.high) == approx(spread.interval(0.95))
        assert versus.p == approx(2 * spread.cdf(0), rel=1e-6, abs=0)
        assert versus.p_adjusted >= versus.p * (1 - 1e-9) and versus.tied == (other < 2)
    assert candidates[chosen].versus_chosen is None


def test_independent_rivals_follow_dunnett_and_copies_of_one_cost_nothing():
    rng = np.random.default_rng(0)
    spreads, means = np.eye(9), np.append(rng.uniform(0, 0.5, 8), 3.2)
    t = (means[-1] - means.min()) / 2**0.5
    chance = rng.normal(size=(200_000, 9))
    expected = np.mean((chance[:, 0] - chance[:, 1:].min(axis=1)) / 2**0.5 >= t)

    def p(rows):
        paired = Paired(means[rows], spreads[rows], 10_000)
        return ties.p_worse(paired, METRICS[0], "classification", seed=0)[-1]

    assert p(list(range(9))) == approx(expected, abs=0.012)
    assert p([means.argmin()] * 30 + [8]) == approx(2 * stats.norm.sf(t), rel=0.01)


def test_a_candidate_that_explodes_on_one_row_is_not_tied():
    exploding = np.append(ERRORS[0, :-1], 1e12)
    for name in ("rmse", "mae"):
        _, wild = compared(kfold(100, 5), [ERRORS[0], exploding], metrics_of(ZEROS, name))
        assert wild.versus_chosen.p > 0.05 and not wild.versus_chosen.tied


def test_a_candidate_better_than_the_chosen_one_is_not_marked_worse():
    lenient = {"rule": "within", "tolerance": 2}
    _, best, worst = compared(kfold(100, 5), ERRORS[[2, 0, 3]], select=lenient)
    assert best.versus_chosen.tied and not worst.versus_chosen.tied


def test_repeated_splits_follow_nadeau_and_bengio():
    first, *_, last = compared(kfold(100, 5, repeats=2))
    folds, factor = last.val["mae"].folds, (1 / 10 + 20 / 80) ** 0.5
    gaps = np.subtract(folds, first.val["mae"].folds)
    assert last.versus_chosen.p == approx(
        2 * stats.t.sf(gaps.mean() / gaps.std(ddof=1) / factor, 9)
    )
    expected = stats.t.interval(0.95, 9, np.mean(folds), np.std(folds, ddof=1) * factor)
    assert (last.interval.low, last.interval.high) == approx(expected)


def test_a_bootstraps_overlap_counts_each_training_row_once():
    pool = np.arange(100)
    parts = [pool[:50], pool[25:75], pool[50:]]
    splits = [Split("", p, pool, listed_train=np.setdiff1d(pool, p).repeat(2)) for p in parts]
    only = compared(splits, ERRORS[:1])[0]
    reach = stats.t.ppf(0.975, 2) * only.val["mae"].std * (1 / 3 + 1) ** 0.5
    assert only.interval.high == approx(only.val["mae"].mean + reach)


def test_the_shortcut_for_many_candidates_never_lowers_a_p_value(monkeypatch):
    exact = compared(kfold(100, 5))
    monkeypatch.setattr(ties, "ALL_RIVALS_UP_TO", 2)
    monkeypatch.setattr(ties, "LEADERS", 1)
    for quick, full in zip(compared(kfold(100, 5))[1:], exact[1:], strict=True):
        versus = quick.versus_chosen
        assert full.versus_chosen.p_adjusted <= versus.p_adjusted * 1.001 <= 1.51 * versus.p


@pytest.mark.parametrize("splits", [holdout(100, 60), kfold(100, 5)])
def test_twins_are_tied_without_a_p_value(splits):
    versus = compared(splits, ERRORS[[0, 0]])[1].versus_chosen
    assert (versus.difference, versus.p, versus.tied) == (0, None, True)


def test_only_splits_that_both_scored_are_paired():
    def versus(*values):
        return Paired.over_splits(np.array(values, dtype=float), 0.25).versus(1)[0]

    assert versus([1, None, 5], [0, 9, 2]).difference == 2
    assert versus([1, None, 5], [0, 9, None]).low is None


def studies_of(table, direction="max"):
    return [
        SimpleNamespace(
            dataset=f"set {index}",
            metric="m",
            candidates=[SimpleNamespace(model=name) for name in "abc"],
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
    assert ranking.mean_ranks == {"a": 1, "b": 2} and ranking.left_out == {"c": ["set 1"]}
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
