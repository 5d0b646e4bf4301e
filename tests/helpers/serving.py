"""Small fitted models, made as a study makes them but without one."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from valflow.config.datasets import DatasetSettings
from valflow.data.load import load_dataset
from valflow.runtime.model import FinalModel
from valflow.runtime.predictor import Predictor
from valflow.serving.pack import pack
from valflow.serving.pickled_model import PickledModel
from valflow.serving.save import save_model


def customers(rows=120, labels=("<=50K", ">50K")):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, rows),
            "hours": random.normal(40, 8, rows),
            "zip": random.choice(["007", "010", "210"], rows),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) % 40, "D"),
        }
    )
    high = frame["age"] + 30 * (frame["zip"] == "007") + random.normal(0, 8, rows) > 55
    return frame.assign(income=np.array(labels)[high.astype(int)])


def fitted(estimator=None, frame=None, target="income", task="classification", steps=(), **keys):
    """A `FinalModel`, and the dataset that it was fitted on."""
    frame = customers() if frame is None else frame
    if "zip" in frame:
        keys["types"] = {"zip": "categorical"}
    settings = DatasetSettings(target=target, **keys)
    dataset, inputs, _ = load_dataset("d", settings, task=task, base=Path(), frame=frame)
    numbers, levels = (
        [name for name in dataset.features if dataset.types[name] == kind]
        for kind in ("numeric", "categorical")
    )
    transformers = [
        make_column_transformer(
            (SimpleImputer(), numbers),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), levels),
        ),
        *steps,
    ]
    X = dataset.frame[dataset.features]
    for transformer in transformers:
        X = transformer.fit_transform(X)
    estimator = LogisticRegression(max_iter=1000) if estimator is None else estimator
    estimator.fit(X, dataset.y)
    codes = None if dataset.classes is None else np.arange(len(dataset.classes))
    pipeline = Predictor(dataset.features, transformers, estimator, dataset.classes, codes)
    return FinalModel(inputs, pipeline, dataset.target), dataset


def stored(folder, model, dataset, local_code=None):
    save_model(packed(model, dataset, local_code), folder)
    return folder


def packed(model, dataset, local_code=None):
    return pack(PickledModel.of(model, dataset.frame.head()), local_code or {})
