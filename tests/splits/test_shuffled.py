import warnings

import numpy as np
import pytest
from helpers.splits import by, dataset_of, labels, plan_of, sides
from sklearn import model_selection as sk


def sklearn_sides(splitter, dataset, pool):
    with warnings.catch_warnings(action="ignore"):
        made = list(splitter.split(pool, dataset.y[pool]))
    return [(sorted(pool[train]), sorted(pool[scored])) for train, scored in made]


@pytest.mark.parametrize(
    ("y", "stratify", "holdout", "kfold"),
    [
        (103, True, sk.ShuffleSplit, sk.RepeatedKFold),
        (labels(a=80, b=21, c=2), True, sk.StratifiedShuffleSplit, sk.RepeatedStratifiedKFold),
        (labels(a=80, b=23), False, sk.ShuffleSplit, sk.RepeatedKFold),
    ],
)
@pytest.mark.parametrize("size", [0.3, 17])
def test_both_levels_are_scikit_learns(y, stratify, holdout, kfold, size):
    dataset, rows = dataset_of(y), np.arange(103)
    test = by("holdout", size=size, repeats=3, stratify=stratify)
    plan = plan_of(dataset, test, by("kfold", folds=4, repeats=2, stratify=stratify), seed=7)
    folds = kfold(n_splits=4, n_repeats=2, random_state=7)
    outer = holdout(3, test_size=size, random_state=7)
    assert sides(plan.test) == sklearn_sides(outer, dataset, rows)
    assert sides(plan.validation) == sklearn_sides(folds, dataset, rows)
    for split, inner in zip(plan.test, plan.inner, strict=True):
        assert sides(inner) == sklearn_sides(folds, dataset, split.train)
    assert [split.repeat for split in plan.validation] == [0] * 4 + [1] * 4
    assert plan.validation[-1].name == "fold 7"


def test_the_default_protocol():
    plan = plan_of(dataset_of(labels(a=50, b=50)), "holdout")
    assert plan.description == "20% test holdout, then 5-fold cross-validation, stratified"
    assert [split.train_size for split in plan.test + plan.validation] == [80] + [64] * 5
    assert plan.inner == []


@pytest.mark.filterwarnings("error")
def test_a_class_of_one_row_trains_and_the_others_stay_stratified():
    dataset = dataset_of(labels(a=80, b=20, c=1))
    for split in plan_of(dataset, by("holdout", size=20, repeats=5)).test:
        assert np.bincount(dataset.y[split.scored]).tolist() == [16, 4]


def test_classes_that_are_all_smaller_than_the_folds():
    dataset = dataset_of(labels(a=4, b=3, c=3))
    folds = plan_of(dataset).validation
    assert [np.bincount(dataset.y[split.scored]).max() for split in folds] == [1] * 5


def test_bootstrap_scores_exactly_the_rows_not_drawn():
    dataset = dataset_of(labels(a=180, b=20))
    splits = plan_of(dataset, validate="bootstrap").validation
    assert len(splits) == 25
    for split in splits:
        assert np.bincount(dataset.y[split.train]).tolist() == [180, 20]
        assert set(split.scored) == set(range(200)) - set(split.train)
    assert np.mean([len(split.scored) for split in splits]) == pytest.approx(200 / np.e, rel=0.05)


def test_only_row_wise_leave_one_out_is_pooled():
    assert plan_of(dataset_of(6), validate="loo").pooled
    assert plan_of(dataset_of(6), "loo", by("kfold", folds=2)).test_pooled
    assert plan_of(dataset_of(6, group=range(6)), validate="loo").pooled
    assert not plan_of(dataset_of(6, group=list("aabbcc")), validate="loo").pooled


@pytest.mark.parametrize("rows", [10, 5000])
def test_train_where_drops_training_rows_only(rows):
    plan = plan_of(dataset_of(rows, trainable=np.arange(rows) % 2 == 0), validate="loo")
    assert [split.scored[0] for split in plan.validation] == list(range(rows))
    for split in plan.validation[:4]:
        expected = [row for row in range(0, rows, 2) if row != split.scored[0]]
        assert (split.train.tolist(), split.train_size) == (expected, len(expected))
        assert len(split.pool) == rows


def test_leave_one_out_takes_linear_memory():
    plan = plan_of(dataset_of(5000, trainable=np.arange(5000) > 9), validate="loo")
    fields = [value for split in plan.validation for value in vars(split).values()]
    arrays = {id(value): value.size for value in fields if isinstance(value, np.ndarray)}
    assert sum(arrays.values()) <= 3 * 5000
