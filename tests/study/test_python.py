"""`valflow.run` as a notebook uses it."""

import gc
import json
import os
import pickle
import sys

import mlflow
import numpy as np
import pandas as pd
import polars
import pytest
from helpers.studies import config, mixed, numbers
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import valflow


def test_frames_and_pipelines_in_frames_and_a_model_out():
    frame = numbers().set_axis([f"id{n}" for n in range(120)]).sample(frac=1, random_state=0)
    before, state = frame.copy(), (mlflow.get_tracking_uri(), dict(os.environ), list(sys.path))
    square = FunctionTransformer(lambda X: X**2)
    own = make_pipeline(make_column_transformer((square, ["b"]), ("passthrough", ["a"])), Ridge())

    def worst(actual, predicted):
        return np.abs(actual - predicted).max()

    metrics = ["rmse", {"name": "worst", "import": worst, "direction": "min"}]
    done = valflow.run(config({"own": own}, test="holdout", metrics=metrics), {"d": frame})
    (study,) = done.studies

    assert not hasattr(own[-1], "coef_") and frame.equals(before)
    assert (mlflow.get_tracking_uri(), dict(os.environ), sys.path) == state
    assert mlflow.active_run() is None
    assert study.model.predict(frame) == approx(own.fit(frame, frame["y"]).predict(frame))
    tested = study.predictions.query("level == 'test'")
    assert tested["actual"].tolist() == frame.loc[tested["row"], "y"].tolist()
    assert study.test["worst"].mean == approx(worst(tested["actual"], tested["prediction"]))
    assert isinstance(study.candidates, pd.DataFrame) and len(study.folds) == 2 * (5 + 1)
    assert study.estimates["rmse"].low < study.estimates["rmse"].value
    assert "own" in done._repr_html_() and json.loads(done.to_json())["schema_version"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": {"dd": numbers()}}, "Did you mean 'd'"),
        ({"data": numbers()}, "by dataset name"),
        ({"data": {"d": numbers()}, "overrides": {"split.validate.folds": 500}}, "500"),
        ({"fresh": True, "resume": True}, "Choose one"),
        ({}, "path"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(valflow.InputError, match=message):
        valflow.run(config({"m": "Ridge"}), **arguments)


def test_a_large_model_is_loaded_only_when_it_is_used_and_its_file_goes_with_it(monkeypatch):
    monkeypatch.setattr("valflow.study.kept_model._LOADED_AT_ONCE_BYTES", 0)
    study = valflow.run(config({"m": "Ridge"}), {"d": numbers()}).studies[0]
    path = study.kept.path
    assert "loaded" not in vars(study.kept) and path.exists()
    copy = pickle.loads(pickle.dumps(study.kept))
    assert study.model.stored_as[0] == study.model_uri
    expected = study.model.predict(numbers(5))
    del study
    gc.collect()
    assert not path.exists() and (copy.model().predict(numbers(5)) == expected).all()


def test_polars_goes_in_wherever_pandas_does():
    frame = mixed()
    table = polars.from_pandas(frame).cast({"home": polars.Categorical})
    ours, theirs = (
        valflow.run(config({"m": "LogisticRegression"}), {"d": each}).studies[0]
        for each in (table, frame)
    )
    assert ours.estimates == theirs.estimates
    pd.testing.assert_frame_equal(ours.model.table(table), theirs.model.table(frame))
    assert valflow.score(ours, polars.from_pandas(mixed(50, seed=1))).rows == 50
