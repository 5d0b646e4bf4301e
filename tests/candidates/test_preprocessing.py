import numpy as np
import pandas as pd
import pytest
from helpers.studies import first_fold, fitted, mixed, numbers, prepared
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from valflow.candidates import preprocessing
from valflow.fitting.learned import learned_by
from valflow.fitting.transform_cache import column_names
from valflow.runtime.transformers import Levels, Numbers, OneHot


def by_hand():
    return make_pipeline(
        make_column_transformer(
            (
                make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
                make_column_selector(dtype_include="number"),
            ),
            (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        ),
        LogisticRegression(),
    )


@pytest.mark.parametrize(
    "model",
    [
        "LogisticRegression",
        {
            "estimator": "LogisticRegression",
            "preprocess": {
                "numeric": [{"SimpleImputer": {"strategy": "median"}}, "StandardScaler"],
                "categorical": ["OneHotEncoder"],
            },
        },
        by_hand(),
    ],
    ids=["auto", "steps", "live"],
)
def test_every_way_gives_scikit_learns_numbers(model):
    frame = mixed()
    fit, split = fitted(frame, model)
    X, y = frame.drop(columns="y"), frame["y"]
    expected = by_hand().fit(X.iloc[split.train], y.iloc[split.train])
    np.testing.assert_allclose(
        fit.predict(split.scored).proba, expected.predict_proba(X.iloc[split.scored]), rtol=1e-6
    )


def test_constant_and_empty_columns_become_zero():
    train = pd.DataFrame({"same": [0.1] * 3, "empty": np.nan, "gap": [1.0, np.nan, 3.0]})
    new = pd.DataFrame({"same": [9.0], "empty": [5.0], "gap": [np.nan]})
    assert Numbers().fit(train).transform(new).tolist() == [[0, 0, 0]]


def test_rare_and_unseen_levels_are_pooled_and_missing_is_a_level():
    def column(values):
        return pd.DataFrame({"c": pd.Categorical(values)})

    encoder = OneHot().fit(column(["a"] * 500 + [None] * 100 + ["b"]))
    assert encoder.names_ == ["c=a", "c=(missing)", "c=(rare)"]
    assert encoder.transform(column(["z", "b", None, "a"])).argmax(axis=1).tolist() == [2, 2, 1, 0]


def test_levels_come_from_training_rows_alone():
    frame = pd.DataFrame({"c": pd.Categorical(["b", "c", "a"])})
    levels = Levels().fit(frame[:2])
    assert levels.transform(frame[:2])["c"].cat.categories.tolist() == ["b", "c"]
    assert levels.transform(frame)["c"].cat.codes.tolist() == [0, 1, 2]


@pytest.mark.parametrize("estimator", ["Ridge", "HistGradientBoostingRegressor"])
def test_auto_learns_from_dates_text_and_many_levels(estimator):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(700, size=1500), "D")
    shop, mood = random.integers(100, size=1500), random.choice(["awful", "superb"], 1500)
    filler = [" ".join(random.choice(list("abcdefgh"), 6) + "word") for _ in mood]
    frame = pd.DataFrame(
        {
            "day": days,
            "shop": [f"s{each}" for each in shop],
            "review": [f"{a} {b}" for a, b in zip(filler, mood, strict=True)],
            "y": 2.0 * (days.day_of_week == 5) + shop % 2 + (mood == "awful"),
        }
    )
    study = prepared(frame, {"m": estimator})
    assert study.dataset.types == {"day": "datetime", "shop": "categorical", "review": "text"}
    (outcome,) = first_fold(study, [study.search_space.known[0].spec])
    assert outcome.result.held_out["r2"] > 0.9


def test_one_hot_width_is_bounded(monkeypatch):
    monkeypatch.setattr(preprocessing, "ONE_HOT_CELLS", 100_000)
    levels = np.random.default_rng(0).integers(40, size=(1000, 20))
    frame = pd.DataFrame(levels).add_prefix("c").map("v{}".format).assign(y=levels[:, 0] + 0.5)
    fit, _ = fitted(frame, "Ridge")
    assert fit.data.X.shape[1] <= 100 + 20


def test_a_named_column_comes_last_under_its_own_name():
    frame = mixed()
    steps = {"numeric": ["SimpleImputer"], "categorical": ["OneHotEncoder"]}
    model = {
        "estimator": "LogisticRegression",
        "preprocess": steps | {"columns": {"debt, total": []}},
    }
    fit, _ = fitted(frame, model)
    learned = learned_by(fit, prepared(frame, {"m": model}).dataset).features
    assert list(learned) == [
        "income [k]",
        *(f"home_{v}" for v in ("other", "own", "rent", "nan")),
        "debt, total",
    ]
    assert learned["debt, total"] > 0.5  # it makes `late`, the positive class, likelier


def test_a_vectoriser_gets_one_column_without_gaps():
    frame = numbers().assign(note=["good day", None, "bad day"] * 40)
    fit, _ = fitted(
        frame, {"estimator": "Ridge", "preprocess": {"columns": {"note": "CountVectorizer"}}}
    )
    assert fit.data.X.shape[1] == 2 + 3


def test_a_vector_target_works_with_any_regressor():
    frame = numbers().assign(z=lambda table: table["a"] ** 2)
    fit, split = fitted(frame, "SVR", dataset={"target": ["y", "z"]})
    assert fit.predict(split.scored).values.shape == (len(split.scored), 2)


def test_a_live_pipeline_sees_the_callers_own_column_labels():
    frame = numbers().set_axis([0, 1, "y"], axis=1)
    fit, _ = fitted(frame, make_pipeline(FunctionTransformer(lambda X: X[[1]]), Ridge()))
    assert fit.predictor.estimator.coef_ == pytest.approx([-1], abs=0.5)


def test_a_step_that_holds_xgboost_takes_text_labels():
    selector = {"estimator": "xgboost.XGBClassifier", "params": {"n_estimators": 3}}
    step = {"SelectFromModel": {"estimator": selector, "max_features": 2, "threshold": 0}}
    fit, _ = fitted(mixed(), {"estimator": "LogisticRegression", "steps": [step]})
    assert fit.data.X.shape[1] == 2


def test_models_share_preprocessing_whether_or_not_they_take_sparse_input():
    steps = {"numeric": "SimpleImputer", "categorical": {"OneHotEncoder": {"sparse_output": False}}}
    models = {"sparse": "LogisticRegression", "dense": "HistGradientBoostingClassifier"}
    one, other = prepared(mixed(), models, preprocess=steps).search_space.known
    assert one.spec.step_keys == other.spec.step_keys


def with_notes():
    frame = mixed()
    return frame.assign(note=[f"call {n} was {y} again today" for n, y in enumerate(frame["home"])])


def test_auto_covers_the_columns_that_are_given_no_steps():
    own = {"debt, total": ["MinMaxScaler"], "note": [{"TfidfVectorizer": {"max_features": 4}}]}
    model = {"estimator": "LogisticRegression", "preprocess": {"mode": "auto", "columns": own}}
    fit, _ = fitted(with_notes(), model)
    X = pd.DataFrame(fit.data.X, columns=column_names(fit.data))
    assert X.shape[1] == 1 + 4 + 1 + 4 and "home=rent" in X
    assert X["income [k]"].std(ddof=0) == pytest.approx(1)
    assert (X["debt, total"].min(), X["debt, total"].max()) == pytest.approx((0, 1))


@pytest.mark.parametrize("estimator", ["lightgbm.LGBMClassifier", "HistGradientBoostingClassifier"])
def test_words_beside_categories_that_pass_through(estimator):
    preprocess = {"text": [{"TfidfVectorizer": {"max_features": 6}}]}
    fit, split = fitted(with_notes(), {"estimator": estimator, "preprocess": preprocess})
    assert fit.data.X["home"].dtype == "category" and fit.data.X.shape[1] == 9
    assert len(fit.predict(split.scored).values) == len(split.scored)
