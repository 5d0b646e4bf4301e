import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.serving import customers, fitted, stored
from hypothesis import given
from hypothesis import strategies as st

from valflow.commands.predict import predict_file
from valflow.errors import InputError, ValflowError
from valflow.serving import output


@pytest.fixture(scope="module")
def made():
    return fitted()


@pytest.fixture
def predict(made, project):
    stored(project / "model", *made)
    customers().assign(id=[f"{row:04}" for row in range(120)]).to_csv("new.csv", index=False)

    def call(to=None, keep=(), data="new.csv", model="model"):
        predict_file(model, data, to and Path(to), list(keep), None, None)

    return call


def cells(table):
    return list(csv.reader(io.StringIO("".join(output.csv_text(table)), newline="")))


def test_it_prints_kept_columns_then_exact_predictions(predict, made, capsys):
    predict(keep=["id", "zip"])
    printed = capsys.readouterr().out
    assert printed.startswith("id,zip,prediction,proba_<=50K,proba_>50K\n0000,")
    table = pd.read_csv(io.StringIO(printed), dtype={"zip": str})
    assert table["zip"].tolist() == customers()["zip"].tolist()
    pd.testing.assert_frame_equal(table.iloc[:, 2:], made[0].table(customers()))


@pytest.mark.parametrize(
    ("name", "read"),
    [("out.csv", pd.read_csv), ("out.csv.gz", pd.read_csv), ("out.parquet", pd.read_parquet)],
)
def test_the_file_name_gives_the_format(predict, made, project, name, read):
    predict(name)
    pd.testing.assert_frame_equal(read(name), made[0].table(customers()))
    assert {each.name for each in project.iterdir()} == {"model", "new.csv", name}


def test_a_file_with_no_rows_gives_a_header(predict, capsys):
    customers().iloc[:0].to_csv("new.csv", index=False)
    predict()
    assert capsys.readouterr().out == "prediction,proba_<=50K,proba_>50K\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"to": "model/../new.csv"}, "would change the input"),
        ({"to": "absent/out.csv"}, "no folder absent"),
        ({"to": "model"}, "is a folder"),
        ({"data": "absent.csv"}, "absent.csv"),
        ({"keep": ["idd"]}, "'id'"),
        ({"keep": ["prediction"]}, "predictions have one of that name"),
    ],
)
def test_mistakes_are_named_and_nothing_is_lost(predict, arguments, message):
    before = Path("new.csv").read_bytes()
    with pytest.raises(InputError, match=message):
        predict(**arguments)
    assert Path("new.csv").read_bytes() == before


@pytest.mark.parametrize(
    "rows", [customers().drop(columns="hours"), customers().assign(hours="many")]
)
def test_a_bad_column_is_named(predict, rows):
    rows.to_csv("new.csv", index=False)
    with pytest.raises(InputError, match="hours"):
        predict("out.csv")
    assert not Path("out.csv").exists()


def test_another_kind_of_model_is_refused(predict):
    Path("model", "valflow.json").unlink()
    with pytest.raises(InputError, match="not a model that valflow made"):
        predict()


def test_a_failed_write_leaves_the_old_file(project, monkeypatch):
    def half(table):
        yield "prediction\n"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(output, "csv_text", half)
    Path("out.csv").write_bytes(b"old")
    with pytest.raises(ValflowError, match="No space left"):
        output.write_table(pd.DataFrame(), Path("out.csv"))
    assert [each.read_bytes() for each in project.iterdir()] == [b"old"]


@pytest.mark.parametrize("text", ["-1", "+", "-", ">50K", "+ve", "-1.5e3", "a,b", 'a"\nb', "é"])
def test_labels_stay_as_written(text):
    assert cells(pd.DataFrame({text: [text]})) == [[text], [text]]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", "-1\n+1"])
def test_a_formula_stays_text(text):
    assert cells(pd.DataFrame({text: [text]})) == [[f"'{text}"], [f"'{text}"]]


@given(st.lists(st.floats(), min_size=1))
def test_floats_read_back_exactly(values):
    _, *rows = cells(pd.DataFrame({"prediction": values}))
    np.testing.assert_array_equal([float(cell or "nan") for (cell,) in rows], values)


@pytest.mark.slow
def test_a_models_folder_needs_no_mlflow(predict):
    script = (
        "import sys; sys.modules['mlflow'] = None\n"
        "from valflow.commands.predict import predict_file\n"
        "predict_file('model', 'new.csv', None, [], None, None)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).count(b"\n") == 121
