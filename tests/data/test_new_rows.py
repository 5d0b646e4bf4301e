import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from valflow.config.datasets import ReadSettings
from valflow.data.new_rows import read_new_rows
from valflow.errors import InputError

TRAINING = """count,zip,region,member,answer,day,y
1,007,NA,true,True,31/01/2024,1.5
,120,EU,false,maybe,01/02/2024,2.5
3,,NA,,False,,3.5
"""


@pytest.fixture
def trained(load_both):
    return load_both(TRAINING)


@pytest.mark.parametrize(
    "arrive",
    [
        lambda typed: pd.read_csv(io.StringIO(TRAINING)),
        lambda typed: pd.read_csv(io.StringIO(TRAINING), dtype=str, keep_default_na=False),
        lambda typed: pd.read_csv(io.StringIO(TRAINING), dtype_backend="pyarrow"),
        lambda typed: pd.DataFrame(json.loads(typed.to_json(orient="records", date_format="iso"))),
        lambda typed: typed.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}"),
    ],
    ids=["pandas", "strings", "arrow", "json", "other names"],
)
def test_whatever_arrives_gets_the_training_types(trained, arrive):
    dataset, inputs = trained
    raw = arrive(dataset.frame)
    pd.testing.assert_frame_equal(inputs.prepare(raw), dataset.frame)
    for row in range(3):
        pd.testing.assert_frame_equal(inputs.prepare(raw[row:][:1]), dataset.frame[row:][:1])


@pytest.mark.parametrize("gap", [None, np.nan])
def test_columns_of_gaps_and_no_rows_keep_their_types(trained, gap):
    dataset, inputs = trained
    raw = pd.DataFrame({name: [gap] for name in inputs.columns})
    for rows in (raw, raw[:0]):
        assert inputs.prepare(rows).dtypes.equals(dataset.frame.dtypes)


def test_an_unseen_level_moves_no_code(trained):
    prepared = trained[1].narrowed(["region"]).prepare(pd.DataFrame({"region": ["AS", "eu"]}))
    assert prepared["region"].cat.categories.tolist() == ["EU", "NA", "AS"]
    assert prepared["region"].tolist() == ["AS", "EU"]


def test_a_missing_column_and_a_bad_value_are_named(trained):
    inputs = trained[1].narrowed(["count"])
    with pytest.raises(ValueError, match=r"lacks: 'count'.*'counts'"):
        inputs.prepare(pd.DataFrame({"counts": [1]}))
    with pytest.raises(ValueError, match="'count', 'many' is not a number"):
        inputs.prepare(pd.DataFrame({"count": ["many"]}))


def test_inputs_pickle_without_the_path(trained, tmp_path):
    dataset, inputs = trained
    pickled = pickle.dumps(inputs)
    assert b"data.csv" not in pickled and tmp_path.name.encode() not in pickled
    assert pickle.loads(pickled).prepare(dataset.frame).equals(dataset.frame)


@pytest.fixture
def predictable(write):
    def predictable(inputs, content, name="new.csv", keep=(), **read):
        rows = read_new_rows(write(content, name), inputs, list(keep), ReadSettings(**read))
        return inputs.prepare(rows).astype(object).fillna("gap").to_numpy().tolist()

    return predictable


def test_one_row_is_read_by_the_training_rules(trained, predictable):
    inputs = trained[1].narrowed(["zip", "day"])
    expected = [["007", pd.Timestamp("2024-04-03")]]
    assert predictable(inputs, "DAY,extra,zip\n03/04/2024,x,007\n") == expected
    assert predictable(inputs, '{"day": "2024-04-03", "zip": 7}', "new.jsonl") == expected
    assert predictable(inputs, "day,zip\n04/03/2024,7\n", date_format="%m/%d/%Y") == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("count\n1\n\n3\n\n", [1, "gap", 3]),
        ('count\n1\n""\n', [1, "gap"]),
        ("count\n1,5\n2,5\n", [1.5, 2.5]),
        ("count,other\n1,a\n,\n3,b\n,\n", [1, "gap", 3, "gap"]),
        ("count\n", []),
    ],
)
def test_one_row_for_each_row(trained, predictable, content, expected):
    assert predictable(trained[1].narrowed(["count"]), content) == [[each] for each in expected]


@pytest.mark.parametrize(
    "content",
    [
        "1.5,u,a\n2.5,v,b\n",
        "1.5,a\n2.5,b\n",
        "kind,size\na,1.5\nb,2.5\n",
        "p,q,r\n1.5,u,a\n2.5,v,b\n",
    ],
)
def test_training_names_serve_files_with_and_without_a_header(load_both, predictable, content):
    read = {"columns": ["size", "y", "kind"], "skip": 1}
    _, inputs = load_both("p,q,r\n1.5,u,a\n2.5,v,b\n", read=read)
    assert predictable(inputs, content) == [[1.5, "a"], [2.5, "b"]]


@pytest.mark.parametrize(
    "content",
    [
        "Export\nété;kind\n1.234;café\n".encode("cp1252"),
        "été,kind\n1234,café\n",
        'été,kind\n"1,234.0",café\n',
    ],
)
def test_new_files_need_not_share_the_training_files_quirks(load_both, predictable, content):
    read = {"encoding": "cp1252", "sep": ";", "decimal": ",", "skip": 1}
    _, inputs = load_both("Export\nété;kind;y\n1,5;café;0\n2;b;1\n".encode("cp1252"), read=read)
    assert predictable(inputs, content) == [[1234, "café"]]
    assert predictable(inputs, "été,kind\n1.234,b\n") == [[1.234, "b"]]


def test_kept_columns_are_as_written(trained, write):
    path = write("ID,count,price\n" + "007,1,1.50\n" * 120)
    rows = read_new_rows(path, trained[1].narrowed(["count"]), ["id", "price"], None)
    assert rows.iloc[-1].tolist() == [1, "007", "1.50"]


@pytest.mark.parametrize(
    ("content", "keep", "cause"),
    [
        ("count,z\n1,a\nmany,b\n", [], "line 3: in the column 'count'"),
        ("z,w\na,b\n", [], "lacks: 'count'"),
        ("count,count\n1,2\n", [], "more than one"),
        ("count,name\n1,a\n", ["nme"], "'name'"),
    ],
)
def test_a_bad_new_file_is_named(trained, predictable, content, keep, cause):
    with pytest.raises(InputError, match=cause):
        predictable(trained[1].narrowed(["count"]), content, keep=keep)


@pytest.mark.parametrize(
    ("trained", "cell", "beside", "expected"),
    [
        (["1,000.5", "2.5"], "1,234", "12,5", 1234),
        (["1.000,5", "2,5"], "1.234", "12.5", 1234),
        (["1.000,5", "2,5"], 1.234, "12,5", 1.234),
        (["2024-01-31", "2024-02-01"], "13/02/2024", "02/14/2024", pd.Timestamp("2024-02-13")),
        (["31/01/2024", "01/02/2024"], "03/02/2024", "2024-05-06", pd.Timestamp("2024-02-03")),
    ],
)
def test_a_cell_is_read_alike_alone_and_beside_another(load_both, trained, cell, beside, expected):
    _, inputs = load_both(pd.DataFrame({"c": trained, "y": [0.5, 1]}))
    for cells in ([cell], [cell, beside]):
        assert inputs.prepare(pd.DataFrame({"c": cells}))["c"][0] == expected


@pytest.mark.parametrize(
    ("trained", "cells"),
    [([1.5, 2], ["1,234", "12,5"]), (["2024-01-31", "2024-02-01"], ["03/02/2024", "13/02/2024"])],
)
def test_a_neighbour_in_a_request_does_not_settle_an_ambiguous_cell(load_both, trained, cells):
    _, inputs = load_both(pd.DataFrame({"c": trained, "y": [0.5, 1]}))
    with pytest.raises(ValueError, match="could"):
        inputs.prepare(pd.DataFrame({"c": cells}))
