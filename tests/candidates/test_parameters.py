"""What the user wrote takes effect, or is refused."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers.studies import first_fold, fitted, mixed, numbers, prepared
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from valflow import InputError
from valflow.errors import FitError
from valflow.estimators.lightgbm import LightGBM
from valflow.fitting.fit import Terms, fit_pipeline
from valflow.fitting.transform_cache import TransformCache

LGBM, XGB, CAT = "lightgbm.LGBMRegressor", "xgboost.XGBRegressor", "catboost.CatBoostRegressor"
ORDINAL = {"categorical": ["OrdinalEncoder"]}


def score(frame, model, metric, **keys):
    study = prepared(frame, {"m": model}, **keys)
    return first_fold(study, [study.search_space.known[0].spec])[0].result.held_out[metric]


def loans(rows=400):
    random = np.random.default_rng(0)
    income, debt = random.normal(size=(2, rows))
    frame = pd.DataFrame(
        {"region": random.choice(list("abc"), rows), "income": income, "debt": debt}
    )
    return frame.assign(y=3 * income - 3 * debt + random.normal(0, 0.3, rows))


def needing(estimator):
    pytest.importorskip(estimator.partition(".")[0] if "." in estimator else "sklearn")
    return {"n_estimators": 40, "learning_rate": 0.2} if "." in estimator else {}


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (LGBM, "monotone_constraints"),
        (LGBM, "mc"),
        (XGB, "monotone_constraints"),
        (CAT, "monotone_constraints"),
        ("HistGradientBoostingRegressor", "monotonic_cst"),
        ("RandomForestRegressor", "monotonic_cst"),
    ],
)
@pytest.mark.parametrize("preprocess", ["auto", ORDINAL])
def test_constraints_follow_their_columns(estimator, name, preprocess):
    def r2(signs):
        params = needing(estimator) | {name: signs}
        return score(
            loans(), {"estimator": estimator, "params": params, "preprocess": preprocess}, "r2"
        )

    right = r2({"income": 1, "Debt": -1})
    assert right > 0.7 and r2({"income": -1}) < 0.6
    if preprocess == "auto":
        assert r2([0, 1, -1]) == right
    else:
        with pytest.raises(InputError, match="may mean 'income' or 'debt'"):
            r2([0, 1, -1])


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (LGBM, "interaction_constraints"),
        (XGB, "interaction_constraints"),
        ("HistGradientBoostingRegressor", "interaction_cst"),
    ],
)
def test_an_interaction_covers_every_encoding_of_a_category(estimator, name):
    frame = loans(900)
    frame["y"] = frame["income"] * np.where(frame["region"] == "c", 2, -1)

    def r2(groups):
        return score(
            frame, {"estimator": estimator, "params": needing(estimator) | {name: groups}}, "r2"
        )

    assert r2([[0, 1], [2]]) == r2([["region", "income"], ["debt"]]) > 0.8
    assert r2([[0, 2], [1]]) < 0.2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"estimator": LGBM, "params": {"categorical_feature": [0]}}, "preprocess: none"),
        ({"estimator": LGBM, "params": {"feature_contri": [1, 1, 0]}}, "preprocess: none"),
        ({"estimator": LGBM, "params": {"mc": [1, 0, 0]}}, "constrains 'region'"),
        ({"estimator": LGBM, "params": {"mc": [1, 0]}}, "does not match the 3 features"),
        ({"estimator": LGBM, "params": {"mc": {"incme": 1}}}, "Did you mean 'income'"),
        ({"estimator": LGBM, "grid": {"lr": [0.1, 1]}}, "would ignore the parameter 'lr'"),
        ({"estimator": XGB, "params": {"num_round": 9}}, "would ignore the parameter 'num_round'"),
        ({"estimator": LGBM, "params": {"eta": 0.3, "learning_rate": 0.5}}, "are one parameter"),
        ({"estimator": LGBM, "params": {"fs": "gone.json"}, "preprocess": "none"}, "no such file"),
        (
            {
                "estimator": "Ridge",
                "steps": [{"imblearn.over_sampling.SMOTENC": {"categorical_features": [0]}}],
            },
            "preprocess: none",
        ),
    ],
)
def test_a_parameter_that_would_miss_its_aim_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        prepared(loans(), {"m": model})


@pytest.mark.parametrize("listed", [["debt"], [2], "2", "name:debt"])
def test_lightgbm_takes_listed_categories_beside_the_frames_own(listed):
    frame = loans().assign(debt=lambda each: np.arange(len(each)) % 9)
    model = {"estimator": LGBM, "preprocess": "none", "params": {"categorical_feature": listed}}
    infos = fitted(frame, model)[0].predictor.estimator.booster_.dump_model()["feature_infos"]
    assert [bool(each["values"]) for each in infos.values()] == [True, False, True]


def test_lightgbms_aliases_are_its_own_and_complete():
    from lightgbm.basic import _ConfigAliases

    for name in LightGBM.aliases:
        assert set(LightGBM(None).spellings(name)) == _ConfigAliases.get_by_alias(name)


@pytest.mark.parametrize(
    ("alias", "name", "value"),
    [
        ("eta", "learning_rate", 0.9),
        ("max_leaves", "num_leaves", 2),
        ("min_data", "min_child_samples", 70),
    ],
)
def test_an_alias_is_not_overridden_by_a_default(alias, name, value):
    rmse = [
        score(loans(), {"estimator": LGBM, "params": each}, "rmse")
        for each in ({alias: value}, {name: value}, {})
    ]
    assert rmse[0] == rmse[1] != rmse[2]


def test_aliases_for_threads_and_early_stopping_obey_the_same_rules():
    params = {"nthread": 8, "n_iter_no_change": 3, "n_estimators": 900, "learning_rate": 0.5}
    fit, _ = fitted(loans(), {"estimator": LGBM, "params": params})
    assert fit.predictor.estimator.booster_.params["num_threads"] == 1 and fit.rounds < 100


@pytest.mark.parametrize(
    ("estimator", "name"),
    [("RandomForestClassifier", "monotonic_cst"), ("lightgbm.LGBMClassifier", "mc")],
)
def test_a_constraint_is_about_the_positive_class(estimator, name):
    frame = loans().assign(y=lambda each: np.where(each["y"] > 2, "bad", "good"))
    model = {"estimator": estimator, "params": {name: [0, 1, -1]}}
    assert score(frame, model, "roc_auc", dataset={"positive": "bad"}) > 0.95


@pytest.mark.parametrize(
    "keys",
    [
        {"estimator": "lightgbm.LGBMClassifier", "params": {"scale_pos_weight": 12}},
        {"estimator": "lightgbm.LGBMClassifier", "params": {"is_unbalance": True}},
        {"estimator": "lightgbm.LGBMClassifier", "params": {"class_weight": "balanced"}},
        {"estimator": "lightgbm.LGBMClassifier", "steps": ["imblearn.over_sampling.SMOTE"]},
        {"estimator": "xgboost.XGBClassifier", "params": {"scale_pos_weight": 12}},
        {"estimator": "HistGradientBoostingClassifier", "params": {"class_weight": {1: 12}}},
    ],
)
def test_early_stopping_watches_the_loss_that_is_fitted(keys):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(3000, 2)), columns=["x", "z"])
    frame["y"] = (frame["x"] + random.normal(size=3000) > 2).astype(int)
    model = keys | {"params": keys.get("params", {}) | {"max_depth": 2}, "early_stopping": 20}
    fit, _ = fitted(frame, model)
    assert fit.rounds > 4 and score(frame, model, "recall") > 0.55


@pytest.mark.parametrize(
    "estimator", [LGBM, XGB, CAT, "HistGradientBoostingRegressor", "GradientBoostingRegressor"]
)
def test_the_refit_learns_the_rows_that_early_stopping_watched(estimator):
    needing(estimator)
    frame = numbers(300).assign(day=np.arange(300), late=np.arange(300) >= 250)
    frame["y"] += 10 * frame["late"]
    model = {"estimator": estimator, "early_stopping": {"rounds": 10, "size": 0.2}}
    model["params"] = {"n_estimators": 60} if estimator == CAT else {}
    study = prepared(frame, {"m": model}, dataset={"time": "day"})
    rows, spec = np.arange(300), study.search_space.known[0].spec
    stopped, whole = (
        fit_pipeline(spec, TransformCache(study.dataset), rows, Terms(1, each))
        for each in (False, True)
    )
    assert whole.rounds == stopped.rounds and len(whole.data.y) == 300
    if estimator == "GradientBoostingRegressor":
        assert whole.predictor.estimator.n_estimators_ == stopped.predictor.estimator.n_estimators_
        assert whole.predictor.estimator.n_iter_no_change is None
    else:
        late = [each.predict(rows[250:]).values.mean() for each in (stopped, whole)]
        assert late[1] > late[0] + 3


def grades():
    grade = np.random.default_rng(0).choice([1, 2, 10], 200)
    return pd.DataFrame(
        {"grade": pd.Categorical(grade), "y": np.searchsorted([1, 2, 10], grade) * 3.5}
    )


@pytest.mark.parametrize(
    "model",
    [
        {"preprocess": {"categorical": [{"OrdinalEncoder": {"categories": [[1, 2, 10]]}}]}},
        {
            "preprocess": {
                "columns": {
                    "grade": [{"OneHotEncoder": {"categories": [[1, 2.0, 10]], "drop": [1]}}]
                }
            }
        },
        {"preprocess": "none", "steps": [{"OrdinalEncoder": {"categories": [[1, 2, 10]]}}]},
        {
            "estimator": make_pipeline(
                make_column_transformer((OrdinalEncoder(categories=[[1, 2, 10]]), ["grade"])),
                LinearRegression(),
            )
        },
    ],
)
def test_an_encoders_own_levels_match_the_data(model):
    assert score(grades(), {"estimator": "LinearRegression"} | model, "rmse") < 1e-6


def test_an_order_that_leaves_out_a_level_is_refused():
    steps = {"categorical": [{"OrdinalEncoder": {"categories": [[1, 2, 11]]}}]}
    with pytest.raises(InputError, match="lack '10', which 'grade' holds"):
        prepared(grades(), {"m": "Ridge"}, preprocess=steps)


@pytest.mark.parametrize("encoder", ["OneHotEncoder", "OrdinalEncoder"])
def test_an_unseen_level_is_an_error_only_if_that_was_asked_for(encoder):
    new = pd.DataFrame({"grade": pd.Categorical(["3"])})
    lenient, strict = (
        fitted(grades(), "Ridge", preprocess={"categorical": [{encoder: params}]})[0].predictor
        for params in ({}, {"handle_unknown": "error"})
    )
    assert len(lenient.predict(new).values) == 1
    with pytest.raises(ValueError, match="unknown categories"):
        strict.predict(new)


@pytest.mark.parametrize("word", ["None", "none"])
def test_a_fill_value_is_text_whatever_it_says(word):
    steps = [{"SimpleImputer": {"strategy": "constant", "fill_value": word}}, "OneHotEncoder"]
    frame = mixed()[["home", "y"]]
    fit, _ = fitted(frame, "LogisticRegression", preprocess={"categorical": steps})
    assert f"block0__home_{word}" in fit.predictor.transformers[-1].get_feature_names_out()


PLAIN = {"estimator": "LogisticRegression"}
SCALED = PLAIN | {"steps": ["StandardScaler"]}
SEARCH = {"param_grid": {"random_state": [0, 1]}}


@pytest.mark.parametrize(
    "model",
    [
        *(
            {"estimator": name, "params": {"estimator": inner}}
            for name in (
                "OneVsRestClassifier OneVsOneClassifier OutputCodeClassifier BaggingClassifier "
                "CalibratedClassifierCV TunedThresholdClassifierCV FixedThresholdClassifier"
            ).split()
            for inner in (PLAIN, SCALED)
        ),
        *(
            {"estimator": name, "params": {"estimators": [SCALED]}}
            for name in ("StackingClassifier", "VotingClassifier")
        ),
        {"estimator": "AdaBoostClassifier"},
        {"estimator": "RFE", "params": {"estimator": PLAIN}},
        {"estimator": "RFECV", "params": {"estimator": PLAIN, "scoring": "accuracy"}},
        {"estimator": "RFECV", "params": {"estimator": PLAIN}},
        {"estimator": "GridSearchCV", "params": {"estimator": PLAIN, **SEARCH}},
        {
            "estimator": "GridSearchCV",
            "params": {"estimator": SCALED, "param_grid": {}, "scoring": "roc_auc"},
        },
        {"estimator": "OneVsRestClassifier", "params": {"estimator": "lightgbm.LGBMClassifier"}},
        {"estimator": "OneVsRestClassifier", "params": {"estimator": "LogisticRegressionCV"}},
        {
            "estimator": "VotingClassifier",
            "params": {"estimators": [SCALED, "RandomForestClassifier"]},
        },
        PLAIN | {"steps": [{"SelectFromModel": {"estimator": PLAIN}}]},
    ],
)
@pytest.mark.parametrize("roles", [{}, {"group": "who"}])
def test_weights_reach_every_nested_model(model, roles):
    random = np.random.default_rng(0)
    (u, v), counts = random.normal(size=(2, 500)), random.random(500) < 0.3
    frame = pd.DataFrame({"u": u, "v": v, "y": np.where(counts, u > 0, v > 0)})
    frame = frame.assign(w=np.where(counts, 1, 0.001), who=np.arange(500) % 50)
    keys = {"dataset": {"weight": "w", "features": ["u", "v"], **roles}}
    assert score(frame, model, "accuracy", **keys) > 0.85
    assert "weights-ignored" not in {
        each.code for each in prepared(frame, {"m": model}, **keys).findings
    }


def test_a_file_that_a_parameter_names_is_part_of_the_key(project):
    def spec(threshold):
        (project / "splits.json").write_text(json.dumps({"feature": 0, "threshold": threshold}))
        study = prepared(numbers(), {"m": {"estimator": LGBM, "params": {"fs": "splits.json"}}})
        return study, study.search_space.known[0].spec

    (study, before), (_, after) = spec(0.5), spec(-0.25)
    assert before.key != after.key
    with pytest.raises(FitError, match="has changed since"):
        fit_pipeline(before, TransformCache(study.dataset), np.arange(100))


def test_catboost_is_refitted_with_the_settings_that_it_picked_for_all_its_rounds():
    pytest.importorskip("catboost")
    model = {"estimator": "catboost.CatBoostClassifier", "early_stopping": 3, "preprocess": "none"}
    study = prepared(mixed(), {"m": model})
    stopped, whole = (
        fit_pipeline(
            study.search_space.known[0].spec,
            TransformCache(study.dataset),
            np.arange(300),
            Terms(1, each),
        ).predictor.estimator.get_all_params()
        for each in (False, True)
    )
    changed = {name for name in whole if whole[name] != stopped[name]}
    assert changed <= {"iterations", "use_best_model"}


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (
            {
                "estimator": "TunedThresholdClassifierCV",
                "params": {"estimator": PLAIN, "scoring": "recall"},
            },
            "recall",
        ),
        (
            {
                "estimator": "FixedThresholdClassifier",
                "params": {"estimator": PLAIN, "threshold": 0.05},
            },
            "recall",
        ),
        (
            {
                "estimator": "lightgbm.LGBMClassifier",
                "params": {"neg_bagging": 0.1, "subsample_freq": 1},
            },
            "recall",
        ),
    ],
)
def test_a_class_is_treated_the_same_whether_its_label_sorts_first_or_last(model, metric):
    scores = []
    for rare in ("late", "unpaid"):
        frame = mixed(600).replace({"y": {"late": rare}})
        scores.append(score(frame, model, metric, dataset={"positive": rare}))
    assert scores[0] == pytest.approx(scores[1], abs=0.03) and scores[0] > 0.8


class Renaming(LinearRegression):
    def __init__(self, shrink=0):
        self._shrink = shrink


CONSTRAINED = {"estimator": "DecisionTreeRegressor", "params": {"monotonic_cst": [0, 1, -1]}}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            {
                "estimator": "GridSearchCV",
                "params": {"estimator": LGBM, "param_grid": {"mc": [[0, 1, -1]]}},
            },
            "Vary it in the model's `grid`",
        ),
        (
            {
                "estimator": "BaggingRegressor",
                "params": {"estimator": CONSTRAINED, "bootstrap_features": True},
            },
            "picks among them",
        ),
        ({"estimator": LGBM, "params": {"ignore_column": "1"}}, "would ignore"),
        ({"estimator": Renaming}, "store it unchanged"),
        ({"estimator": Renaming()}, "store it unchanged"),
    ],
)
def test_a_parameter_out_of_reach_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        prepared(loans(), {"m": model})


def test_a_gap_among_listed_levels_reaches_the_imputer():
    frame = grades()
    frame.loc[frame["grade"] == 2, "grade"] = None
    steps = [
        {"OrdinalEncoder": {"categories": [[1, 2, 10]]}},
        {"SimpleImputer": {"strategy": "constant", "fill_value": 1}},
    ]
    assert (
        score(
            frame, {"estimator": "LinearRegression", "preprocess": {"categorical": steps}}, "rmse"
        )
        < 1e-6
    )
