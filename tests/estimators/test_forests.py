import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.base import clone

from valflow.estimators import forests


@given(
    family=st.sampled_from(["RandomForest", "ExtraTrees"]),
    target=st.sampled_from(["labels", "number", "vector"]),
    seed=st.integers(0, 999),
    has_gaps=st.booleans(),
    params=st.fixed_dictionaries(
        {},
        optional={
            "bootstrap": st.booleans(),
            "min_samples_leaf": st.sampled_from([3, 0.1]),
            "max_features": st.sampled_from([1, "sqrt", None]),
            "ccp_alpha": st.just(0.01),
            "max_leaf_nodes": st.just(5),
        },
    ),
)
def test_the_forest_is_the_one_that_scikit_learn_grows(family, target, seed, has_gaps, params):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.integers(6, size=(60, 4)).astype(float)).add_prefix("x")
    y = {
        "labels": random.choice(list("abc"), 60),
        "number": random.normal(size=60),
        "vector": random.normal(size=(60, 2)),
    }[target]
    X.iloc[0, 0] = np.nan if has_gaps else 0
    kind = getattr(ensemble, family + ("Classifier" if target == "labels" else "Regressor"))
    ours = kind(9, random_state=seed, **params)
    theirs = clone(ours).fit(X, y)
    forests.fit_forest(ours, X, y)

    method = "predict_proba" if target == "labels" else "predict"
    np.testing.assert_array_equal(getattr(ours, method)(X), getattr(theirs, method)(X))
    np.testing.assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)
    assert ours.get_params() == theirs.get_params()
    assert forests.forest_importances(ours, 9) == pytest.approx(theirs.feature_importances_)


def test_the_forest_itself_grows_only_the_first_trees(monkeypatch):
    counts, fit = [], ensemble.RandomForestRegressor.fit

    def counted(forest, X, y):
        counts.append(forest.n_estimators)
        return fit(forest, X, y)

    monkeypatch.setattr(ensemble.RandomForestRegressor, "fit", counted)
    forest = ensemble.RandomForestRegressor(20, random_state=0)
    forests.fit_forest(forest, np.eye(9), np.arange(9.0))
    assert counts == [2] and len(forest.estimators_) == 20
