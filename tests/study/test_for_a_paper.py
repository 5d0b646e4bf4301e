"""The equation, the decision curve, segments' differences, the methods, and the report as files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, fitted, mixed
from scipy.special import expit
from sklearn.preprocessing import FunctionTransformer

import valflow
from valflow.cli import invoke
from valflow.fitting.equation import equation_of


def evaluated(equation, frame):
    total = equation.intercept
    for term in equation.terms:
        column = frame[term.column]
        if term.level is None:
            total += term.coefficient * column.fillna(term.gap or 0)
        else:
            total += term.coefficient * (column.fillna("(missing)") == term.level)
    return total


def houses(rows=200):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"area": random.uniform(40, 200, rows), "zone": random.choice(list("abc"), rows)}
    )
    return frame.assign(y=7 + 3 * frame["area"] + 50 * (frame["zone"] == "b"))


def test_the_equation_has_the_coefficients_that_made_the_data():
    equation = equation_of(*fitted(houses(), "LinearRegression"))
    terms = {each.level or each.column: each.coefficient for each in equation.terms}
    assert equation.outcome == "y" and terms["area"] == pytest.approx(3)
    assert terms["b"] - terms["a"] == pytest.approx(50) and equation.intercept + terms[
        "c"
    ] == pytest.approx(7)


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        ({"estimator": "Ridge", "target_transform": "log"}, "log(y)"),
        ({"estimator": "PoissonRegressor"}, "log(y)"),
        ({"estimator": "Lasso", "steps": [{"PCA": {"n_components": 2}}]}, "y"),
        ({"estimator": "Ridge", "steps": ["PolynomialFeatures"]}, None),
        ({"estimator": "DecisionTreeRegressor"}, None),
    ],
)
def test_there_is_an_equation_only_where_it_gives_the_predictions(model, outcome):
    equation = equation_of(*fitted(houses(), model))
    assert (equation and equation.outcome) == outcome


def test_a_classifiers_study_has_all_that_a_paper_needs(capsys):
    frame = mixed(2000).rename(columns={"income [k]": "$income_$"})
    keys = {
        "dataset": {"segments": ["home"]},
        "test": "holdout",
        "explain": ["importance", "learning_curve"],
    }
    model = {"estimator": "LogisticRegression", "grid": {"C": [0.1, 1]}}
    study = valflow.run(config({"m": model}, **keys), {"d": frame}, progress=False).studies[0]

    equation, proba = study.final.equation, study.model.table(frame)["proba_late"]
    assert equation.outcome == "log-odds(y = late)"
    np.testing.assert_allclose(expit(evaluated(equation, frame)), proba, atol=1e-9)

    tested, curve = study.predictions.query("level == 'test'"), study.decision_curve
    is_late, called = tested["actual"] == "late", tested["proba_late"] >= 0.2
    benefit = (called & is_late).mean() - (called & ~is_late).mean() / 4
    assert (curve.thresholds[19], curve.model[19]) == pytest.approx((0.2, benefit))
    assert curve.everyone[19] == pytest.approx(is_late.mean() - (~is_late).mean() / 4)

    assert sum(each.events for each in study.segments) == is_late.sum()
    largest, other, *_ = sorted(study.segments, key=lambda each: -each.rows)
    gap, versus = (
        other.scores["roc_auc"].value - largest.scores["roc_auc"].value,
        other.versus_largest,
    )
    assert largest.versus_largest is None and versus.difference == gap
    assert versus.low < gap < versus.high

    for fact in (
        "2,000 rows",
        "2 candidates",
        study.chosen,
        "400 test rows",
        "median imputation",
        "seed 0",
    ):
        assert fact in study.methods

    assert invoke(["report", "-o", "figure.png"]) == 2 and not Path("figure.png").exists()
    assert invoke(["report", "--files", "paper"]) == 0
    assert Path("paper/methods.txt").read_text().strip() == study.methods
    (picture,), (drawing,) = (
        Path("paper").glob(f"*permutation-importance.{k}") for k in ("png", "svg")
    )
    assert picture.read_bytes().startswith(b"\x89PNG") and "$income_$" in drawing.read_text()
    (table,) = Path("paper").glob("table-*-segments.csv")
    assert pd.read_csv(table)["events"].sum() == is_late.sum()
    assert (
        invoke(["report", "--files", "paper"]) == 2 and "exists already" in capsys.readouterr().err
    )


def test_a_step_that_bends_only_the_extremes_leaves_no_equation():
    frame = houses(4000)
    frame.loc[[1, 2, 3, 5, 6], "area"] = 900
    clip = FunctionTransformer(np.clip, kw_args={"a_min": -5, "a_max": 5})
    assert equation_of(*fitted(frame, {"estimator": "Ridge", "steps": [clip]})) is None
