"""Every scikit-learn classifier and regressor that suits a mixed table runs under the defaults."""

import inspect

import numpy as np
import pandas as pd
import pytest
from helpers.studies import first_fold, prepared
from sklearn.utils import all_estimators

# These want one feature, several targets, a radius that suits the data, or unlabelled rows.
UNSUITED = ("Isotonic", "MultiTask", "CCA", "PLSCanonical", "RadiusNeighbors", "SelfTraining")
# At scikit-learn's own settings these learn little or nothing from a few hundred mixed rows.
WEAK = ("Dummy", "GaussianProcessRegressor", "Lasso", "Quantile")


def suited(kind):
    return [
        name
        for name, estimator in all_estimators(kind)
        if not name.startswith(UNSUITED)
        and all(
            each.default is not each.empty or each.kind is each.VAR_KEYWORD
            for each in inspect.signature(estimator).parameters.values()
        )
    ]


def table(classes, rows=300):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": random.normal(size=rows),
            "count": random.poisson(2, rows),
            "constant": 1.0,
            "kind": random.choice(list("abcd"), rows, p=[0.5, 0.3, 0.18, 0.02]),
            "zone": [f"z{each}" for each in random.integers(0, 90, rows)],
            "flag": random.random(rows) < 0.3,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) % 40 * 7, "D"),
        }
    )
    signal = frame["amount"] + frame["count"] / 2 + 2 * (frame["kind"] == "a")
    signal += random.normal(0, 0.3, rows)
    frame.loc[::13, "amount"], frame.loc[::19, "kind"] = np.nan, None
    y = pd.qcut(signal, classes, list("abc")[:classes]).astype(str) if classes else signal + 5
    return frame.assign(y=y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, classes) for name in suited("classifier") for classes in (2, 3)]
    + [(name, 0) for name in suited("regressor")],
)
def test_it_fits_and_learns(name, classes):
    study = prepared(table(classes), {"m": name})
    (fitted,) = first_fold(study, [study.search_space.known[0].spec])
    score = fitted.result.held_out["accuracy" if classes else "r2"]
    assert score > (1 / classes + 0.1 if classes else 0.05) or name.startswith(WEAK)
