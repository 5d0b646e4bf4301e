"""A fold that is scored from shared work must answer as the library's own fit does."""

import numpy as np
import pandas as pd
import pytest
from helpers.studies import first_fold, prepared
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_regression

from valflow.engine.runner import Runner
from valflow.engine.tasks import FitTask
from valflow.estimators import adapter_for
from valflow.estimators.bundles import rows_bundled_in_doubt
from valflow.estimators.kernels import KernelMatrix
from valflow.estimators.least_squares import LinearFit
from valflow.fitting.fit import Terms, fit_pipeline
from valflow.fitting.learned import learned_by
from valflow.fitting.transform_cache import TransformCache

SEEDS = st.integers(0, 99)


def table(seed, classes=0, rows=90, columns=4):
    random = np.random.default_rng(seed)
    X = random.normal(3, 2, (rows, columns))
    y = X[:, 0] - X[:, 1] + random.normal(0, 1, rows)
    frame = pd.DataFrame(X).add_prefix("x").assign(w=random.uniform(0.2, 3, rows))
    return frame.assign(y=pd.qcut(y, classes, list("abc")[:classes]).astype(str) if classes else y)


def study_of(frame, model, weighted=False, **dataset):
    dataset |= {"features": list(frame.filter(regex="^x"))} | ({"weight": "w"} if weighted else {})
    return prepared(frame, {"m": model}, dataset=dataset)


def both_ways(study, spec, **terms):
    split, transforms = study.splits.validation[0], TransformCache(study.dataset)
    ways = Terms(**terms or {"scored_rows": len(split.scored)}), Terms()
    return [fit_pipeline(spec, transforms, split.train, each) for each in ways]


def assert_same_as_its_own_fit(study, tolerance):
    """Returns the fit from shared work."""
    rows = np.arange(len(study.dataset))
    ours, theirs = both_ways(study, study.search_space.known[0].spec)
    for part in ("values", "proba", "decision"):
        first, second = (getattr(each.predict(rows), part) for each in (ours, theirs))
        assert first is second is None or np.allclose(first, second, tolerance, tolerance), part
    first, second = (learned_by(each, study.dataset) for each in (ours, theirs))
    assert first.features == pytest.approx(second.features, abs=tolerance)
    assert first.intercept == pytest.approx(second.intercept, abs=tolerance)
    return ours


@pytest.mark.parametrize(
    ("estimator", "classes", "params"),
    [
        ("Ridge", 0, {}),
        ("RidgeClassifier", 2, {}),
        ("RidgeClassifier", 3, {"class_weight": "balanced"}),
        ("RidgeClassifier", 2, {"class_weight": {"a": 3, "b": 1}}),
        ("Lasso", 0, {}),
        ("Lasso", 0, {"positive": True, "selection": "random"}),
        ("ElasticNet", 0, {"l1_ratio": 0.3}),
    ],
)
@settings(max_examples=8)
@given(
    seed=SEEDS,
    alpha=st.sampled_from([0.003, 0.2, 40]),
    columns=st.sampled_from([2, 12, 100]),
    intercept=st.booleans(),
    weighted=st.booleans(),
)
def test_penalties(estimator, classes, params, seed, alpha, columns, intercept, weighted):
    params = params | {"alpha": alpha, "fit_intercept": intercept}
    model = {"estimator": estimator, "params": params, "preprocess": "none"}
    study = study_of(table(seed, classes, columns=columns), model, weighted)
    fit = assert_same_as_its_own_fit(study, 1e-7)
    is_shared = estimator.startswith("Ridge") or columns < 100
    assert isinstance(fit.predictor.estimator, LinearFit) == is_shared


@pytest.mark.parametrize("estimator", ["Ridge", "Lasso"])
def test_penalties_with_two_targets(estimator):
    frame = table(0).assign(z=lambda frame: frame["x2"] ** 2)
    assert_same_as_its_own_fit(study_of(frame, estimator, target=["y", "z"]), 1e-8)


@pytest.mark.parametrize(
    ("estimator", "classes", "params"),
    [
        ("SVC", 2, {"C": 3}),
        ("SVC", 3, {"class_weight": "balanced"}),
        ("NuSVC", 2, {"nu": 0.4}),
        ("SVR", 0, {"epsilon": 0.3}),
        ("NuSVR", 0, {}),
    ],
)
@settings(max_examples=8)
@given(
    seed=SEEDS,
    kernel=st.sampled_from(["rbf", "linear", "poly"]),
    gamma=st.sampled_from(["scale", "auto", 0.05]),
    weighted=st.booleans(),
)
def test_kernels(estimator, classes, params, seed, kernel, gamma, weighted):
    params = params | {"kernel": kernel, "gamma": gamma, "degree": 2, "coef0": 0.5}
    study = study_of(table(seed, classes), {"estimator": estimator, "params": params}, weighted)
    assert isinstance(assert_same_as_its_own_fit(study, 1e-8).data.transformer, KernelMatrix)


@pytest.mark.parametrize(
    ("change", "params"),
    [
        (lambda x: x // 4, {}),
        (lambda x: x + 1e5, {"gamma": 1}),
        (lambda x: x, {"kernel": "sigmoid"}),
    ],
)
def test_a_kernel_matrix_is_not_made_where_rounding_would_show(change, params):
    frame = table(0, 2)
    frame.update(change(frame.filter(like="x")))
    study = study_of(frame, {"estimator": "SVC", "params": params, "preprocess": "none"})
    assert assert_same_as_its_own_fit(study, 0).predictor.estimator.kernel != "precomputed"


def test_a_kernel_matrix_is_not_made_for_rows_without_weight_or_beyond_its_room(monkeypatch):
    frame = table(0, 2)
    weightless = study_of(frame.assign(w=frame["w"] * (frame.index % 7 > 0)), "SVC", weighted=True)
    fits = [assert_same_as_its_own_fit(weightless, 0)]
    monkeypatch.setattr("valflow.fitting.fit.SHARED_BYTES", 10_000)
    fits.append(assert_same_as_its_own_fit(study_of(frame, "SVC"), 0))
    assert [each.predictor.estimator.kernel for each in fits] == ["rbf", "rbf"]


@pytest.mark.parametrize(
    "model",
    [
        {"estimator": "Lasso", "grid": {"alpha": [0.01, 0.1], "fit_intercept": [True, False]}},
        {"estimator": "SVR", "grid": {"C": [1, 5], "gamma": [0.1, 1]}},
        {"estimator": "Ridge", "steps": ["PCA"], "grid": {"pca__n_components": [1, 3, 2]}},
    ],
)
def test_an_answer_does_not_depend_on_what_ran_before_it(model):
    study = study_of(table(0), model)
    runner = Runner(study.workload)
    for spec in (each.spec for each in study.search_space.known):
        (shared,) = runner.run(FitTask(0, study.workload.token, 0, (spec,))).outcomes
        (alone,) = first_fold(study, [spec])
        assert shared.result.held_out == alone.result.held_out
        assert shared.result.train == alone.result.train


@pytest.mark.parametrize(
    "step",
    [
        lambda size: PCA(size),
        lambda size: PCA(size, whiten=True, svd_solver="full"),
        lambda size: PCA(size, whiten=True, svd_solver="covariance_eigh"),
        lambda size: SelectKBest(f_regression, k=size),
        lambda size: SelectPercentile(f_regression, percentile=20 * size),
    ],
)
@settings(max_examples=6)
@given(seed=SEEDS, rows=st.sampled_from([8, 30, 200]), columns=st.sampled_from([5, 12]))
def test_sized_steps(step, seed, rows, columns):
    frame, kept = table(seed, rows=rows, columns=columns), {}
    X, y = frame.filter(like="x").to_numpy(), frame["y"].to_numpy()

    def share(key, compute):
        return kept[key] if key in kept else kept.setdefault(key, compute())

    for size in (2, 5, 1):
        (cut, output), own = adapter_for(step(size)).fit_step(X, y, share), step(size)
        output = cut.transform(X) if output is None else output
        np.testing.assert_array_equal(output, own.fit_transform(X, y))
        np.testing.assert_array_equal(cut.transform(X + 1), own.transform(X + 1))
        assert list(cut.get_feature_names_out()) == list(own.get_feature_names_out())
        assert cut.get_params() == own.get_params()
    assert len(kept) == 1


def test_an_approximate_solver_shares_nothing():
    assert adapter_for(PCA(3)).fit_step(np.ones((600, 200)), None, None) is None


def rare_flags(seed, classes, rows=15_000):
    """Pairs of flags that are on together in a row or two, which LightGBM bundles."""
    random = np.random.default_rng(seed)
    flags = np.eye(12)[random.integers(12, size=rows)]
    flags[random.choice(rows, 2), :2] = 1
    y = flags @ np.arange(12) ** 2 + random.normal(size=rows)
    frame = pd.DataFrame(flags).add_prefix("x").assign(xn=random.normal(size=rows))
    return frame.assign(y=pd.qcut(y, classes, list("abc")[:classes]).astype(str) if classes else y)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_lightgbm_keeps_its_training_scores_even_for_bundled_columns(classes):
    estimator = "lightgbm.LGBM" + ("Classifier" if classes else "Regressor")
    params = {"n_estimators": 8, "subsample": 0.7, "subsample_freq": 1}
    study = study_of(rare_flags(classes, classes), {"estimator": estimator, "params": params})
    spec, train = study.search_space.known[0].spec, study.splits.validation[0].train
    fit = fit_pipeline(spec, TransformCache(study.dataset), train)
    assert 0 < len(rows_bundled_in_doubt(fit.data.X)) < 10
    kept = adapter_for(fit.predictor.estimator).training_output(fit.data.X, lambda _, f: f())
    predicted = fit.predict(train)
    np.testing.assert_array_equal(kept, predicted.proba if classes else predicted.values)


@pytest.mark.parametrize(
    "estimator", ["lightgbm.LGBM", "xgboost.XGB", "HistGradientBoosting", "ExtraTrees"]
)
def test_spare_cores_change_no_prediction(estimator):
    size = "max_iter" if estimator.startswith("Hist") else "n_estimators"
    model = {"estimator": f"{estimator}Regressor", "params": {size: 5}}
    study = study_of(table(0, rows=10_000), model)
    fits = both_ways(study, study.search_space.known[0].spec, threads=3)
    np.testing.assert_array_equal(*(each.predict(np.arange(500)).values for each in fits))
    assert len({getattr(each.predictor.estimator, "n_jobs", None) for each in fits}) == 1
