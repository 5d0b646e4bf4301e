import numpy as np
import pandas as pd
import pytest
from helpers.splits import by, dataset_of, plan_of, sides
from sklearn.model_selection import TimeSeriesSplit


def rolled(times, **keys):
    """For each fold, the first and last time that trains and that is scored."""
    times = pd.DatetimeIndex(times)
    splits = plan_of(dataset_of(len(times), time=times), validate=by("rolling", **keys)).validation
    ends = [times[[*split.train[[0, -1]], *split.scored[[0, -1]]]] for split in splits]
    return [" ".join(each.strftime("%m-%d")) for each in ends]


@pytest.mark.parametrize(
    ("keys", "theirs"),
    [
        ({}, {}),
        ({"gap": 3}, {"gap": 3}),
        ({"horizon": 7, "gap": 2, "window": 20}, {"test_size": 7, "gap": 2, "max_train_size": 20}),
    ],
)
def test_distinct_times_give_scikit_learns_time_series_split(keys, theirs):
    plan = plan_of(dataset_of(100, time=range(100)), validate=by("rolling", **keys))
    expected = TimeSeriesSplit(**theirs).split(range(100))
    assert sides(plan.validation) == [(list(a), list(b)) for a, b in expected]


def test_a_horizon_with_a_gap_ends_at_the_last_day():
    days = pd.date_range("2023-01-01", "2023-03-31").repeat(2)
    expected = ["01-01 02-24 03-04 03-17", "01-01 03-10 03-18 03-31"]
    assert rolled(days, folds=2, horizon="14d", gap="1w") == expected
    assert rolled(days, folds=2, horizon="2 weeks", gap=7) == expected
    assert rolled(days, folds=2, horizon="14", gap="168h") == expected


def test_a_step_and_a_window():
    days = pd.date_range("2023-01-01", "2023-01-31")
    assert rolled(days, folds=2, horizon="5d", step="2d", window="10d") == [
        "01-15 01-24 01-25 01-29",
        "01-17 01-26 01-27 01-31",
    ]


def test_months_follow_the_calendar():
    ends = pd.date_range("2022-10-31", "2023-02-28", freq="ME")
    assert rolled(ends, folds=2, horizon="1mo") == [
        "10-31 12-31 01-31 01-31",
        "10-31 01-31 02-28 02-28",
    ]


@pytest.mark.parametrize("step", ["1d", "1h"])
def test_a_weekend_or_a_short_step_gives_no_empty_or_repeated_fold(step):
    weekdays = pd.bdate_range("2023-01-02", "2023-01-10")
    folds = rolled(weekdays, folds=3, horizon="1d", step=step)
    assert [fold[-5:] for fold in folds] == ["01-06", "01-09", "01-10"]


def test_a_holdout_is_the_latest_rows_and_never_cuts_through_one_time():
    time = np.random.default_rng(0).permutation(np.repeat(np.arange(10), 7))
    plan = plan_of(dataset_of(70, time=time), by("holdout", size=16))
    assert set(time[plan.test[0].scored]) == {8, 9} and len(plan.test[0].scored) == 14
    assert plan.validation_strategy == "rolling"


def test_the_gap_before_a_test_fold_is_not_validated_on():
    plan = plan_of(dataset_of(100, time=range(100)), by("rolling", folds=1, horizon=10, gap=5))
    assert plan.validation[-1].scored[-1] == plan.test[0].train[-1] == 84


def test_a_panel_scores_later_rows_of_other_groups():
    shop, day = np.divmod(np.arange(12 * 50), 50)
    plan = plan_of(dataset_of(600, group=shop, time=day), "holdout")
    (test,) = plan.test
    assert (len(test.train), len(test.scored)) == (8 * 40, 4 * 10)
    for split in [test, *plan.validation]:
        assert not set(shop[split.train]) & set(shop[split.scored])
        assert day[split.train].max() < day[split.scored].min()


def test_short_lived_groups_lose_only_the_rows_across_the_cut():
    (test,) = plan_of(dataset_of(100, group=np.arange(100) // 6, time=range(100)), "holdout").test
    assert sides([test]) == [(list(range(80)), list(range(84, 100)))]
