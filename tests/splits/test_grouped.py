import numpy as np
import pytest
from helpers.splits import by, dataset_of, plan_of


def patients(count, sick=0.1):
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat(np.arange(count), random.integers(1, 12, count)))
    return dataset_of(np.where(group < sick * count, "sick", "well"), group=group)


def partition(splits):
    return frozenset(frozenset(split.scored.tolist()) for split in splits)


@pytest.mark.parametrize("count", [200, 20_000])
def test_folds_are_balanced_and_stratified(count):
    dataset = patients(count)
    splits = plan_of(dataset).validation
    assert sorted(np.concatenate([split.scored for split in splits])) == list(range(len(dataset)))
    sizes = np.array([np.bincount(dataset.y[split.scored]) for split in splits])
    assert sizes.sum(1) == pytest.approx(len(dataset) / 5, rel=0.03)
    assert sizes[:, 0] == pytest.approx(sizes[:, 0].mean(), rel=0.15)


def test_groups_of_mixed_classes_are_stratified_too():
    random = np.random.default_rng(0)
    dataset = dataset_of(
        np.where(random.random(2000) < 0.02, "a", "b"), group=np.arange(2000) // 20
    )
    rare = [(dataset.y[split.scored] == 0).sum() for split in plan_of(dataset).validation]
    assert np.ptp(rare) <= 1


def test_a_giant_group_gets_a_fold_to_itself():
    dataset = dataset_of(5000, group=np.maximum(np.arange(5000), 2999))
    sizes = sorted(len(split.scored) for split in plan_of(dataset).validation)
    assert sizes == pytest.approx([500] * 4 + [3000], rel=0.03)


def test_repeats_and_seeds_differ_even_when_no_two_groups_are_the_same_size():
    group = np.repeat(np.arange(30), np.arange(1, 31))
    dataset = dataset_of(len(group), group=group)
    splits = plan_of(dataset, validate=by("kfold", repeats=4)).validation
    found = {partition(splits[start : start + 5]) for start in range(0, 20, 5)}
    assert len(found | {partition(plan_of(dataset, seed=1).validation)}) == 5


def test_a_holdout_is_a_share_of_rows_and_any_group_may_be_in_it():
    dataset = patients(100, sick=0.2)
    splits = plan_of(dataset, validate=by("holdout", size=0.3, repeats=40)).validation
    for split in splits:
        assert len(split.scored) == pytest.approx(0.3 * len(dataset), abs=6)
        assert (dataset.y[split.scored] == 0).mean() == pytest.approx(
            (dataset.y == 0).mean(), abs=0.06
        )
    assert len(set(np.concatenate([split.scored for split in splits]))) == len(dataset)


def test_a_holdout_of_few_groups_has_both_classes_on_both_sides():
    group = np.arange(60) // 10
    dataset = dataset_of(np.where(group < 2, "a", "b"), group=group)
    for split in plan_of(dataset, validate=by("holdout", repeats=5)).validation:
        assert set(dataset.y[split.scored]) == set(dataset.y[split.train]) == {0, 1}


def test_bootstrap_draws_whole_groups():
    dataset = patients(30)
    (split,) = plan_of(dataset, validate=by("bootstrap", repeats=1)).validation
    copies = np.bincount(split.train, minlength=len(dataset))
    assert copies.max() > 1
    assert all(len(set(copies[dataset.groups == group])) == 1 for group in range(30))


@pytest.mark.parametrize(
    ("group", "names"), [(["York", "Bath", "York"], ["Bath", "York"]), ([12, 7, 12], ["7", "12"])]
)
def test_left_out_groups_name_their_folds(group, names):
    splits = plan_of(dataset_of(3, group=group), validate="loo").validation
    assert [(s.name, s.scored.tolist()) for s in splits] == [(names[0], [1]), (names[1], [0, 2])]
