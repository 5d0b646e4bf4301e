import numpy as np
import pytest
from helpers.splits import dataset_of, labels

from valflow.splits.inner import inner_folds, inner_holdout, needs_own_inner_splits

ROW = np.arange(120)
DRAWN = np.sort(np.random.default_rng(0).choice(ROW[20:], 100))


@pytest.mark.parametrize("group", [None, ROW % 15])
@pytest.mark.parametrize("time", [None, ROW[::-1] // 4])
def test_roles_and_copies_never_straddle(group, time):
    dataset = dataset_of(labels(a=90, b=30), group=group, time=time)
    folds = inner_folds(dataset, DRAWN, 4, seed=0)
    assert len(folds) == 4
    for positions in [*folds, inner_holdout(dataset, DRAWN, 0.2, seed=0)]:
        train, scored = (DRAWN[each] for each in positions)
        assert len(train) and len(scored) and not set(train) & set(scored)
        assert group is None or not set(group[train]) & set(group[scored])
        assert time is None or time[train].max() < time[scored].min()
    if time is None:
        assert sorted(np.concatenate([scored for _, scored in folds])) == list(range(100))


def test_folds_shrink_so_that_each_has_both_classes():
    dataset = dataset_of(labels(a=117, b=3))
    folds = inner_folds(dataset, ROW, 5, seed=0)
    assert [np.bincount(dataset.y[scored]).tolist() for _, scored in folds] == [[39, 1]] * 3


def test_folds_shrink_to_the_groups_or_times_there_are():
    assert len(inner_folds(dataset_of(120, group=ROW % 3), ROW, 5, seed=0)) == 3
    assert len(inner_folds(dataset_of(120, time=ROW % 3), ROW, 5, seed=0)) == 2


def test_a_holdout_is_stratified():
    dataset = dataset_of(labels(a=100, b=20))
    _, watched = inner_holdout(dataset, ROW, 0.1, seed=0)
    assert np.bincount(dataset.y[watched]).tolist() == [10, 2]


def test_early_folds_of_one_class_are_skipped():
    dataset = dataset_of(["a"] * 50 + ["a", "b"] * 35, time=ROW)
    assert [len(train) for train, _ in inner_folds(dataset, ROW, 5, seed=0)] == [60, 80, 100]


@pytest.mark.parametrize("role", ["group", "time"])
def test_rows_that_cannot_be_split(role):
    dataset = dataset_of(120, **{role: ROW * 0})
    with pytest.raises(ValueError, match=f"one {role}"):
        inner_folds(dataset, ROW, 3, seed=0)
    with pytest.raises(ValueError, match=f"one {role}"):
        inner_holdout(dataset, ROW, 0.2, seed=0)


def test_plain_rows_can_be_left_to_the_estimator():
    assert not needs_own_inner_splits(dataset_of(120), ROW)
    assert needs_own_inner_splits(dataset_of(120), DRAWN)
    assert needs_own_inner_splits(dataset_of(120, group=ROW), ROW)
    assert needs_own_inner_splits(dataset_of(120, time=ROW), ROW)
