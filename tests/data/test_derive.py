import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
DATA = {
    "a": RANDOM.uniform(1, 5, 200),
    "b": [*RANDOM.integers(1, 4, 199), None],
    "name": ["Mr. Ito", "Ms. Roy"] * 100,
    "other": RANDOM.normal(size=200),
    "y": RANDOM.normal(size=200),
}


def add(frame):
    frame["ratio"] = frame["a"] / frame["b"]
    frame["title"] = frame["name"].str.split(".").str[0] + "!"
    return frame


def test_derived_columns_are_features_and_are_made_again_for_new_rows(load_both):
    dataset, inputs = load_both(DATA, derive={"import": add}, exclude=["name"])
    assert dataset.features == ["a", "b", "other", "ratio", "title"]
    new = pd.DataFrame({"a": ["4"], "b": [2], "name": ["Dr. Li"]})
    prepared = inputs.narrowed(["ratio", "title"]).prepare(new)
    assert prepared[["ratio", "title"]].iloc[0].tolist() == [2, "Dr!"]
    assert inputs.narrowed(["other"]).columns == {"other": "numeric"}
    assert inputs.narrowed(["other"]).derivation is None


def test_derived_columns_take_roles_and_filter(load):
    keys = {"group": "title", "segments": "title", "where": {"ratio": {"max": 2}}}
    dataset = load(DATA, derive={"import": add}, **keys)
    assert dataset.frame["ratio"].max() <= 2 and set(dataset.groups) == {0, 1}


def test_derive_may_clean_and_drop_columns(load_both):
    def clean(frame):
        return frame.assign(a=frame["a"].str.lstrip("<").astype(float)).drop(columns="other")

    data = {**DATA, "a": [*DATA["a"][:-1], "<0.5"]}
    dataset, inputs = load_both(data, derive={"import": clean})
    assert dataset.features == ["a", "b", "name"] and dataset.frame["a"].iloc[-1] == 0.5
    assert inputs.narrowed(["a"]).prepare(pd.DataFrame(data))["a"].equals(dataset.frame["a"])


def test_a_column_that_matters_in_one_row_is_needed(load_both):
    def count_gaps(frame):
        return frame.assign(gaps=frame.isna().sum(axis=1))

    assert "b" in load_both(DATA, derive={"import": count_gaps})[1].narrowed(["gaps"]).columns


@pytest.mark.parametrize(
    "make",
    [
        lambda frame: frame["a"] - frame["a"].mean(),
        lambda frame: frame["a"].rank(),
        lambda frame: frame["a"].shift(),
        lambda frame: frame.groupby("name")["a"].transform("mean"),
        lambda frame: frame["b"].fillna(frame["b"].median()),
        lambda frame: frame["a"].clip(upper=frame["a"].quantile(0.995)),
        lambda frame: frame["name"].astype("category").cat.codes,
        lambda frame: frame.index,
    ],
)
def test_a_function_of_other_rows_is_refused(refused, make):
    error = refused(DATA, derive={"import": lambda frame: frame.assign(new=make(frame))})
    assert error.key == ("derive",) and "row by row" in str(error)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda frame: frame.assign(new=frame["y"]), "never gets the target"),
        (lambda frame: frame.assign(y=1), "may not return the target"),
        (lambda frame: frame.dropna(), "returned 199"),
        (lambda frame: None, "returned NoneType"),
        ("math.pi", "not a function"),
    ],
)
def test_a_faulty_function_is_named(refused, function, cause):
    assert cause in str(refused(DATA, derive={"import": function}))


def by_a_pattern(frame):
    return frame.assign(new=frame.filter(like="n_").sum(axis=1))


def by_the_largest(frame):
    return frame.assign(new=frame.filter(like="n_").max(axis=1))


def by_a_default(frame):
    return frame.assign(new=frame["n_a"] + frame.get("n_b", 0))


def by_a_stand_in(frame):
    return frame.assign(new=frame["n_a"].fillna(frame.get("n_b", 0)))


def by_a_word(frame):
    return frame.assign(new=(frame.filter(like="code_") == "E11").any(axis=1))


def by_a_table(frame):
    codes = frame.filter(like="code_").map({"E11": 1, "J45": 0}.__getitem__)
    return frame.assign(new=codes.sum(axis=1))


@pytest.mark.parametrize(
    ("function", "needs"),
    [
        *(
            (each, ["n_a", "n_b"])
            for each in (by_a_pattern, by_the_largest, by_a_default, by_a_stand_in)
        ),
        *((each, ["code_a", "code_b"]) for each in (by_a_word, by_a_table)),
    ],
)
def test_a_column_is_needed_though_training_never_shows_its_effect(load_both, function, needs):
    columns = {"n_a": [1, 4, 2] * 9, "n_b": 0, "code_a": ["E11", "J45", "J45"] * 9, "code_b": "J45"}
    columns |= {"other": [3, 1, 2] * 9, "word": "x", "y": [0.5, 2, 1] * 9}
    _, inputs = load_both(columns, derive=function, features=["new"])
    assert list(inputs.columns) == needs
