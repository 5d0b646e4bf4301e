import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml
from helpers.studies import config, mixed, numbers, saved
from helpers.tracking import client_of

from valflow.cli import invoke
from valflow.config.document import parse_document


@pytest.fixture
def call(capsys):
    def call(line, status=0):
        assert invoke(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return call


def test_from_a_file_to_predictions(call):
    mixed().to_csv("loans.csv", index=False)
    call("init loans.csv --target y")
    assert "exists already" in call("init loans.csv --target y", 2).err
    assert "income [k]" in call("check loans.yaml").out
    (first,) = json.loads(call("run loans.yaml --json --set split.validate.folds=2").out)["studies"]
    assert "baseline" in call("run loans.yaml --set split.validate.folds=2 --set metrics=brier").out
    assert "brier" in call(f"compare {first['run_id'][:8]} latest").out
    call("report latest -o again.html")
    assert "<svg" in Path("again.html").read_text(encoding="utf-8")
    call(f"predict {first['model_uri']} loans.csv -o out.csv --keep home")
    assert list(pd.read_csv("out.csv")) == ["home", "prediction", "proba_late", "proba_paid"]
    assert call("cache --clear").out.startswith("Removed") and call("cache").out.startswith(
        "0 folds"
    )


def test_a_missed_requirement_exits_3_and_registers_nothing(call):
    tracking = {"register": "{dataset}-model", "alias": "champion"}
    saved(numbers(), config({"m": "Ridge"}, require={"rmse": {"max": 0.01}}, tracking=tracking))
    assert "rmse" in call("run study.yaml", 3).err
    assert not client_of().search_model_versions()
    call("run study.yaml --set require.rmse.max=1")
    assert client_of().get_model_version_by_alias("d-model", "champion").version == 1


def test_a_mistake_exits_2_with_its_line(call):
    saved(numbers(), config({"m": "Ridge"}, dataset={"target": "yy"}))
    expected = "Error: study.yaml, line 3: datasets.d.target: "
    assert call("run study.yaml", 2).err.startswith(expected)
    assert "nowhere.yaml" in call("check nowhere.yaml", 2).err


def test_a_value_from_the_environment_is_never_shown_or_stored(call, project, monkeypatch):
    monkeypatch.setenv("PLACE", "hush-hush")
    monkeypatch.setenv("ALPHA", "0.123456")
    (project / "hush-hush").mkdir()
    numbers().to_csv("hush-hush/t.csv", index=False)
    saved(numbers(), config({"m": {"estimator": "Ridge", "grid": {"alpha": [1, "${ALPHA}"]}}}))
    shown = call("run study.yaml --json --set datasets.d.path=${PLACE}/t.csv")
    failed = call("run study.yaml --set datasets.d.path=${PLACE}/gone.csv", 2)
    assert "alpha=${ALPHA}" in shown.out and "${PLACE}/gone.csv" in failed.err
    stored = [path.read_bytes() for path in [Path("mlflow.db"), *Path("mlruns").rglob("*.*")]]
    for content in [*stored, "".join([*shown, *failed]).encode()]:
        assert b"hush-hush" not in content and b"0.123456" not in content


def test_the_schema_accepts_the_examples_and_refuses_a_slip(call):
    schema = json.loads(call("schema").out)
    for path in (Path(__file__).parents[2] / "configs").rglob("*.yaml"):
        text = path.read_text(encoding="utf-8")
        jsonschema.validate(parse_document(text, path.name).values, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load("split: {validate: {flods: 3}}"), schema)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("valflow.cli", "numpy"), ("valflow.api", "pandas"), ("valflow.study.run", "mlflow")],
)
def test_heavy_libraries_are_imported_only_where_needed(module, unwanted):
    script = f"import sys, {module}; print({unwanted!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_the_real_command_prints_only_json(method, monkeypatch):
    monkeypatch.setenv("VALFLOW_START_METHOD", method)
    models = {"loud": {"estimator": "probes.Unruly", "params": {"fault": "prints"}}, "m": "Ridge"}
    command = [sys.executable, "-m", "valflow", "run", saved(numbers(), config(models)), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["studies"][0]["chosen"] == "m"
    assert "chatter" in done.stderr and "Traceback" not in done.stderr


def test_a_refused_alias_exits_3_and_check_and_compare_speak_json(call, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")
    tracking = {"register": "m", "alias": "champion"}
    name = saved(numbers(), config({"m": {"estimator": "Ridge"}}, tracking=tracking))
    (checked,) = json.loads(call(f"check {name} --json").out)["studies"]
    assert (checked["rows"], checked["features"]) == (120, {"a": "numeric", "b": "numeric"})
    assert json.loads(call(f"run {name} --json --jobs 1").out)["name"] == "team"
    refused = call(f"run {name} --json --jobs 1 --set datasets.d.exclude=[a]", 3)
    assert "stays with version 1" in refused.err
    promotion = json.loads(refused.out)["studies"][0]["promotion"]
    (pair,) = json.loads(call("compare models:/m@champion models:/m/2 --json").out)["comparisons"]
    assert pair["difference"] == pytest.approx(promotion["difference"])
