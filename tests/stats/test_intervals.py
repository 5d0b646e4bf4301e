import numpy as np
import pytest
from helpers.scoring import (
    dataset_of,
    estimates,
    from_proba,
    holdout,
    kfold,
    noisy_classifier,
)
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

from valflow.results.folds import Split
from valflow.stats.units import Units


def bounds(estimate):
    return estimate.low, estimate.high


@pytest.mark.parametrize("repeats", [1, 3])
def test_several_splits_stretch_the_interval_of_their_rows(repeats):
    errors, dataset = np.random.default_rng(0).random(60), dataset_of(np.zeros(60))
    alone = estimates(dataset, [Split("", np.arange(60), np.arange(70))], errors, "mae")["mae"]
    folded = estimates(dataset, kfold(60, 4, repeats), errors, "mae")["mae"]
    assert np.subtract(bounds(folded), folded.value) == approx(
        1.2 * np.subtract(bounds(alone), errors.mean())
    )


@pytest.mark.parametrize("sites", [3, 8])
def test_folds_from_a_column_are_the_units_though_no_group_says_so(sites):
    errors = np.repeat(np.arange(1, sites + 1), 30) + np.random.default_rng(0).random(30 * sites)
    dataset, splits = dataset_of(np.zeros(len(errors))), kfold(len(errors), sites, shuffle=False)
    by_site, by_row = (
        estimates(dataset, splits, errors, "mae", strategy=each)["mae"]
        for each in ("column", "kfold")
    )
    assert "folds" in by_site.method and np.ptp(bounds(by_site)) > 4 * np.ptp(bounds(by_row))


def test_a_long_tail_in_validation_widens_the_test_interval_upward():
    rng, dataset = np.random.default_rng(0), dataset_of(np.zeros(300))
    light, long = rng.normal(size=300), rng.lognormal(size=300)
    usual, wary = (
        estimates(dataset, kfold(240, 5), each, "rmse", test=holdout(300, 60), tested=light)["rmse"]
        for each in (light, long)
    )
    assert wary.low == usual.low and wary.high - wary.value > 2 * (usual.high - usual.value)


def test_few_events_carry_counts_but_no_other_interval():
    y = np.isin(np.arange(200), [150, 160, 170, 180]).astype(int)
    answers = noisy_classifier(y, np.random.default_rng(0), skill=2)
    found = estimates(dataset_of(y, ["a", "b"]), holdout(200, 100), answers)
    for name in ("roc_auc", "average_precision", "brier", "f1"):
        assert found[name].low is None and "rows of the rarer class, not 4" in found[name].note
    assert found["recall"].low < 0.55 and found["balanced_accuracy"].low < 0.75


def test_a_perfect_score_has_a_lower_bound_that_follows_the_events():
    y = (np.arange(200) % 10 == 0).astype(int)
    found = estimates(dataset_of(y, ["a", "b"]), holdout(200, 100), from_proba(y * 0.9), "roc_auc")
    assert bounds(found["roc_auc"]) == approx(
        stats.binomtest(10, 10).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize("right", [31, 40])
def test_a_proportion_and_its_count_follow_wilson(right):
    dataset = dataset_of(np.ones(50), ["a", "b"])
    found = estimates(dataset, holdout(50, 40), np.arange(50) >= 50 - right, "accuracy", "tp")
    expected = np.array(stats.binomtest(right, 40).proportion_ci(method="wilson"))
    assert bounds(found["accuracy"]) == approx(expected)
    assert bounds(found["tp"]) == approx(40 * expected)


def test_auc_follows_delong_on_the_logit_scale():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)
    answers = noisy_classifier(y, rng)
    p, truth = answers.proba[20:, 1], y[20:]
    wins = p[truth == 1, None] > p[truth == 0]
    auc, error = wins.mean(), np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    expected = expit(
        stats.t.interval(0.95, np.bincount(truth).min() - 1, logit(auc), error / (auc * (1 - auc)))
    )
    found = estimates(dataset_of(y, ["a", "b"]), holdout(100, 80), answers, "roc_auc")
    assert bounds(found["roc_auc"]) == approx(expected)


def test_a_mean_loss_follows_the_studentized_bootstrap():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=110)
    losses = errors[10:] ** 2
    samples = rng.choice(losses, (20_000, 100))
    t = (samples.mean(axis=1) - losses.mean()) / stats.sem(samples, axis=1)
    expected = losses.mean() - np.quantile(t, [0.975, 0.025]) * stats.sem(losses)
    found = estimates(dataset_of(np.zeros(110)), holdout(110, 100), errors, "mse", "rmse")
    assert (
        found["mse"].low == approx(expected[0], rel=0.04) and found["mse"].high > 0.96 * expected[1]
    )
    assert bounds(found["rmse"]) == approx(np.sqrt(bounds(found["mse"])))


@pytest.mark.parametrize("role", ["groups", "times"])
@pytest.mark.parametrize("name", ["accuracy", "roc_auc", "brier", "f1", "jaccard"])
def test_copies_of_a_row_add_no_certainty_once_declared(name, role):
    rng, copied = np.random.default_rng(0), np.arange(44).repeat(25)
    y = np.arange(44) % 2
    answers = noisy_classifier(y, rng).take(copied)

    def width(**roles):
        dataset = dataset_of(y[copied], ["a", "b"], **roles)
        return np.ptp(bounds(estimates(dataset, holdout(1100, 1000), answers, name)[name]))

    assert width(**{role: copied}) > 3 * width()


def test_time_is_cut_into_ten_blocks_that_keep_equal_times_and_groups_whole():
    rows = np.arange(200)
    times = np.datetime64("2020-01-01") + (rows // 7).astype("timedelta64[D]")
    units = Units.of(dataset_of(rows, times=times), rows)
    assert units.count == 10 and not np.diff(units.codes)[np.diff(rows // 7) == 0].any()
    panel = Units.of(dataset_of(rows, times=times, groups=rows % 8), rows)
    assert (panel.kind, panel.count) == ("groups", 8)


@pytest.mark.parametrize("splits", [holdout(40, 30), kfold(40, 4, shuffle=False)])
def test_too_few_units_or_no_variance_give_no_bounds(splits):
    few = dataset_of(np.zeros(40), groups=np.arange(40) // 10)
    estimate = estimates(few, splits, np.arange(40), "mae")["mae"]
    assert estimate.low is None and "5 or more scored groups" in estimate.note
    estimate = estimates(dataset_of(np.zeros(40)), splits, [0.1] * 40, "mae")["mae"]
    assert (estimate.value, estimate.low) == (approx(0.1), None) and "do not vary" in estimate.note


def test_a_rare_cost_still_gets_finite_bounds():
    dataset, cost = dataset_of(np.arange(60) % 2, ["a", "b"]), {"name": "c", "costs": {"fn": 9}}
    estimate = estimates(dataset, holdout(60, 50), np.append(dataset.y[:-1], 0), cost)["c"]
    assert 0 == estimate.low < estimate.value == approx(9 / 50) and estimate.high > 9 * 3 / 50


@pytest.mark.parametrize("rows", [100, 3000])
def test_every_metric_gets_an_interval_around_its_value(rows):
    rng = np.random.default_rng(0)
    y, labels = rng.uniform(5, 9, (rows, 2)), rng.integers(3, size=rows)
    weights = rng.integers(3, size=rows) / 2
    for dataset, answers in [
        (dataset_of(y, weights=weights), y + rng.normal(size=y.shape)),
        (dataset_of(labels, list("abc")), noisy_classifier(labels, rng, classes=3)),
        (dataset_of(labels % 2, list("ab"), weights=weights), noisy_classifier(labels % 2, rng)),
    ]:
        for name, each in estimates(dataset, holdout(rows, rows - 10), answers).items():
            assert each.low < each.value < each.high, name


def test_leave_one_out_pools_its_rows():
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2
    answers = noisy_classifier(y, rng)
    found = estimates(dataset_of(y, ["a", "b"]), kfold(30, 30), answers, pooled=True)
    assert found["recall"].value == approx(answers.values[y == 1].mean())
    assert found["tp"].value == answers.values[y == 1].sum() and "Wilson" in found["recall"].method
    assert found["roc_auc"].value is None and "cannot be ranked" in found["roc_auc"].note


@pytest.mark.parametrize("slips", [0, 1])
def test_a_few_subjects_of_one_class_each_give_little_certainty(slips):
    subject = np.arange(12).repeat(50)
    dataset = dataset_of(subject % 2, ["a", "b"], groups=subject)
    answers = np.where(np.arange(600) < slips, 1, dataset.y)
    names = ("accuracy", "balanced_accuracy", "specificity", "f1")
    for name, each in estimates(dataset, kfold(600, 3, shuffle=False), answers, *names).items():
        assert each.low < 0.8, name
