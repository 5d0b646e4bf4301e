import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from helpers.serving import customers, fitted, stored
from helpers.tracking import free_port, wait_until
from mlflow.exceptions import MlflowException

ROWS = customers().drop(columns="income").head(8).astype({"joined": "str"})
GAPS = ROWS.assign(age=[None, *ROWS["age"][1:]], hours=None, zip=None, joined=None)
MLFLOW = [sys.executable, "-m", "mlflow", "models"]
# MLflow starts its server by name, so this interpreter's scripts must be on the path.
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def made():
    return fitted()


@pytest.fixture(scope="module")
def folder(made, tmp_path_factory):
    return stored(tmp_path_factory.mktemp("model"), *made)


@pytest.fixture(scope="module")
def pyfunc(folder):
    return mlflow.pyfunc.load_model(str(folder))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS.astype({"age": "float32"}),
        ROWS.astype({"age": "Int64", "zip": "category"}),
        ROWS.astype({"zip": object, "joined": "datetime64[s]"}),
        ROWS.astype({"zip": int}),
        ROWS[ROWS.columns[::-1]].assign(extra=1),
        ROWS.to_dict("records"),
    ],
)
def test_the_signature_lets_real_input_through(pyfunc, made, rows):
    pd.testing.assert_frame_equal(pyfunc.predict(rows), made[0].table(ROWS))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_every_kind_of_gap_is_the_same(pyfunc, made, gap):
    rows = GAPS.assign(hours=gap, zip=gap, joined=gap)
    pd.testing.assert_frame_equal(pyfunc.predict(rows), made[0].table(GAPS))


def test_a_missing_column_is_named(pyfunc):
    with pytest.raises(MlflowException, match=r"missing inputs \['hours'\]"):
        pyfunc.predict(ROWS.drop(columns="hours"))


def test_columns_may_be_numbered(tmp_path):
    frame = customers().rename(columns={"age": 0, "hours": 1})
    model, dataset = fitted(frame=frame)
    loaded = mlflow.pyfunc.load_model(str(stored(tmp_path, model, dataset)))
    for rows in (frame, frame.rename(columns=str)):
        pd.testing.assert_frame_equal(loaded.predict(rows), model.table(frame))


def test_the_signature_describes_the_output(pyfunc):
    outputs = {each.name: each.type.name for each in pyfunc.metadata.get_output_schema()}
    assert outputs == {"prediction": "string", "proba_<=50K": "double", "proba_>50K": "double"}
    assert pyfunc.get_raw_model().predict(ROWS).tolist() == list(pyfunc.predict(ROWS)["prediction"])


@pytest.fixture
def served(folder, tmp_path):
    port = free_port()
    command = [*MLFLOW, "serve", "-m", folder, "--env-manager", "local", "--port", str(port)]
    server = psutil.Popen(command, cwd=tmp_path, env=os.environ | ENVIRONMENT)

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listens)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


@pytest.mark.slow
def test_a_served_model_takes_every_format(served, made):
    for rows in (ROWS, GAPS):
        records = json.loads(rows.to_json(orient="records", double_precision=15))
        split = {"columns": list(rows), "data": [list(each.values()) for each in records]}
        for request in (
            {"json": {"dataframe_records": records}},
            {"json": {"dataframe_split": split}},
            {"json": {"inputs": records}},
            {"data": rows.to_csv(index=False), "headers": {"Content-Type": "text/csv"}},
        ):
            response = requests.post(served, **request)
            assert response.ok, response.text
            answers = pd.DataFrame(response.json()["predictions"])
            pd.testing.assert_frame_equal(answers, made[0].table(rows))
    response = requests.post(served, json={"dataframe_records": [{"age": 3}]})
    assert response.status_code == 400 and "hours" in response.text


@pytest.mark.slow
def test_mlflows_own_command_predicts(folder, made, tmp_path):
    ROWS.to_csv(tmp_path / "new.csv", index=False)
    words = ["predict", "-m", folder, "-i", "new.csv", "-t", "csv", "--env-manager", "local"]
    printed = subprocess.check_output([*MLFLOW, *words], cwd=tmp_path, env=os.environ | ENVIRONMENT)
    answers = pd.DataFrame(json.loads(printed)["predictions"])
    pd.testing.assert_frame_equal(answers, made[0].table(ROWS))
