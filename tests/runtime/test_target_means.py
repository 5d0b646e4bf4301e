import pickle

import numpy as np
import pandas as pd
import pytest
from helpers.studies import prepared

from valflow.fitting.fit import fit_pipeline
from valflow.fitting.transform_cache import TransformCache
from valflow.runtime.encoders import TargetMeans

EXPLICIT = {"categorical": ["TargetEncoder", "StandardScaler"]}


def patients(seed, per_postcode):
    random = np.random.default_rng(seed)
    who, x = np.repeat(np.arange(200), 5), random.normal(size=1000)
    place = who // per_postcode
    y = 50 + 3 * x + random.normal(0, 4, 200)[place] + random.normal(size=1000)
    return pd.DataFrame({"who": who, "postcode": [f"z{each}" for each in place], "x": x, "y": y})


def error_on_own_rows(frame, model, **keys):
    study = prepared(frame, {"m": model}, dataset={"features": ["postcode", "x"], **keys})
    rows = np.arange(len(frame))
    fit = fit_pipeline(study.search_space.known[0].spec, TransformCache(study.dataset), rows)
    return np.sqrt(np.mean((fit.predict(rows).values - frame["y"]) ** 2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("preprocess", ["auto", EXPLICIT])
def test_levels_within_groups_do_no_harm_and_shared_ones_help(seed, preprocess):
    model = {"estimator": "LinearRegression", "preprocess": preprocess}
    assert error_on_own_rows(patients(seed, 1), model, group="who") < 4.6
    assert error_on_own_rows(patients(seed, 2), model, group="who") < 2


def test_a_level_for_each_row_does_no_harm():
    frame = patients(0, 1).assign(postcode=[f"z{each}" for each in range(1000)])
    assert error_on_own_rows(frame, "LinearRegression") < 4.6


def test_a_drifting_target_does_not_make_a_level_a_clock():
    random = np.random.default_rng(0)
    frame = patients(0, 1).assign(day=np.arange(1000), y=np.arange(1000.0))
    frame["postcode"] = np.where(
        random.random(1000) < 0.5, "usual", random.permutation(frame["postcode"])
    )
    study = prepared(frame, {"m": "Ridge"}, dataset={"features": ["postcode"], "time": "day"})
    encoded = (
        TransformCache(study.dataset)
        .fitted(study.search_space.known[0].spec, np.arange(1000))
        .X[:, 0]
    )
    usual = frame["postcode"] == "usual"
    assert abs(np.corrcoef(encoded[usual], frame["day"][usual])[0, 1]) < 0.15


def test_levels_get_their_shrunk_means_and_strangers_the_mean():
    X, y = pd.DataFrame({"c": ["a", "a", "b", "b", None, None, "once"]}), [1, 3, 5, 7, 9, 11, 6.0]
    encoder = TargetMeans(smooth=2, target_type="continuous", cv=2, units=np.arange(7)).fit(X, y)
    new = pd.DataFrame({"c": ["a", "b", None, "once", "new"]})
    assert encoder.transform(new)[:, 0].tolist() == pytest.approx([4, 6, 8, 6, 6])
    assert pickle.loads(pickle.dumps(encoder)).units is None
