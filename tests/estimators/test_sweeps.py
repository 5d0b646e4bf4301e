"""A shared fit must answer exactly as separate fits do."""

import numpy as np
import pandas as pd
import pytest
from helpers.studies import first_fold, prepared
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

COUNTS = st.lists(st.integers(1, 12), min_size=2, max_size=3, unique=True)
RULES = [
    ("RandomForest", "n_estimators", {"min_samples_leaf": 3, "max_samples": 0.7}),
    ("ExtraTrees", "n_estimators", {}),
    ("Bagging", "n_estimators", {"max_features": 0.7, "max_samples": 0.8}),
    ("AdaBoost", "n_estimators", {}),
    ("GradientBoosting", "n_estimators", {"subsample": 0.6, "max_features": 2}),
    ("GradientBoosting", "n_estimators", {"n_iter_no_change": 1, "learning_rate": 0.9}),
    ("HistGradientBoosting", "max_iter", {"max_features": 0.5, "min_samples_leaf": 5}),
    (
        "HistGradientBoosting",
        "max_iter",
        {"early_stopping": True, "n_iter_no_change": 1, "learning_rate": 0.9},
    ),
    ("lightgbm.LGBM", "n_estimators", {"subsample": 0.7, "subsample_freq": 1, "max_bin": 9}),
    ("xgboost.XGB", "n_estimators", {"subsample": 0.7, "colsample_bytree": 0.7}),
]


def table(seed, classes, columns=4, levels=None, rows=90):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(rows, columns)) if levels else random.random((rows, columns))
    y = X[:, 0] + X[:, -1] + random.normal(0, 0.4, rows)
    frame = pd.DataFrame(X.astype(float)).add_prefix("x")
    return frame.assign(y=pd.qcut(y, classes, list("abc")[:classes]).astype(str) if classes else y)


def assert_shared_equals_separate(frame, family, classes, parameter, counts, params):
    estimator = family + ("Classifier" if classes else "Regressor")
    model = {"estimator": estimator, "params": params, "grid": {parameter: counts}}
    study = prepared(frame, {"m": model}, dataset={"features": list(frame.columns[:-1])})
    specs = [each.spec for each in study.search_space.known]
    assert len({spec.sweep.key for spec in specs}) == 1
    for spec, shared in zip(specs, first_fold(study, specs), strict=True):
        (alone,) = first_fold(study, [spec])
        for ours, theirs in [
            (shared.train_predictions, alone.train_predictions),
            (shared.result.predictions, alone.result.predictions),
        ]:
            np.testing.assert_allclose(ours.values, theirs.values, rtol=1e-12, atol=1e-12)
            if classes:
                np.testing.assert_array_equal(ours.proba, theirs.proba)
        assert shared.result.learned.features == pytest.approx(alone.result.learned.features)


@pytest.mark.parametrize(("family", "parameter", "params"), RULES)
@pytest.mark.parametrize("classes", [0, 2, 3])
@settings(max_examples=2)
@given(seed=st.integers(0, 99), counts=COUNTS)
def test_ensembles(family, parameter, params, classes, seed, counts):
    assert_shared_equals_separate(table(seed, classes), family, classes, parameter, counts, params)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 99),
    classes=st.sampled_from([0, 2, 3]),
    columns=st.sampled_from([1, 3, 20]),  # 20 is brute force
    levels=st.sampled_from([None, 2, 5]),  # few levels tie many distances
    counts=st.lists(st.integers(1, 72), min_size=2, max_size=5, unique=True),
    weights=st.sampled_from(["uniform", "distance"]),
    p=st.sampled_from([1, 2]),
)
def test_neighbours_with_tied_distances(seed, classes, columns, levels, counts, weights, p):
    frame, params = table(seed, classes, columns, levels), {"weights": weights, "p": p}
    assert_shared_equals_separate(frame, "KNeighbors", classes, "n_neighbors", counts, params)


class OwnForest(RandomForestRegressor):
    pass


@pytest.mark.parametrize(
    "model",
    [
        {"estimator": OwnForest},
        {"estimator": "lightgbm.LGBMRegressor", "params": {"boosting_type": "dart"}},
        {"estimator": "lightgbm.LGBMRegressor", "params": {"n_iter_no_change": 5}},
        {"estimator": "xgboost.XGBRegressor", "params": {"booster": "dart"}},
        {"estimator": "xgboost.XGBRegressor", "early_stopping": 5},
        {"estimator": RandomForestRegressor(random_state=np.random.RandomState(0))},
    ],
)
def test_nothing_is_shared_where_it_would_not_be_exact(model):
    study = prepared(table(0, 0), {"m": {**model, "grid": {"n_estimators": [2, 4]}}})
    assert [each.spec.sweep for each in study.search_space.known] == [None, None]


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_lightgbm_rounds_that_grow_no_tree(classes, seed):
    params = {
        "subsample": 0.5,
        "subsample_freq": 1,
        "colsample_bytree": 0.3,
        "min_child_samples": 19,
    }
    frame = table(seed, classes)
    assert_shared_equals_separate(
        frame, "lightgbm.LGBM", classes, "n_estimators", [1, 6, 60], params
    )
