"""Columns that reach an estimator or a sampler as a frame, with their names and categories."""

import numpy as np
import pandas as pd
import pytest
from helpers.studies import fitted, mixed, prepared
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from valflow.runtime.transformers import BoosterFrame

BOOSTERS = ["lightgbm.LGBMClassifier", "xgboost.XGBClassifier", "catboost.CatBoostClassifier"]
SMALL = {"n_estimators": 10, "learning_rate": 0.3}


def accuracy(frame, model, **keys):
    fit, split = fitted(frame, model, **keys)
    predicted = fit.predictor.classes[fit.predict(split.scored).values]
    return (predicted == frame["y"].iloc[split.scored]).mean()


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (BOOSTERS[1], {"monotone_constraints": {"debt": 1}}),
        (BOOSTERS[2], {"cat_features": ["home"]}),
    ],
)
def test_a_boosters_parameters_may_name_columns(estimator, params):
    pytest.importorskip(estimator.partition(".")[0])
    model = {"estimator": estimator, "params": SMALL | params, "preprocess": "none"}
    assert accuracy(mixed().rename(columns={"debt, total": "debt"}), model) > 0.75


def test_names_that_a_booster_would_confuse_are_kept_apart():
    frame = pd.DataFrame(columns=["a b", "a_b", "a,b"])
    assert list(BoosterFrame().transform(frame)) == ["a b_0", "a_b_1", "a_b_2"]


@pytest.mark.parametrize("roles", [{}, {"group": "who"}])
@pytest.mark.parametrize("estimator", BOOSTERS)
def test_a_booster_in_a_stack_reads_categories(estimator, roles):
    pytest.importorskip(estimator.partition(".")[0])
    params = {"cv": 2, "estimators": {"only": {"estimator": estimator, "params": SMALL}}}
    model = {"estimator": "StackingClassifier", "params": params, "preprocess": "none"}
    assert accuracy(mixed().assign(who=np.arange(300) % 30), model, dataset=roles) > 0.72


@pytest.mark.parametrize("estimator", BOOSTERS)
def test_a_boosters_own_early_stopping_rounds_get_rows_to_watch(estimator):
    pytest.importorskip(estimator.partition(".")[0])
    params = {"n_estimators": 500, "learning_rate": 0.3, "early_stopping_rounds": 3}
    assert fitted(mixed(), {"estimator": estimator, "params": params})[0].rounds < 100


def test_a_sampler_finds_a_category_by_name_after_other_columns_are_encoded():
    model = {
        "estimator": BOOSTERS[0],
        "params": SMALL,
        "preprocess": {
            "numeric": ["SimpleImputer", "KBinsDiscretizer"],
            "columns": {"shop": "OneHotEncoder"},
        },
        "steps": [{"imblearn.over_sampling.SMOTENC": {"categorical_features": ["home"]}}],
    }
    fit, _ = fitted(mixed().assign(shop=list("abc") * 100), model)
    assert (fit.data.y == "late").mean() == 0.5 and fit.data.X["home"].dtype == "category"


@pytest.mark.parametrize(("word", "width"), [("drop", 2), ("passthrough", 3)])
def test_a_column_may_be_dropped_or_passed_through(word, width):
    model = {"estimator": BOOSTERS[0], "params": SMALL, "preprocess": {"columns": {"home": word}}}
    assert fitted(mixed(), model)[0].data.X.shape[1] == width


def test_one_hot_columns_are_dense_for_an_estimator_that_needs_it():
    frame = mixed().assign(shop=list("abcdefghij") * 30)[["shop", "y"]]
    model = {"estimator": "GaussianNB", "preprocess": {"categorical": "OneHotEncoder"}}
    assert isinstance(fitted(frame, model)[0].data.X, np.ndarray)


@pytest.mark.parametrize(
    ("estimator", "named"), [("LogisticRegression", "'home' and 'note'"), (BOOSTERS[0], "'note'")]
)
def test_columns_that_nothing_encodes_are_named(estimator, named):
    frame, model = mixed().assign(note="some words"), {"estimator": estimator, "preprocess": "none"}
    with pytest.raises(ValueError, match=f"nothing encodes {named}. Use `preprocess: auto`"):
        fitted(frame, model, dataset={"types": {"note": "text"}})


def test_a_search_over_a_pipeline_gets_the_raw_columns():
    columns = make_column_transformer((OneHotEncoder(), ["home"]), ("passthrough", ["debt, total"]))
    grid = {"logisticregression__C": [1, 10]}
    search = GridSearchCV(make_pipeline(columns, LogisticRegression()), grid, cv=2)
    assert accuracy(mixed(), search) > 0.7


def test_steps_and_early_stopping_can_be_varied():
    grid = {"early_stopping": [None, 5], "steps": [[], ["imblearn.over_sampling.SMOTE"]]}
    study = prepared(mixed(), {"m": {"estimator": BOOSTERS[0], "grid": grid}})
    specs = [each.spec for each in study.search_space.known]
    assert [each.early_stopping for each in specs] == [None, None, (5, 0.1), (5, 0.1)]
    resamples = [any("imblearn" in name for name in each.modules) for each in specs]
    assert resamples == [False, True, False, True]


def test_a_member_of_an_ensemble_may_have_a_sampler():
    member = {"estimator": "LogisticRegression", "steps": ["imblearn.over_sampling.SMOTE"]}
    model = {"estimator": "VotingClassifier", "params": {"estimators": [member]}}
    assert accuracy(mixed(), model) > 0.75
