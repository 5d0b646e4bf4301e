import importlib
import sys
from pathlib import Path

import pytest
from helpers.studies import fitted, numbers, prepared
from lightgbm import LGBMRegressor
from sklearn.base import RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV
from sklearn.pipeline import Pipeline
from sklearn.utils import all_estimators

from valflow import estimators
from valflow.errors import InputError
from valflow.estimators import adapter_for, adapters
from valflow.estimators.scikit_learn import ScikitLearn
from valflow.fitting.fitter import splits_beyond_reach

LIBRARY = """
from sklearn.linear_model import Ridge

class PineRegressor(Ridge):
    pass
"""
ADAPTER = """
from valflow.estimators.adapter import Adapter

class Pine(Adapter):
    package = "pine"

    def set_defaults(self):
        self.assign("alpha", 7)
"""


def test_a_library_is_added_by_one_file(project, monkeypatch):
    Path("pine.py").write_text(LIBRARY)
    Path("adapters").mkdir()
    Path("adapters/pine.py").write_text(ADAPTER)
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(estimators, "__path__", [*estimators.__path__, str(project / "adapters")])
    importlib.invalidate_caches()
    adapters.cache_clear()
    try:
        plan = prepared(numbers(), {"m": "pine.PineRegressor"})
        assert plan.search_space.known[0].spec.estimator.load().alpha == 7
    finally:
        adapters.cache_clear()
        for name in ("pine", "valflow.estimators.pine"):
            sys.modules.pop(name, None)


def test_each_trait_names_classes_that_exist():
    names = {name for name, _ in all_estimators()}
    names |= {name.removesuffix("Classifier").removesuffix("Regressor") for name in names}
    assert set(" ".join(ScikitLearn.traits.values()).split()) <= names


@pytest.mark.parametrize(
    ("bases", "takes_eval_set"),
    [((RandomForestRegressor,), False), ((LGBMRegressor, RegressorMixin), True)],
)
def test_a_subclass_is_driven_like_its_booster_but_trusted_with_nothing(bases, takes_eval_set):
    adapter = adapter_for(type("Own", bases, {})())
    assert (adapter.takes_eval_set, adapter.is_library_class) == (takes_eval_set, False)


@pytest.mark.parametrize("gamma", [0.1, 1e9])  # the second makes new rows' margins exactly 0
@pytest.mark.parametrize("classes", [2, 3])
def test_an_svcs_labels_are_those_of_its_own_predict(classes, gamma):
    frame = numbers().assign(y=[*"abc"[:classes]] * (120 // classes))
    model = {"estimator": "SVC", "params": {"gamma": gamma}, "preprocess": "none"}
    fit, split = fitted(frame, model, metrics=["accuracy"])
    expected = fit.predictor.estimator.predict(frame[["a", "b"]].iloc[split.scored])
    assert fit.predictor.classes[fit.predict(split.scored).values].tolist() == expected.tolist()


def test_other_peoples_classes_keep_their_inner_splits_in_view():
    stopping = type("Stop", (LGBMRegressor,), {})(validation_fraction=0.1, early_stopping=True)
    assert list(splits_beyond_reach(stopping, 100, False)) == ["Stop"]
    pipeline = type("Pipeline", (Pipeline,), {})([("model", LassoCV(cv=3))])
    assert list(splits_beyond_reach(pipeline, 100, False)) == []


@pytest.mark.parametrize(
    "model",
    [
        {"params": {"depth": 2, "max_depth": 3}},
        {"params": {"iterations": 5}, "grid": {"n_estimators": [3, 6]}},
    ],
)
def test_two_names_for_one_catboost_parameter_are_a_mistake_in_the_config(model):
    pytest.importorskip("catboost")
    with pytest.raises(InputError, match="only one of the parameters"):
        prepared(numbers(), {"m": {"estimator": "catboost.CatBoostRegressor", **model}})
