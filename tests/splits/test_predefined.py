import numpy as np
from helpers.splits import by, dataset_of, plan_of, sides

PARTS = dataset_of(6, {"part": ["train", "val", "test"] * 2})
FILES = {"val.csv": np.arange(20, 25), "test.csv": np.arange(25, 30)}


def part(held_out=None):
    return by("column", column="part", held_out=held_out)


def test_one_column_serves_both_levels():
    plan = plan_of(PARTS, part("test"), part("val"))
    assert sides(plan.validation) == [([0, 3], [1, 4])]
    assert sides(plan.test) == [([0, 1, 3, 4], [2, 5])]
    assert plan.description == "test on part = test, then validation on part = val"


def test_a_fold_for_each_value_nests():
    plan = plan_of(PARTS, part(), part())
    assert [split.name for split in plan.test] == ["test", "train", "val"]
    assert [[split.name for split in inner] for inner in plan.inner] == [
        ["train", "val"],
        ["test", "val"],
        ["test", "train"],
    ]
    assert len(plan.validation) == 3


def test_several_values_are_held_out_together_and_gaps_train():
    dataset = dataset_of(4, {"part": [2003, 2004, np.nan, 2005]})
    (split,) = plan_of(dataset, validate=part([2004, "2005"])).validation
    assert (split.name, sides([split])) == ("2004, 2005", [([0, 2], [1, 3])])


def test_three_files():
    dataset = dataset_of(30, held_out_files=FILES)
    plan = plan_of(dataset, by("file", path="test.csv"), by("file", path="val.csv"))
    assert sides(plan.validation) == [(list(range(20)), list(range(20, 25)))]
    assert sides(plan.test) == [(list(range(25)), list(range(25, 30)))]


def test_test_rows_are_never_drawn_from_the_validation_file():
    dataset = dataset_of(25, held_out_files=FILES)
    plan = plan_of(dataset, by("kfold", folds=4), by("file", path="val.csv"))
    assert sorted(np.concatenate([split.scored for split in plan.test])) == list(range(20))
    for (split,) in [plan.validation, *plan.inner]:
        assert split.scored.tolist() == list(range(20, 25))
