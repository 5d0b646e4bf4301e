import numpy as np
import pandas as pd
import pytest
from helpers.serving import customers, fitted
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from valflow.runtime import model as model_module


def test_it_answers_as_scikit_learn_does():
    frame = customers()[["age", "hours", "income"]]
    model, _ = fitted(frame=frame)
    plain = LogisticRegression(max_iter=1000).fit(frame[["age", "hours"]], frame["income"])
    assert model.classes_.tolist() == plain.classes_.tolist()
    assert model.predict(frame).tolist() == plain.predict(frame[["age", "hours"]]).tolist()
    assert model.predict_proba(frame) == pytest.approx(plain.predict_proba(frame[["age", "hours"]]))


@pytest.mark.parametrize("labels", [("<=50K", ">50K"), (-1, 1), (False, True)])
def test_the_table_holds_labels_as_written_under_the_callers_index(labels):
    model, _ = fitted(frame=customers(labels=labels))
    raw = customers().set_axis(["same"] * 120)
    table = model.table(raw)
    assert list(table) == ["prediction", *(f"proba_{label}" for label in labels)]
    assert {repr(each) for each in table["prediction"].tolist()} == set(map(repr, labels))
    assert table.index.equals(raw.index)


def test_a_vector_target_has_a_column_for_each_output():
    x = np.sin(np.arange(30))
    frame = pd.DataFrame({"x": x, "up": 2 * x, "down": -x})
    model, _ = fitted(LinearRegression(), frame, ["up", "down"], "regression")
    table = model.table({"x": [3]})
    assert table.iloc[0].to_dict() == pytest.approx({"prediction_up": 6, "prediction_down": -3})
    assert model.predict(frame.iloc[:0]).shape == (0, 2)
    assert not hasattr(model, "classes_") and not hasattr(model, "predict_proba")


@pytest.mark.parametrize("estimator", [LogisticRegression(max_iter=1000), LinearSVC()])
def test_no_rows_give_the_same_columns_as_some(estimator):
    model, _ = fitted(estimator)
    empty, full = model.table(customers().iloc[:0]), model.table(customers())
    assert len(empty) == 0 and list(empty) == list(full)
    assert hasattr(model, "predict_proba") == hasattr(estimator, "predict_proba")


def test_many_rows_go_through_in_chunks(monkeypatch):
    sizes = []
    model, _ = fitted(steps=[FunctionTransformer(lambda X: sizes.append(len(X)) or X)])
    whole = model.table(customers())
    sizes.clear()
    monkeypatch.setattr(model_module, "CHUNK_ROWS", 50)
    pd.testing.assert_frame_equal(model.table(customers()), whole)
    assert sizes == [50, 50, 20]


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="hours"):
        fitted()[0].predict(customers().drop(columns="hours"))


def test_scikit_learns_scorers_and_inspection_take_it():
    model, _ = fitted()
    X, y = customers().drop(columns="income"), customers()["income"]
    assert get_scorer("roc_auc")(model, X, y) == roc_auc_score(y, model.predict_proba(X)[:, 1])
    found = permutation_importance(model, X, y, scoring="roc_auc", n_repeats=1, random_state=0)
    assert X.columns[found.importances_mean.argmax()] in {"age", "zip"}
    with pytest.raises(TypeError, match="final"):
        model.fit(X, y)


@pytest.mark.parametrize("labels", [("a", "b"), ("a", "b", "c")])
def test_a_model_without_probabilities_gives_its_decision_scores(labels):
    frame = customers().assign(
        income=lambda each: np.array(labels)[each["age"] * len(labels) // 70]
    )
    model, _ = fitted(LinearSVC(), frame)
    X = model.predictor.transformers[0].transform(model.inputs.prepare(frame))
    np.testing.assert_allclose(
        model.decision_function(frame), model.predictor.estimator.decision_function(X)
    )
    for rows in (frame, frame[:0]):
        assert list(model.table(rows)) == ["prediction", *(f"decision_{each}" for each in labels)]
    assert not hasattr(fitted()[0], "decision_function")
