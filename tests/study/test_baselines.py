"""Naive forecasts, a column as the baseline, and the metrics of forecasting."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, mixed, prepared
from sklearn.metrics import f1_score, log_loss, roc_auc_score

import valflow
from valflow.data.history import ticks_of
from valflow.errors import InputError
from valflow.fitting.rules import Repeat

ROLLING = {"strategy": "rolling", "horizon": "10d", "gap": "2d"}
FORECAST = {
    "test": ROLLING | {"folds": 1},
    "validate": ROLLING | {"folds": 3},
    "dataset": {"time": "date", "series": "shop"},
}


def shops(kind):
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=120)

    def units(level):
        noise = random.normal(size=len(days))
        week = random.uniform(0, 30, 7)[days.day_of_week]
        return level + {"weekly": week + noise, "walk": 3 * noise.cumsum(), "flat": noise}[kind]

    parts = (
        pd.DataFrame({"shop": s, "date": days, "y": units(n)}) for s, n in (("a", 100), ("b", 900))
    )
    return pd.concat(parts).sample(frac=1, random_state=0).reset_index(drop=True)


def run(frame, model="Ridge", **keys):
    return valflow.run(config({"m": model}, **keys), {"d": frame}, progress=False).studies[0]


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("weekly", "the last known week, repeated"),
        ("walk", "the last known value"),
        ("flat", "the training mean"),
    ],
)
def test_the_best_naive_forecast_is_the_baseline(kind, rule):
    frame = shops(kind)
    study = run(frame, metrics=["mae", "mase", "wape"], refit="none", **FORECAST)
    assert study.baseline.rule == f"{rule}, for each shop" and "shop" in study.features

    wide = frame.pivot(index="date", columns="shop", values="y")
    known, actual = wide.iloc[:-12], wide.iloc[-10:]
    guesses = {
        "weekly": known.iloc[-7:].iloc[np.arange(2, 12) % 7],
        "walk": known.iloc[-1],
        "flat": known.mean(),
    }
    errors = (actual - guesses[kind].to_numpy()).abs()
    expected = {
        "mae": errors.mean(axis=None),
        "mase": (errors / known.diff().abs().mean()).mean(axis=None),
        "wape": 100 * errors.to_numpy().sum() / actual.to_numpy().sum(),
    }
    assert study.baseline.estimates == pytest.approx(expected)
    assert [each.first for each in study.steps_ahead] == list(range(3, 13))
    by_step = np.mean([(each.mae, each.baseline_mae) for each in study.steps_ahead], axis=0)
    sides = study.result.chosen_candidate, study.baseline
    assert by_step == pytest.approx([each.val["mae"].mean for each in sides])


def test_a_naive_forecast_knows_only_the_training_rows():
    plan = prepared(shops("weekly"), {"m": "Ridge"}, **FORECAST)
    (split,), dataset = plan.splits.test, plan.dataset
    hidden = replace(
        dataset, y=np.where(np.isin(np.arange(len(dataset)), split.train), dataset.y, np.nan)
    )
    for rule in (Repeat(), Repeat(7)):
        ours, theirs = (rule(each, split.train, split.scored).values for each in (dataset, hidden))
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("frequency", "count", "steps"),
    [
        ("h", 400, [24, 168]),
        ("B", 100, [7]),
        ("W", 110, [52]),
        ("ME", 30, [12]),
        ("QS", 12, [12]),
        ("YS", 30, []),
        ("D", 12, []),
    ],
)
def test_seasons_follow_the_spacing_of_the_dates(frequency, count, steps):
    times = pd.date_range("2020-01-01", periods=count, freq=frequency).to_numpy()
    assert [each.steps for each in ticks_of(times)[1]] == steps


@pytest.mark.parametrize("kind", ["labels", "flags", "probabilities", "points"])
def test_a_column_is_the_baseline_of_a_classifier(kind):
    frame = mixed()
    risk, is_late = 1 / (1 + np.exp(1 - frame["debt, total"])), frame["y"] == "late"
    frame["rule"] = {
        "labels": np.where(risk >= 0.5, "Late", "Paid"),
        "flags": 1 * (risk >= 0.5),
        "probabilities": risk,
        "points": (10 * risk).round(),
    }[kind]
    keys = {"dataset": {"baseline": {"column": "rule"}}, "metrics": ["f1", "roc_auc", "log_loss"]}
    study = run(frame, "LogisticRegression", test="holdout", refit="none", **keys)
    rows, own = study.predictions.query("level == 'test'")["row"], study.baseline.estimates
    ranked = frame["rule"] if kind in ("probabilities", "points") else risk >= 0.5
    assert "rule" not in study.features
    assert own["roc_auc"] == pytest.approx(roc_auc_score(is_late[rows], ranked[rows]))
    if kind != "points":
        assert own["f1"] == pytest.approx(f1_score(is_late[rows], risk[rows] >= 0.5))
    expected = log_loss(is_late[rows], risk[rows]) if kind == "probabilities" else None
    assert own["log_loss"] == pytest.approx(expected)


def test_a_changed_baseline_column_is_not_read_from_the_cache_and_serves_later_scores():
    frame, keys = shops("flat")[["y"]], {"dataset": {"baseline": "guess"}}
    frame["x"] = np.random.default_rng(0).normal(size=len(frame))
    for miss in (2, 5):
        study = run(frame.assign(guess=frame["y"] + miss), **keys)
        assert study.baseline.estimates["mae"] == pytest.approx(miss)
    later = frame.assign(guess=frame["y"] - 3, x=frame["x"] + 0.5, y=frame["y"] + 1)
    assert valflow.score(study, later).baseline["mae"] == pytest.approx(4)


@pytest.mark.parametrize("test", ["none", "holdout"])
def test_under_costs_the_baseline_is_the_cheapest_constant(test):
    frame = mixed()
    metrics = [{"name": "cost", "costs": {"fp": 1, "fn": 50}}]
    study = run(frame, "LogisticRegression", metrics=metrics, test=test, refit="none")
    assert study.baseline.estimates["cost"] == pytest.approx(
        np.mean(frame["y"] == "paid"), abs=0.01
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dataset": {"series": "shop"}}, "Add `time"),
        ({"dataset": {"exclude": ["date"]}, "metrics": ["mase"]}, "needs a study with `time`"),
        ({"dataset": {"baseline": "shop"}}, "holds no numbers"),
        ({"dataset": {"baseline": "guess"}}, "the baseline 'guess' has no value"),
    ],
)
def test_refusals(keys, message):
    frame = shops("flat").assign(guess=lambda frame: frame["y"].shift())
    with pytest.raises(InputError, match=message):
        prepared(frame, {"m": "Ridge"}, **keys)


@pytest.mark.parametrize(
    "spelt",
    [
        lambda dates: (
            dates + pd.to_timedelta(np.random.default_rng(0).uniform(-600, 600, len(dates)), "s")
        ),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(float),
        lambda dates: dates.astype("M8[s]").astype(int).astype(float),
    ],
)
def test_days_are_days_however_they_are_stamped(spelt):
    frame = shops("weekly")
    ticks, seasons = ticks_of(spelt(frame["date"]).to_numpy(), pd.factorize(frame["shop"])[0])
    assert seasons == [("week", 7)]
    assert (ticks - ticks.min() == frame["date"].dt.day_of_year - 1).all()


def test_months_that_are_written_as_numbers():
    months = pd.date_range("2015-01", periods=30, freq="MS").strftime("%Y%m").astype(float)
    ticks, seasons = ticks_of(months.to_numpy())
    assert ticks.tolist() == list(range(30)) and ("12 steps", 12) in seasons
