import pickle

import numpy as np
import pytest
from helpers.scoring import dataset_of, from_proba, metrics_of, scores_of
from pytest import approx
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

from valflow.config.scoring import MetricSettings, SelectSettings
from valflow.errors import InputError
from valflow.metrics.resolve import metric_named, resolve_metrics, selection_metric
from valflow.metrics.scorers import scorer_names
from valflow.results.folds import Split, SplitPlan, Undefined
from valflow.runtime.predictions import Predictions

NUMBERS = dataset_of([1, 2, 4])
TWO = dataset_of([0, 0, 1, 1], ["no", "yes"])
THREE = dataset_of([0, 1, 2], list("abc"))
X = np.random.default_rng(0).normal(size=(60, 3))
WEIGHTS = np.linspace(0.5, 2, 60)


def mine(function, **more):
    return {"name": "mine", "import": function, "direction": "min", **more}


def plan_of(folds, pooled=False):
    splits = [Split("", np.array(each), np.arange(4)) for each in folds]
    return SplitPlan([], splits, [], "none", "loo", pooled, False, "")


def test_every_regression_scorer_works_and_is_never_negated():
    y = 9 + X.sum(axis=1)
    model = LinearRegression().fit(X[:, :2], y)
    dataset = dataset_of(y, weights=WEIGHTS)
    for name, theirs in scorer_names("regression").items():
        weights = {} if name == "max_error" else {"sample_weight": WEIGHTS}
        expected = abs(sk.get_scorer(theirs)(model, X[:, :2], y, **weights))
        assert scores_of(dataset, model.predict(X[:, :2]), theirs) == approx({name: expected})
        assert metrics_of(dataset, theirs)[0].direction == ("max" if name == theirs else "min")


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (2, ["jaccard", "neg_negative_likelihood_ratio", "d2_log_loss_score", "neg_brier_score"]),
        (3, ["f1_weighted", "roc_auc_ovo", "top_k_accuracy", "matthews_corrcoef", "rand_score"]),
    ],
)
def test_classification_scorers_equal_scikit_learn(classes, names):
    y = np.digitize(X.sum(axis=1), [0, 1][: classes - 1])
    model = LogisticRegression().fit(X[:, :2], y)
    dataset = dataset_of(y, list("abc")[:classes])
    scores = scores_of(dataset, from_proba(model.predict_proba(X[:, :2])), *names)
    expected = [abs(sk.get_scorer(name)(model, X[:, :2], y)) for name in names]
    assert list(scores.values()) == approx(expected)


def test_a_scorer_reads_decision_scores_where_it_can():
    y = np.digitize(X.sum(axis=1), [0, 1])
    model = LinearSVC().fit(X[:, :2], y)
    answers = Predictions(model.predict(X[:, :2]), decision=model.decision_function(X[:, :2]))
    assert scores_of(dataset_of(y, list("abc")), answers, "top_k_accuracy", "roc_auc_ovr") == {
        "top_k_accuracy": approx(sk.top_k_accuracy_score(y, answers.decision)),
        "roc_auc_ovr": Undefined("the model gives no probabilities"),
    }


def test_a_scorer_follows_the_positive_class():
    dataset = dataset_of([0, 0, 0, 1], ["bad", "good"], positive=0)
    assert scores_of(dataset, [0, 0, 1, 1], "jaccard") == approx({"jaccard": 2 / 3})


def test_a_scorer_gives_no_stand_in_for_an_undefined_value():
    own = scores_of(TWO, [0, 0, 0, 0], "precision_macro")["precision_macro"]
    assert "ill-defined" in own.reason and not own.by_data
    names = ["neg_mean_absolute_percentage_error", "neg_mean_gamma_deviance"]
    assert all(each.by_data for each in scores_of(dataset_of([0, 1]), [1, 1], *names).values())


def test_costs_are_the_mean_cost_of_a_row():
    cost = {"name": "cost", "costs": {"fp": 10, "fn": 200, "tp": -4}}
    assert scores_of(TWO, [1, 0, 0, 1], cost) == {"cost": (10 + 200 - 4) / 4}
    assert metrics_of(TWO, cost)[0].key != metrics_of(TWO, {**cost, "costs": {"fp": 1}})[0].key


def test_an_imported_metric_gets_labels_as_written_or_probabilities():
    seen = []

    def spy(y_true, y_pred):
        seen.append((y_true.tolist(), y_pred.tolist()))
        return 7

    answers = from_proba([0.25, 0.75, 0.75, 1.0])
    assert scores_of(TWO, answers, mine(spy)) == {"mine": 7}
    scores_of(TWO, answers, mine(spy, response="proba"))
    truth = ["no", "no", "yes", "yes"]
    assert seen == [(truth, ["no", "yes", "yes", "yes"]), (truth, [0.25, 0.75, 0.75, 1.0])]


def test_an_imported_metric_gets_weights_if_it_takes_them():
    dataset = dataset_of([1, 2], weights=np.array([3.0, 1]))
    assert scores_of(dataset, [1, 6], mine("sklearn.metrics.mean_absolute_error")) == {"mine": 1}


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda y, f: 1 / 0, "ZeroDivisionError"),
        (lambda y, f: np.nan, "gave nan"),
        (lambda y, f: y - f, "TypeError"),
    ],
)
def test_a_broken_metric_is_undefined(function, reason):
    assert reason in scores_of(NUMBERS, [1, 1, 1], mine(function))["mine"].reason


def test_an_imported_metric_cannot_change_what_others_read():
    def vandal(y, f):
        f[:] = y
        return 0

    assert scores_of(NUMBERS, [2, 3, 5], mine(vandal), "mae") == {"mine": 0, "mae": 1}


@pytest.mark.parametrize(
    ("dataset", "listed", "words"),
    [
        (NUMBERS, ["accuracy"], "'accuracy' does not apply, as 'y' is a regression target"),
        (TWO, ["neg_max_error"], "'neg_max_error' does not apply"),
        (THREE, ["tp"], "3 classes"),
        (THREE, ["jaccard"], "'jaccard' cannot be used"),
        (TWO, ["roc_acu"], "Did you mean 'roc_auc'"),
        (NUMBERS, ["mae", "mae"], "listed twice"),
        (THREE, [{"name": "cost", "costs": {"fp": 1}}], "needs two classes"),
        (TWO, [{"name": "cost", "costs": {"fp": 0}}], "Every cost is zero"),
        (TWO, [{"name": "cost", "costs": {"fp": np.inf}}], "finite"),
        (TWO, [{"name": "f1", "costs": {"fp": 1}}], "is a built-in metric"),
        (NUMBERS, [mine("math.pi")], "is not a function"),
        (NUMBERS, [mine("math.dist", response="proba")], "is for classification"),
    ],
)
def test_a_mistake_is_named(dataset, listed, words):
    with pytest.raises(InputError, match=words) as caught:
        metrics_of(dataset, *listed)
    assert caught.value.key[:2] == ("metrics", len(listed) - 1)


def test_a_bound_on_a_negated_name_is_refused():
    with pytest.raises(InputError, match="Put the bound on 'max_error'"):
        metric_named("neg_max_error", [], NUMBERS, "require", "neg_max_error")


def test_metrics_used_elsewhere_are_appended_once():
    also = {"r2": ("select", "metric"), "mae": ("require", "mae")}
    metrics = resolve_metrics([MetricSettings(name="mae")], NUMBERS, also)
    assert [each.name for each in metrics] == ["mae", "r2"]


@pytest.mark.parametrize(
    ("dataset", "listed", "pooled", "probabilities", "expected"),
    [
        (NUMBERS, [], False, True, "rmse"),
        (TWO, [], False, True, "roc_auc"),
        (THREE, [], False, True, "f1"),
        (TWO, ["recall", "f1"], False, True, "recall"),
        (TWO, [], True, True, "brier"),
        (TWO, [], True, False, "accuracy"),
        (TWO, ["roc_auc", "f1"], True, True, "f1"),
    ],
)
def test_the_default_selection_metric(dataset, listed, pooled, probabilities, expected):
    listed = [MetricSettings(name=name) for name in listed]
    metrics = resolve_metrics(listed, dataset)
    metric = selection_metric(
        SelectSettings(),
        listed,
        metrics,
        dataset,
        plan_of([range(len(dataset))], pooled),
        probabilities,
    )
    assert metric.name == expected


def test_a_ranking_metric_cannot_choose_under_leave_one_out():
    with pytest.raises(InputError, match="roc_auc cannot choose"):
        selection_metric(
            SelectSettings(metric="roc_auc"), None, metrics_of(TWO), TWO, plan_of([[0]], True)
        )


def test_folds_of_one_class_are_chosen_on_by_a_metric_that_they_define():
    plan, metrics = plan_of([[0, 1], [2, 3]]), metrics_of(TWO)
    assert selection_metric(SelectSettings(), None, metrics, TWO, plan).name == "brier"
    with pytest.raises(InputError, match="each fold holds one class"):
        selection_metric(SelectSettings(metric="roc_auc"), None, metrics, TWO, plan)


def test_a_metric_with_no_direction_does_not_choose():
    listed = [MetricSettings(name=name) for name in ("calibration_slope", "npv")]
    given = (listed, resolve_metrics(listed, TWO), TWO, plan_of([range(4)]))
    assert selection_metric(SelectSettings(), *given).name == "npv"
    with pytest.raises(InputError, match="neither when high nor when low"):
        selection_metric(SelectSettings(metric="calibration_slope"), *given)


def test_an_imported_metric_takes_parameters_which_key_the_cache():
    def pinball(**params):
        return mine("sklearn.metrics.mean_pinball_loss", params=params)

    (found,) = scores_of(NUMBERS, [2, 2, 2], pinball(alpha=0.9)).values()
    assert found == approx(sk.mean_pinball_loss([1, 2, 4], [2, 2, 2], alpha=0.9))
    assert len({metrics_of(NUMBERS, pinball(alpha=each))[0].key for each in (0.1, 0.9)}) == 2
    with pytest.raises(InputError, match="unexpected keyword argument 'quantile'"):
        metrics_of(NUMBERS, pinball(quantile=0.9))
    with pytest.raises(InputError, match="missing a required argument: 'beta'"):
        metrics_of(TWO, mine("sklearn.metrics.fbeta_score"))


def test_metrics_pickle_and_know_what_they_read():
    listed = ["f1", "roc_auc", "brier", "jaccard", "d2_brier_score", mine("math.dist")]
    metrics = pickle.loads(pickle.dumps(metrics_of(TWO, *listed)))
    assert [each.uses_labels for each in metrics] == [True, False, False, True, False, True]
    assert [each.needs_proba for each in metrics] == [False, False, True, False, True, False]
