import numpy as np
import pandas as pd
import pytest

from valflow.config.splits import SplitterSettings
from valflow.data.filters import rows_with
from valflow.errors import InputError

DATA = {
    "Size": [0.5, 1.5, 2.5, 3.5],
    "shop": ["b", "a", "b", None],
    "day": ["2024-01-02 08:00", "2024-01-01 08:00", "2024-01-03 08:00", "2024-02-01 08:00"],
    "w": [1, 2, 0, -1],
    "y": [1.5, 2.5, 3.5, 4.5],
}


def labelled(labels):
    return {"x": np.sin(np.arange(len(labels))), "y": labels}


@pytest.mark.parametrize(
    ("labels", "classes", "positive"),
    [
        (["0", "1", "1"], [0, 1], 1),
        (["10", "9", "10.0"], [9, 10], 9),
        (["-1", "1", "1"], [-1, 1], 1),
        (["TRUE", "false", "true"], [False, True], True),
        (["Yes", "No", " Yes "], ["No", "Yes"], "Yes"),
        (["well", "sick", "well"], ["sick", "well"], "sick"),
        (["01", "02", "02"], ["01", "02"], "01"),
        (["+", "-", "-"], ["+", "-"], "+"),
        (["None", "Mild", "Severe"], ["Mild", "None", "Severe"], None),
    ],
)
def test_labels_are_as_written(load, labels, classes, positive):
    dataset = load(labelled(labels), task="classification")
    assert len(dataset) == 3 and repr(dataset.classes.tolist()) == repr(classes)
    assert dataset.positive == (None if positive is None else classes.index(positive))


@pytest.mark.parametrize(("labels", "named"), [(["no", "yes"], False), ([2, 4], "2"), ("FT", "f")])
def test_positive_may_be_written_another_way(load, labels, named):
    assert load(labelled(list(labels)), positive=named).positive == 0


@pytest.mark.parametrize("labels", [["a", "NA", "b", "?", ""], ["1.5", "None", "2.5", "-", ""]])
def test_rows_without_a_target_are_dropped_and_reported(load, labels):
    dataset = load(labelled(labels))
    assert dataset.row_labels.tolist() == [0, 2] and "3 of 5" in dataset.findings[0].message


@pytest.mark.parametrize(
    ("labels", "task"),
    [([0, 1, 2] * 5, "classification"), (range(30), "regression"), ([0.5, 1.5], "regression")],
)
def test_the_task_follows_from_the_target(load, labels, task):
    assert load(labelled(labels)).task == task


def test_a_vector_target(load):
    dataset = load(DATA, target=["y", "size"])
    assert dataset.y[0].tolist() == [1.5, 0.5] and dataset.target == ["y", "Size"]


@pytest.mark.parametrize(
    ("labels", "keys", "key", "cause"),
    [
        ([0.5, 1.5, 2.5], {"task": "classification"}, "target", "continuous"),
        (range(200), {"task": "classification"}, "target", "continuous"),
        (["a", "b"], {"task": "regression"}, "target", "regressor needs numbers"),
        (["a", "a"], {}, "target", "in every row"),
        (["yes", "Yes", "no"], {}, "target", "letter case"),
        (["NA", "?"], {}, "target", "No row is left"),
        (["1.5", "inf"], {"task": "regression"}, "types", "line 3"),
        (["1.5", "2.5", "soon"], {"task": "regression"}, "types", "line 4"),
        (["bad", "good"], {"positive": "bda"}, "positive", "'bad'"),
        (["a", "b", "c"], {"positive": "a"}, "positive", "two classes"),
        ([0.5, 1.5], {"positive": 1}, "positive", "regression"),
        ([0, 1], {"target": ["y", "x"], "task": "classification"}, "target", "regressors"),
        ([0, 1], {"features": ["x", "y"]}, "features", "is the target"),
        ([0, 1], {"exclude": ["x"]}, "features", "No column is left"),
        ([0, 1], {"target": "yy"}, "target", "'y'"),
        ([0, 1], {"types": {"xx": "text"}}, "types", "'x'"),
        ([0, 1], {"where": {"x": {"min": 5}}}, "where", "No row is left"),
        ([0, 1], {"train_where": {"x": 5}}, "train_where", "No row is left"),
    ],
)
def test_a_mistake_is_named(refused, labels, keys, key, cause):
    error = refused(labelled(labels), **keys)
    assert error.key[0] == key and cause in str(error)


def test_types_vouches_for_odd_labels(load):
    assert load(labelled(["Aa", "aa"]), types={"y": "categorical"}).y.tolist() == [0, 1]
    assert load(labelled([0.5, 1.5]), types={"y": "categorical"}).classes[0] == "0.5"


def test_roles_are_no_features_unless_listed(load):
    keys = {"group": "SHOP", "time": "day", "weight": "w", "where": {"shop": {}}}
    dataset = load(DATA, **keys)
    assert dataset.features == ["Size"] and dataset.roles["group"] == "shop"
    assert dataset.groups.tolist() == [1, 0, 1] and dataset.weights.tolist() == [1, 2, 0]
    assert dataset.times.argsort().tolist() == [1, 0, 2]
    assert load(DATA, **keys, features=["day", "size"]).features == ["day", "Size"]


@pytest.mark.parametrize(("role", "column"), [("group", "shop"), ("weight", "w"), ("time", "shop")])
def test_a_bad_role_is_named_by_its_line(refused, role, column):
    error = refused(DATA, **{role: column})
    assert error.key == (role,) and "line 5:" in str(error)


def test_long_group_ids_are_not_rounded_together(load):
    ids = [2**60, 2**60 + 1]
    assert load({**labelled([0, 1]), "who": ids}, group="who").groups.tolist() == [0, 1]


def test_columns_of_splits_and_models_are_kept_but_no_features(load_both):
    splitters = {"test": SplitterSettings(strategy="column", column="SHOP")}
    dataset, inputs = load_both(DATA, features=["size"], splitters=splitters, also={"W": ()})
    assert list(dataset.frame) == ["Size", "shop", "w", "day"] and dataset.features == ["Size"]
    assert dataset.unused == ["day"]
    assert dataset.column_named("SHOP") == "shop" and list(inputs.columns) == ["Size", "w"]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"shop": "b"}, [0, 2]),
        ({"shop": ["a", None]}, [1, 3]),
        ({"size": {"min": 1.5, "max": 2.5}, "w": [2, 9]}, [1]),
        ({"day": {"max": "2024-01-02"}}, [0, 1]),
        ({"day": {"max": "2024-01-02 07:00"}}, [1]),
        ({"day": {"min": "2024-01-02", "max": "2024-01"}}, [0, 2]),
        ({"y": {"max": 3}}, [0, 1]),
    ],
)
def test_where_drops_rows_and_train_where_marks_them(load, where, rows):
    assert load(DATA, where=where).row_labels.tolist() == rows
    assert np.flatnonzero(load(DATA, train_where=where).trainable).tolist() == rows


def test_rows_that_where_drops_need_not_be_readable(load):
    data = {"x": [0.5, 1.5, 2.5, 3.5, "void"], "ok": [*"aaaab"], "y": [0, 1, 0, 1, 2]}
    dataset = load(data, where={"ok": "a"})
    assert dataset.classes.tolist() == [0, 1] and dataset.types["x"] == "numeric"


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([2005.0, 2004.0], [2005, "2005", 2005.0]),
        (pd.Categorical(["2005", "x"]), [2005, "2005", 2005.0]),
        (pd.Categorical(["F", "T"]), ["F", "f", False]),
        ([0.0, 1.0], [False, "false", "F"]),
        (pd.to_datetime(["2024-01-31", "2024-02-01"]), ["2024-01-31", "31 Jan 2024"]),
    ],
)
def test_config_values_match_typed_columns(values, written):
    for value in written:
        assert rows_with(pd.Series(values), [value]).tolist() == [True, False]


def test_a_value_that_no_row_has_is_named():
    with pytest.raises(InputError, match="Did you mean 'open'"):
        rows_with(pd.Series(["open", "shut"], dtype="category"), ["opne"])


def test_a_held_out_file_follows_the_main_one(load, refused, write):
    main = "x,kind,y\n0.5,a,u\n1.5,b,v\n"
    splitters = {"test": SplitterSettings(strategy="file", path="test.csv")}
    write("Y;kind;X;more\n;a;1;0\nv;c;2.5;0\n", "test.csv")
    dataset = load(main, splitters=splitters)
    assert dataset.held_out_files["test.csv"].tolist() == [2]
    assert dataset.frame.iloc[2].tolist() == [2.5, "c"] and dataset.row_labels.tolist() == [0, 1, 1]
    write("x,y\n2.5,v\n", "test.csv")
    assert "'kind'" in str(refused(main, splitters=splitters))
    assert len(load(main, splitters=splitters, exclude="kind")) == 3
    write("x,kind,y\n2.5,a,v.\n", "test.csv")
    assert "'v.'" in str(refused(main, splitters=splitters))


def test_the_digest_sees_every_value_and_role(load):
    frame = pd.DataFrame({"x": np.sin(np.arange(20_000)), "w": 1, "kind": "a", "y": 0.5})
    digests = [load(frame).digest, load(frame, weight="w").digest]
    digests.append(load(frame, train_where={"x": {"min": 0}}).digest)
    for name, value in {"x": 9, "kind": "b", "y": 1.5}.items():
        changed = frame.copy()
        changed.loc[15_000, name] = value
        digests.append(load(changed).digest)
    assert len(set(digests)) == 6 and {len(digest) for digest in digests} == {32}
