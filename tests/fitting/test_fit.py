import numpy as np
import pandas as pd
import pytest
from helpers.studies import first_fold, fitted, mixed, numbers, prepared
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import recall_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from valflow.engine.runner import Runner
from valflow.engine.tasks import FitTask
from valflow.splits.inner import inner_folds

BOOSTERS = ["lightgbm.LGBMClassifier", "xgboost.XGBClassifier", "catboost.CatBoostClassifier"]


def grouped(rows=200):
    frame = numbers(rows)
    return frame.assign(who=np.arange(rows) % 20, when=np.arange(rows) // 4)


@pytest.mark.parametrize("preprocess", ["auto", "none"])
@pytest.mark.parametrize("estimator", [*BOOSTERS, "HistGradientBoostingClassifier"])
def test_boosters_stop_early_on_text_labels_odd_names_and_categories(estimator, preprocess):
    pytest.importorskip(estimator.partition(".")[0] if "." in estimator else "sklearn")
    frame = mixed(500)
    rounds = "n_estimators" if "." in estimator else "max_iter"
    model = {"estimator": estimator, "params": {rounds: 2000, "learning_rate": 0.2}}
    fit, split = fitted(frame, model | {"early_stopping": 5, "preprocess": preprocess})
    assert fit.rounds < 200
    predicted = fit.predictor.classes[fit.predict(split.scored).values]
    assert (predicted == frame["y"].iloc[split.scored]).mean() > 0.7
    unseen = fit.data.source.head(2).assign(home=pd.Categorical(["tent", None]))
    assert fit.predictor.predict(unseen).proba.sum(axis=1) == pytest.approx([1, 1])


@pytest.mark.parametrize("estimator", ["xgboost.XGBClassifier", "LogisticRegression"])
def test_a_class_that_training_lacks_keeps_its_column(estimator):
    frame = numbers(60).assign(y=list("acd") * 19 + list("bbb"), part=["in"] * 50 + ["out"] * 10)
    held_out = {"strategy": "column", "column": "part", "held_out": "out"}
    fit, split = fitted(frame, estimator, validate=held_out)
    proba = fit.predict(split.scored).proba
    assert proba.shape == (10, 4) and not proba[:, 1].any() and proba[:, [0, 2, 3]].all()


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_is_scikit_learns(method, classes):
    frame = numbers(300)
    frame["y"] = pd.qcut(frame["y"], classes, list("abc")[:classes]).astype(str)
    model = {"estimator": "LinearSVC", "calibrate": method, "preprocess": "none"}
    fit, split = fitted(frame, model)
    folds = inner_folds(prepared(frame, {"m": model}).dataset, split.train, 5, 0)
    X, y = frame[["a", "b"]], frame["y"]
    expected = CalibratedClassifierCV(
        LinearSVC(random_state=0), method=method, cv=folds, ensemble=False
    )
    expected.fit(X.iloc[split.train], y.iloc[split.train])
    np.testing.assert_allclose(
        fit.predict(split.scored).proba, expected.predict_proba(X.iloc[split.scored]), atol=1e-8
    )


def test_a_fixed_threshold_cuts_the_positive_class():
    fit, split = fitted(mixed(), {"estimator": "LogisticRegression", "threshold": 0.2})
    answers = fit.predict(split.scored)
    assert ((answers.values == 0) == (answers.proba[:, 0] >= 0.2)).all()


@pytest.mark.parametrize("estimator", ["LogisticRegression", "LinearSVC"])
def test_a_tuned_threshold_meets_its_bound_on_new_rows(estimator):
    frame = mixed(3000)
    threshold = {"metric": "precision", "subject_to": {"recall": {"min": 0.95}}}
    fit, split = fitted(frame, {"estimator": estimator, "threshold": threshold})
    called = fit.predict(split.scored).values == 0
    assert recall_score(frame["y"].iloc[split.scored] == "late", called) == pytest.approx(
        0.95, abs=0.04
    )


@pytest.mark.parametrize("role", [{"group": "who"}, {"time": "when"}])
@pytest.mark.parametrize("estimator", ["RidgeCV", "LassoCV"])
def test_an_estimators_own_folds_honour_the_roles(role, estimator):
    frame = grouped()
    fit, split = fitted(frame, estimator, dataset=role)
    rows = frame.iloc[split.train]
    assert len(fit.predictor.estimator.cv) >= 2
    for kept, out in fit.predictor.estimator.cv:
        if "group" in role:
            assert not set(rows["who"].iloc[kept]) & set(rows["who"].iloc[out])
        else:
            assert rows["when"].iloc[kept].max() < rows["when"].iloc[out].min()


@pytest.mark.parametrize("keys", [{"dataset": {"group": "who"}}, {"validate": "bootstrap"}])
def test_target_encoding_cannot_read_a_rows_own_group_or_copy(keys):
    who = np.arange(300) % (30 if "dataset" in keys else 300)
    frame = pd.DataFrame({"who": who, "code": [f"c{each}" for each in who], "y": np.sin(who * 9.0)})
    model = {
        "estimator": "Ridge",
        "features": ["code"],
        "preprocess": {"categorical": "TargetEncoder"},
    }
    fit, _ = fitted(frame, model, **keys)
    assert np.corrcoef(fit.data.X[:, 0], fit.data.y)[0, 1] < 0.1  # 1.0 if it could


def test_target_encoding_with_time_covers_the_earliest_rows():
    frame = grouped().assign(code=list("uvwxy") * 40)
    model = {"estimator": "Ridge", "preprocess": {"categorical": "TargetEncoder"}}
    fit, split = fitted(frame, model, dataset={"time": "when"})
    assert len(fit.data.X) == len(split.train) and np.isfinite(fit.data.X).all()


def test_stacking_with_groups_is_scikit_learns_on_group_folds():
    frame = grouped()
    parts = [("line", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    stack = StackingRegressor(parts, LinearRegression())
    model, keys = (
        {"estimator": stack, "preprocess": "none"},
        {"group": "who", "features": ["a", "b"]},
    )
    fit, split = fitted(frame, model, dataset=keys)
    folds = inner_folds(prepared(frame, {"m": model}, dataset=keys).dataset, split.train, 5, 0)
    X = frame[["a", "b"]]
    stack.set_params(cv=folds).fit(X.iloc[split.train], frame["y"].iloc[split.train])
    np.testing.assert_allclose(
        fit.predict(split.scored).values, stack.predict(X.iloc[split.scored])
    )


class Forward(RegressorMixin, BaseEstimator):
    """Predicts how far a row lies beyond the last that it was fitted on."""

    def fit(self, X, y):
        self.last_ = np.max(np.asarray(X))
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0] - self.last_


class Lowest(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.lowest_ = np.min(X)
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_stacking_with_time_learns_from_forecasts_only():
    model = {"estimator": StackingRegressor([("f", Forward())], Lowest()), "preprocess": "none"}
    fit, _ = fitted(grouped(), model, dataset={"time": "when", "features": ["when"]})
    assert fit.predictor.estimator.final_estimator_.lowest_ > 0


def test_a_stack_of_classifiers_with_groups_predicts_labels():
    frame = mixed().assign(who=np.arange(300) % 30)
    params = {"estimators": {"line": "LogisticRegression", "bayes": "GaussianNB"}}
    fit, split = fitted(
        frame, {"estimator": "StackingClassifier", "params": params}, dataset={"group": "who"}
    )
    predicted = fit.predictor.classes[fit.predict(split.scored).values]
    assert (predicted == frame["y"].iloc[split.scored]).mean() > 0.7


def test_histogram_boosting_stops_on_other_groups():
    who = np.arange(1000) % 50
    frame = pd.DataFrame(
        {"who": who, "x": who + 0.5, "y": np.random.default_rng(0).normal(size=50)[who]}
    )
    params = {"early_stopping": True, "max_iter": 300, "min_samples_leaf": 5}
    model = {"estimator": "HistGradientBoostingRegressor", "params": params}
    fit, _ = fitted(frame, model, dataset={"group": "who"})
    assert fit.predictor.estimator.n_iter_ < 40  # on shuffled rows it goes on memorising subjects


@pytest.mark.parametrize(
    ("model", "codes"),
    [
        ({"estimator": "MLPRegressor", "params": {"early_stopping": True}}, ["inner-split-leak"]),
        (
            {"estimator": "BaggingRegressor", "params": {"estimator": "RidgeCV"}},
            ["inner-split-leak"],
        ),
        ({"estimator": "GradientBoostingRegressor", "early_stopping": 3}, ["inner-split-leak"]),
        ({"estimator": "StackingRegressor", "params": {"estimators": ["RidgeCV"]}}, []),
        ("RidgeCV", []),
        ("SGDRegressor", []),
        ("KNeighborsRegressor", ["weights-ignored"]),
    ],
)
def test_what_cannot_be_honoured_is_said(model, codes):
    study = prepared(grouped().assign(w=2.0), {"m": model}, dataset={"group": "who", "weight": "w"})
    assert [found.code for found in study.search_space.known[0].findings] == codes


def test_weights_and_a_log_target_reach_the_fit():
    frame = numbers().assign(y=lambda t: np.exp(t["y"]), w=np.arange(120) % 3 + 1.0)
    model = {"estimator": "Ridge", "target_transform": "log", "preprocess": "none"}
    fit, split = fitted(frame, model, dataset={"weight": "w"})
    train = frame.iloc[split.train]
    expected = Ridge().fit(train[["a", "b"]], np.log(train["y"]), train["w"])
    scored = frame[["a", "b"]].iloc[split.scored]
    np.testing.assert_allclose(fit.predict(split.scored).values, np.exp(expected.predict(scored)))


def test_a_sampler_changes_the_training_rows_only():
    model = {"estimator": "LogisticRegression", "steps": ["imblearn.over_sampling.SMOTE"]}
    fit, split = fitted(mixed(), model)
    assert (fit.data.y == "late").mean() == 0.5
    assert len(fit.predict(split.train).values) == len(split.train)


def test_an_estimator_that_overwrites_its_input_harms_no_other():
    models = {
        "rude": {"estimator": "Ridge", "params": {"copy_X": False}},
        "next": "LinearRegression",
    }
    study = prepared(numbers() + 5, models, preprocess={"numeric": "MinMaxScaler"})
    rude, other = (each.spec for each in study.search_space.known)
    runner = Runner(study.workload)
    runner.run(FitTask(0, "", 0, (rude,)))
    (after,), (alone,) = (
        runner.run(FitTask(1, "", 0, (other,))).outcomes,
        first_fold(study, [other]),
    )
    assert after.result.held_out == alone.result.held_out


def test_large_stages_are_let_go_without_changing_a_score(monkeypatch):
    models = {"a": "LogisticRegression", "b": {"estimator": "GaussianNB", "steps": ["PCA"]}}
    models["raw"] = {
        "estimator": "HistGradientBoostingClassifier",
        "features": ["income [k]"],
        "preprocess": "none",
    }
    study = prepared(mixed(), models)
    specs = [each.spec for each in study.search_space.known] * 2
    expected = [first_fold(study, [each])[0].result.held_out for each in specs]
    monkeypatch.setattr("valflow.fitting.transform_cache.SPARE_BYTES", 0)
    monkeypatch.setattr("valflow.fitting.transform_cache._MANY_ROWS", 0)
    runner = Runner(study.workload)
    assert [
        runner.run(FitTask(0, "", 0, (r,))).outcomes[0].result.held_out for r in specs
    ] == expected
