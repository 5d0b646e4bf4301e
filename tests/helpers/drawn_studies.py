"""Hypothesis strategies for whole studies: a table as a file has it, and a config that suits it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import yaml
from hypothesis import strategies as st

ZONES = ["Europe/Berlin", "America/Los_Angeles", "Asia/Kolkata"]
LOOKALIKES = ["01", "1", "1.10", "1.1", "NA", "None", "true", "x y"]
WORDS = "quick slow parcel broken refund thanks late early again never".split()
LABELS = [["no", "yes"], ["bad", "good"], [0, 1], [2**53 + 1, 2**53], ["01", "NA ok", "1.10"]]


def _column(kind, random, groups):
    """Cells as text, and the signal that they carry."""
    rows = len(groups)
    signal = random.normal(size=rows)
    if kind == "number":
        return [f"{each:.4f}" for each in signal], signal
    if kind == "count":
        counts = random.poisson(2, rows)
        return counts.astype(str), counts / 1.5
    if kind in ("thousands", "comma"):
        texts = [
            f"{3000 + 900 * each:,.2f}".removesuffix("0").removesuffix(".0") for each in signal
        ]
        swapped = [each.translate(str.maketrans(",.", ".,")) for each in texts]
        return (texts if kind == "thousands" else swapped), signal
    if kind == "constant":
        return ["7"] * rows, 0 * signal
    if kind == "flag":
        return np.where(signal > 0, "True", "False"), 1.5 * (signal > 0)
    if kind == "text":
        chosen = random.choice(WORDS, (rows, 5))
        return [" ".join(each) for each in chosen], (chosen == "broken").sum(axis=1)
    if kind in ("date", "day_first", "zoned"):
        moments = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 9000, rows), "h")
        if kind == "zoned":
            moments = moments.tz_localize("UTC").tz_convert(str(random.choice(ZONES)))
        texts = moments.strftime("%d/%m/%Y") if kind == "day_first" else moments.astype(str)
        return texts, 2.0 * (moments.day_of_week > 4)
    levels = {
        "few": list("abcd"),
        "lookalikes": LOOKALIKES,
        "long": [str(2**60 + each) for each in range(4)],
        "many": [f"m{each}" for each in range(90)],
        "nested": [f"n{each}" for each in range(groups.max() + 1)],
    }[kind]
    codes = groups if kind == "nested" else random.integers(len(levels), size=rows)
    return np.array(levels)[codes], random.normal(size=len(levels))[codes]


NUMBERS = ["number", "count", "thousands", "constant", "flag"]
CATEGORIES = ["few", "lookalikes", "long", "many", "nested"]
KINDS = [*NUMBERS, *CATEGORIES, "comma", "text", "date", "day_first", "zoned"]
LIGHTGBM = [{}, {"subsample": 0.5, "subsample_freq": 1, "colsample_bytree": 0.4, "min_data": 35}]
COUNTS = st.lists(st.integers(1, 24), min_size=2, max_size=3, unique=True)


@st.composite
def _models(draw, classes, kinds):
    task = "Classifier" if classes else "Regressor"
    line = "LogisticRegression" if classes else draw(st.sampled_from(["Ridge", "BayesianRidge"]))
    scaled = {"estimator": line, "steps": ["MaxAbsScaler"]}
    swept = {
        f"RandomForest{task}": ("n_estimators", [{}, {"max_samples": 0.6}]),
        f"ExtraTrees{task}": ("n_estimators", [{"min_samples_leaf": 3}]),
        f"Bagging{task}": ("n_estimators", [{"max_features": 0.8}]),
        f"AdaBoost{task}": ("n_estimators", [{}]),
        f"GradientBoosting{task}": ("n_estimators", [{"subsample": 0.7}, {"n_iter_no_change": 2}]),
        f"HistGradientBoosting{task}": ("max_iter", [{}, {"early_stopping": True}]),
        f"KNeighbors{task}": ("n_neighbors", [{}, {"weights": "distance"}, {"p": 1}]),
        f"lightgbm.LGBM{task}": ("n_estimators", LIGHTGBM),
        f"xgboost.XGB{task}": ("n_estimators", [{}, {"subsample": 0.6, "max_depth": 2}]),
    }
    others = [
        {"estimator": line},
        {"estimator": f"Voting{task}", "params": {"estimators": {"a": scaled}}},
        {"estimator": f"Stacking{task}", "params": {"estimators": {"a": scaled}}},
        {"estimator": "LinearSVC" if classes else "SVR"},
        {"estimator": "MultinomialNB" if classes else "LassoCV"},
        {"estimator": "QuadraticDiscriminantAnalysis" if classes else "HuberRegressor"},
    ]
    if draw(st.integers(0, 2)) == 0:
        model = dict(draw(st.sampled_from(others)))
    else:
        name = draw(st.sampled_from(sorted(swept)))
        parameter, settings = swept[name]
        model = {"estimator": name, "params": dict(draw(st.sampled_from(settings)))}
        model["grid"] = {parameter: draw(COUNTS)}
        if "." in name:
            if set(kinds) <= {*NUMBERS, *CATEGORIES} and draw(st.booleans()):
                model["preprocess"] = "none"
            if draw(st.integers(0, 3)) == 0:
                model["early_stopping"] = 3
            if not classes and draw(st.integers(0, 3)) == 0:
                model["params"]["monotone_constraints"] = {"main": 1}
    can_score = classes and not model["estimator"].startswith("Voting")
    option = draw(st.sampled_from([None, None, None, "calibrate", "threshold"]))
    if can_score and option == "calibrate":
        model["calibrate"] = "sigmoid"
    if can_score and option == "threshold" and classes == 2:
        model["threshold"] = "balanced_accuracy"
    return model


@dataclass(repr=False)
class Drawn:
    table: pd.DataFrame  # of text
    config: dict
    seed: int

    def __repr__(self):
        return f"{self.table.head(3).to_csv()}{len(self.table)} rows\n{yaml.safe_dump(self.config)}"

    def save(self):
        self.table.to_csv("table.csv", index=False)


@st.composite
def studies(draw, most_models=2):
    seed = draw(st.integers(0, 10_000))
    random, rows = np.random.default_rng(seed), draw(st.sampled_from([150, 260, 420]))
    groups = np.sort(random.integers(rows // 5, size=rows))
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4))
    cells, signal = _column("number", random, groups)
    table, signal = {"main": cells}, 2 * signal + random.normal(size=rows)
    gaps = draw(st.sampled_from([0, 0.1]))
    for position, kind in enumerate(kinds):
        cells, own = _column(kind, random, groups)
        table[f"{kind} {position}"] = np.where(random.random(rows) < gaps, "", cells)
        signal = signal + np.asarray(own)
    labels = draw(st.sampled_from([None, None, *LABELS]))
    if labels:
        shares = np.quantile(signal, [0.35] if len(labels) == 2 else [0.3, 0.65])
        table["y"] = np.array(labels, dtype=str)[np.searchsorted(shares, signal)]
    else:
        table["y"] = [f"{50 + each:.5f}" for each in signal]
    dataset = {"path": "table.csv", "target": "y", "features": list(table)[:-1]}
    dataset["accept"] = ["target-leak", "undeclared-groups", "undeclared-time"]
    if "comma" in kinds:
        dataset["read"] = {"decimal": ","}
    roles = draw(st.sets(st.sampled_from(["group", "time", "weight"])))
    days = pd.date_range("2022-03-01", periods=rows, tz=draw(st.sampled_from([None, *ZONES])))
    values = {"group": groups, "time": days[groups], "weight": random.integers(1, 4, rows)}
    for role in sorted(roles):
        table[role], dataset[role] = values[role].astype(str), role
    shuffled = [{"strategy": "kfold", "folds": 3}, {"strategy": "bootstrap", "repeats": 2}]
    forward = [{"strategy": "rolling", "folds": 2}]
    validate = draw(st.sampled_from([*(forward if "time" in roles else shuffled), "holdout"]))
    models = draw(st.lists(_models(len(labels or ()), kinds), min_size=1, max_size=most_models))
    config = {
        "seed": seed,
        "datasets": {"d": dataset},
        "split": {"test": draw(st.sampled_from(["none", "holdout"])), "validate": validate},
        "models": {f"m{position}": model for position, model in enumerate(models)},
        "metrics": ["accuracy", "balanced_accuracy"] if labels else ["rmse", "mae"],
    }
    return Drawn(pd.DataFrame(table, dtype=str), config, seed)
