import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, mixed, prepared
from mapie.regression import CrossConformalRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import valflow
from valflow.errors import InputError

BOUNDS = ["prediction_low", "prediction_high"]


def table(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x, kind = random.normal(size=rows), random.choice(["calm", "wild"], rows, p=[0.8, 0.2])
    noise = random.normal(size=rows) * np.where(kind == "wild", 0.6, 0.1)
    return pd.DataFrame({"x": x, "kind": kind, "y": np.exp(x + noise)})


def run(frame, transform=None, dataset=None, **keys):
    model = {"estimator": "LinearRegression", "features": ["x"], "target_transform": transform}
    settings = config({"m": model}, dataset=dataset, prediction_interval=0.9, **keys)
    return valflow.run(settings, {"d": frame}, progress=False).studies[0]


def test_the_bounds_are_mapies():
    frame = table(203)
    study = run(frame)
    splits = prepared(frame, {"m": "Ridge"}).splits.validation

    class Same(KFold):
        def split(self, *_, **__):
            return ((each.train, each.scored) for each in splits)

    oracle = CrossConformalRegressor(LinearRegression(), 0.9, method="base", cv=Same(5))
    oracle.fit_conformalize(frame[["x"]], frame["y"])
    expected = oracle.predict_interval(frame[["x"]])[1][:, :, 0]
    np.testing.assert_allclose(study.model.table(frame)[BOUNDS], expected, atol=1e-9)
    assert study.prediction_interval.coverage is None
    assert list(study.model.table(frame.head(0))) == ["prediction", *BOUNDS]


def test_bounds_follow_the_transform_and_are_checked_by_segment_and_on_later_rows():
    study = run(table(1500), "log", {"segments": ["kind"]}, test="holdout")
    found, predicted = study.prediction_interval, study.model.table(table(20, seed=1))
    factors = predicted[BOUNDS].div(predicted["prediction"], axis=0)
    np.testing.assert_allclose(factors, np.exp([[-found.margin, found.margin]] * 20))

    tested = study.predictions.query("level == 'test'")
    held = tested["actual"].between(tested["prediction_low"], tested["prediction_high"])
    assert found.coverage == pytest.approx(held.mean()) and found.low < 0.9 < found.high
    calm, wild = (each.coverage.value for each in found.segments)
    assert calm > 0.95 and wild < 0.7 and "undercovered" in [each.code for each in study.findings]

    later = valflow.score(study, table(500, seed=2).assign(y=lambda frame: frame["y"] * 2))
    assert later.prediction_interval.coverage < 0.3
    assert "undercovered" in [each.code for each in later.findings]


def test_each_test_split_has_bounds_from_its_own_training_rows():
    frame, keys = table(), {"test": {"strategy": "kfold", "folds": 3}}
    first = prepared(frame, {"m": "Ridge"}, **keys).splits.test[0].scored
    frame.loc[first, "y"] += np.resize([-500, 500], len(first))
    tested = run(frame, **keys).predictions.query("level == 'test'")
    widths = (tested["prediction_high"] - tested["prediction_low"]).groupby(tested["fold"]).mean()
    assert widths[0] < 20 and widths[1] > 500


@pytest.mark.parametrize(
    ("frame", "dataset", "level", "message"),
    [
        (table(50), {}, 0.99, "99 or more held-out rows"),
        (table().assign(site=np.arange(300) % 6), {"group": "site"}, 0.9, "held-out groups"),
        (table(), {}, 90, "such as 0.9"),
        (mixed(), {"task": "classification"}, 0.9, "has classes"),
    ],
)
def test_what_cannot_be_bounded_is_refused(frame, dataset, level, message):
    model = "LogisticRegression" if "task" in dataset else "Ridge"
    with pytest.raises(InputError, match=message):
        prepared(frame, {"m": model}, dataset=dataset, prediction_interval=level)
