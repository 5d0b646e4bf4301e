import numpy as np
import pytest
from helpers.studies import mixed, numbers, prepared
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from valflow import InputError


def candidates(model, frame=None, **keys):
    return prepared(numbers() if frame is None else frame, {"m": model}, **keys).search_space.known


def values(estimator, name, written):
    return [e.params[name] for e in candidates({"estimator": estimator, "grid": {name: written}})]


@pytest.mark.parametrize(
    ("estimator", "name", "written", "expected"),
    [
        ("KNeighborsRegressor", "n_neighbors", {"from": 1, "to": 4}, [1, 2, 3, 4]),
        ("KNeighborsRegressor", "n_neighbors", {"from": 1, "to": 9, "step": 4}, [1, 5, 9]),
        ("KNeighborsRegressor", "n_neighbors", {"from": 1, "to": 3, "num": 9}, [1, 2, 3]),
        ("Ridge", "alpha", {"from": 1e-3, "to": 10, "num": 3, "log": True}, [0.001, 0.1, 10.0]),
        ("Ridge", "alpha", {"from": 0.1, "to": 0.3, "step": 0.1}, [0.1, 0.2, 0.3]),
        ("ElasticNet", "l1_ratio", {"from": 0, "to": 1, "num": 3}, [0.0, 0.5, 1.0]),
        ("Ridge", "alpha", 3, [3]),
    ],
)
def test_ranges(estimator, name, written, expected):
    assert repr(values(estimator, name, written)) == repr(expected)


def test_a_grid_is_in_scikit_learns_order_with_readable_names():
    grid = {"polynomialfeatures__degree": [1, 2], "alpha": [0.5, 5]}
    made = candidates({"steps": ["PolynomialFeatures"], "estimator": "Ridge", "grid": grid})
    assert [each.name for each in made] == [
        "m degree=1, alpha=0.5",
        "m degree=2, alpha=0.5",
        "m degree=1, alpha=5",
        "m degree=2, alpha=5",
    ]
    assert made[1].spec.steps[-1].load().degree == 2


def test_values_as_people_type_them():
    params = {"bootstrap": "no", "max_depth": "None", "n_estimators": "1e1", "n_jobs": -1}
    forest = candidates({"estimator": "RandomForestRegressor", "params": params}, seed=7)[0]
    made = forest.spec.estimator.load()
    assert (made.bootstrap, made.max_depth, repr(made.n_estimators)) == (False, None, "10")
    assert (made.random_state, made.n_jobs) == (7, 1)


def test_nested_estimators_and_imports():
    inner = {"estimator": "DecisionTreeRegressor", "params": {"max_depth": 2}}
    params = {"regressor": inner, "func": {"import": "numpy.sinh"}, "inverse_func": np.arcsinh}
    grid = {"regressor__max_depth": [3]}
    (made,) = candidates(
        {"estimator": "TransformedTargetRegressor", "params": params, "grid": grid}
    )
    estimator = made.spec.estimator.load()
    assert estimator.func is np.sinh
    assert (estimator.regressor.max_depth, estimator.regressor.random_state) == (3, 0)


def test_the_same_pipeline_has_one_key_however_it_is_written():
    fixed = candidates({"estimator": "Ridge", "params": {"alpha": 2, "solver": "svd"}})
    varied = candidates({"estimator": Ridge(solver="svd"), "grid": {"alpha": [2, 3]}})
    assert fixed[0].spec.key == varied[0].spec.key != varied[1].spec.key


def test_a_live_pipeline_keeps_its_names_and_is_left_alone():
    own = Pipeline([("scale", StandardScaler()), ("fit", Ridge())])
    made = candidates({"estimator": own, "grid": {"fit__alpha": [7], "scale__with_std": [False]}})
    (spec,) = [each.spec for each in made]
    assert (len(spec.steps), spec.estimator.load().alpha) == (1, 7)
    assert own.get_params()["fit__alpha"] == 1 and own[-1].random_state is None


def test_an_estimator_for_each_task():
    models = {
        "both": {"estimator": {"classification": "LogisticRegression", "regression": "Ridge"}},
        "one": {"estimator": {"regression": "Lasso"}},
    }
    chosen = [
        [each.estimator for each in prepared(frame, models).search_space.known]
        for frame in (numbers(), mixed())
    ]
    assert chosen == [["Ridge", "Lasso"], ["LogisticRegression"]]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("Rigde", "scikit-learn has no estimator 'Rigde'. Did you mean 'Ridge'?"),
        ("LGBMRegressor", "Write it as lightgbm.LGBMRegressor."),
        ("os.getpid", "'os.getpid' is not an estimator"),
        ("category_encoders.Thing", "pip install category-encoders"),
        ("StandardScaler", "StandardScaler cannot predict"),
        ("KMeans", "KMeans is a clusterer"),
        ({"estimator": {"regression": "SVC"}}, "SVC is a classifier, so it does not do regression"),
        ({"estimator": "Ridge", "grid": {"alpha": [1, -1]}}, "m.grid.alpha: The 'alpha' parameter"),
        ({"estimator": "Ridge", "params": {"solver": "sdv"}}, "Got 'sdv' instead"),
        (
            {
                "estimator": "Ridge",
                "preprocess": {"numeric": {"SimpleImputer": {"strategy": "avg"}}},
            },
            "m.preprocess: The 'strategy' parameter",
        ),
        ({"estimator": "Ridge", "params": {"alhpa": 1}}, "params.alhpa: Ridge has no parameter"),
        ({"estimator": "lightgbm.LGBMRegressor", "grid": {"num_laeves": [4]}}, "'num_leaves'"),
        (
            {"estimator": "Ridge", "steps": ["PolynomialFeatures"], "grid": {"degree": [2]}},
            "Did you mean 'polynomialfeatures__degree'?",
        ),
        ({"estimator": "Ridge", "grid": {"alpha": {"from": 0.1, "to": 1}}}, "`num: 5`"),
        (
            {"estimator": "Ridge", "grid": {"alpha": {"from": 1, "to": 10**9}}},
            "1,000,000,000 values",
        ),
        (
            {
                "estimator": "Ridge",
                "grid": dict.fromkeys(["alpha", "tol", "max_iter"], range(1, 1001)),
            },
            "1,000,000,000 candidates",
        ),
        ({"estimator": "Ridge", "threshold": 0.5}, "exactly two classes"),
        ({"estimator": "Ridge", "early_stopping": 5}, "for gradient boosting"),
        ({"estimator": "Ridge", "target_transform": "log"}, "has no log"),
        ({"estimator": "Ridge", "features": ["y"]}, "target"),
        ({"estimator": "Ridge", "simpler": {"alpha": "high"}}, "is not varied"),
    ],
)
def test_mistakes_are_found_before_fitting(model, message):
    with pytest.raises(InputError) as caught:
        candidates(model)
    assert message in str(caught.value)


def test_classifiers_and_regressors_do_not_mix():
    with pytest.raises(InputError, match="the model 'a' is for regression"):
        prepared(numbers(), {"a": "Ridge", "b": "SVC"})
