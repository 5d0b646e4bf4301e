import lightgbm
import numpy as np
import pytest
from helpers.studies import first_fold, fitted, mixed, prepared
from sklearn.ensemble import HistGradientBoostingClassifier

from valflow.errors import InputError

BOOSTERS = ["lightgbm.LGBMClassifier", "xgboost.XGBClassifier", "catboost.CatBoostClassifier"]


def probabilities(frame, model):
    fit, split = fitted(frame, model)
    return fit.predict(split.scored).proba


@pytest.mark.parametrize("stopping", [None, 3])
@pytest.mark.parametrize("estimator", BOOSTERS)
def test_scale_pos_weight_weighs_the_positive_class_though_it_sorts_first(estimator, stopping):
    pytest.importorskip(estimator.partition(".")[0])
    params = {"n_estimators": 10, "learning_rate": 0.3, "scale_pos_weight": 20}
    model = {"estimator": estimator, "params": params, "early_stopping": stopping}
    late = probabilities(mixed(), model)[:, 0]
    assert late.mean() > (mixed()["y"] == "late").mean() + 0.1


def test_a_sweep_of_rounds_keeps_the_weighted_class():
    model = {
        "estimator": BOOSTERS[0],
        "params": {"scale_pos_weight": 20},
        "grid": {"n_estimators": [10, 20]},
    }
    study = prepared(mixed(), {"m": model})
    specs = [each.spec for each in study.search_space.known]
    together, (alone,) = first_fold(study, specs), first_fold(study, specs[:1])
    assert together[0].result.held_out == alone.result.held_out


def test_a_monotone_constraint_is_on_the_positive_class():
    frame = mixed()[["debt, total", "y"]]
    model = {"estimator": BOOSTERS[0], "params": {"monotone_constraints": [1], "n_estimators": 20}}
    fit, split = fitted(frame, model)
    by_debt = split.scored[np.argsort(frame["debt, total"].to_numpy()[split.scored])]
    late = fit.predict(by_debt).proba[:, 0]
    assert (np.diff(late) >= 0).all() and late[-1] - late[0] > 0.3


@pytest.mark.parametrize(
    ("labels", "weights"),
    [(("late", "paid"), {"late": 9}), ((3, 7), {"3": 9, "7": 1}), ((False, True), {"false": 9})],
)
@pytest.mark.parametrize(
    "estimator",
    [HistGradientBoostingClassifier(max_iter=5), lightgbm.LGBMClassifier(n_estimators=5)],
)
def test_class_weights_go_by_label(estimator, labels, weights):
    frame = mixed()
    is_late = frame["y"] == "late"
    by_row, split = fitted(
        frame.assign(w=np.where(is_late, 9.0, 1.0)), estimator, dataset={"weight": "w"}
    )
    model = {"estimator": estimator, "params": {"class_weight": weights}}
    by_label = probabilities(frame.assign(y=np.where(is_late, *labels)), model)
    np.testing.assert_allclose(by_label, by_row.predict(split.scored).proba, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [("LogisticRegression", "no class. Did you mean 'late'"), (BOOSTERS[1], "ignores `class_w")],
)
def test_class_weights_that_would_do_nothing_are_refused(estimator, message):
    model = {"estimator": estimator, "params": {"class_weight": {"lat": 9}}}
    with pytest.raises(InputError, match=message):
        prepared(mixed(), {"m": model})


@pytest.mark.parametrize(
    ("labels", "weights"),
    [((1, 2), {1: 9}), (("late", "paid"), {"late": 9}), (("late", "paid"), {0: 9, 1: 1})],
)
def test_class_weights_inside_an_ensemble_weigh_the_same_class(labels, weights):
    def logistic(weights):
        return {"estimator": "LogisticRegression", "params": {"class_weight": weights}}

    params = {"voting": "soft", "estimators": [logistic(weights)]}
    frame = mixed().assign(y=lambda rows: np.where(rows["y"] == "late", *labels))
    inside = probabilities(frame, {"estimator": "VotingClassifier", "params": params})
    np.testing.assert_allclose(inside, probabilities(mixed(), logistic({"late": 9})))
