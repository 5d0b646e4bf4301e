from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from splits_support import by, dataset_of, labels, plan_of
from study_support import prepared

from valflow.checks import before_fitting

ROWS = 400
ROW = np.arange(ROWS)
A, B, C, NOISE = np.random.default_rng(0).normal(size=(4, ROWS))
SICK = np.where(A + NOISE > 0, "sick", "well")
WHO = ROW % 40
EFFECT = np.random.default_rng(1).normal(size=40)[WHO]
DAYS = pd.date_range("2020-01-01", periods=ROWS)
SEASON = np.sin(ROW / 30)

pytestmark = pytest.mark.filterwarnings("error")


def found(dataset, test="holdout", validate=None, metric="rmse"):
    plan = plan_of(dataset, test, validate)
    return {each.code: each for each in before_fitting(dataset, plan, metric, dataset.features)}


def cures(*args, **keys):
    return {code: finding.cure for code, finding in found(*args, **keys).items()}


@pytest.mark.parametrize(
    ("y", "columns", "leaks"),
    [
        (A + B, {"a": A, "b": B}, "a, b"),
        (A, {"start": 100 * B, "end": 100 * B + A}, "start, end"),
        (A + B, {"a": np.where(ROW % 20, A, np.nan), "b": B}, "a, b"),
        (np.exp(A - B), {"a": np.exp(A), "b": np.exp(B)}, "a, b"),
        (A, {"a": -np.exp(A)}, "a"),
        (A, {"a": np.where(ROW % 3, A, np.nan)}, "a"),
        (np.column_stack([NOISE, A]), {"a": A}, "a"),
        (SICK, {"score": A + NOISE}, "score"),
        (SICK, {"drug": np.where(SICK == "sick", "x", "y")}, "drug"),
        (SICK, {"admitted": DAYS.where(SICK == "sick")}, "admitted"),
        (np.digitize(A, [-1, 0, 1]).astype(str), {"a": -A}, "a"),
    ],
)
def test_a_leak_is_traced_to_its_columns(y, columns, leaks):
    assert cures(dataset_of(y, {**columns, "c": C})) == {"target-leak": f"exclude: [{leaks}]"}


def test_a_leak_of_a_rare_class_survives_sampling():
    y = labels(fraud=25, fine=30_000)
    amount = np.random.default_rng(0).random(len(y)) + (y == "fraud")
    assert "target-leak" in found(dataset_of(y, {"refund": amount}))


@pytest.mark.parametrize("columns", [70, 79, 1500])
@pytest.mark.parametrize("y", [A[:100], labels(a=50, b=50), labels(a=96, b=4)])
def test_wide_noise_is_no_leak(y, columns):
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(100, columns))).add_prefix("x")
    assert set(found(dataset_of(y, dict(table)))) <= {"rare-classes"}


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_clean_public_data_gives_no_finding(name):
    table, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    y = y.to_numpy() if name == "diabetes" else y.to_numpy().astype(str)
    assert found(dataset_of(y, dict(table))) == {}


def test_empty_constant_and_extreme_columns_are_passed_over():
    columns = {"empty": A * np.nan, "same": A * 0, "far": np.where(ROW % 9, B * 1e300, np.inf)}
    for y in (A, SICK, A * 0):
        assert found(dataset_of(y, {**columns, "c": C})) == {}


@pytest.mark.parametrize("test", ["holdout", by("kfold", folds=2)])
def test_test_rows_are_never_read(test):
    dataset = dataset_of(A + 3 * EFFECT, {"a": A + 3 * EFFECT, "who": WHO, "day": DAYS})
    spoiled = dataset.y.copy()
    spoiled[plan_of(dataset, test).test[0].scored] = np.nan
    assert found(replace(dataset, y=spoiled), test) == found(dataset, test) != {}


@pytest.mark.parametrize(
    ("y", "column", "values"),
    [
        (EFFECT + 0.3 * NOISE, "who", WHO),
        (EFFECT + 0.3 * NOISE, "who", WHO.astype(str)),
        (np.where(EFFECT > 0, "sick", "well"), "who", WHO),
        (EFFECT + NOISE, "patientID", WHO),
        (WHO / 10 + NOISE, "subject_no", WHO),
    ],
)
def test_repeated_subjects_are_noticed(y, column, values):
    assert cures(dataset_of(y, {column: values, "c": C})) == {
        "undeclared-groups": f"group: {column}"
    }


def test_growth_does_not_hide_subjects():
    visit = ROW // 40
    dataset = dataset_of(EFFECT + visit + 0.3 * NOISE, {"plot": WHO, "week": visit})
    assert cures(dataset) == {"undeclared-groups": "group: plot"}


def test_small_groups_in_large_data_survive_sampling():
    who = np.arange(200_000) // 5
    y = np.random.default_rng(0).normal(size=40_000)[who]
    assert "undeclared-groups" in found(dataset_of(y, {"who": who}))


def test_amounts_and_groups_that_are_kept_apart_are_no_undeclared_groups():
    y = EFFECT + 0.3 * NOISE
    assert found(dataset_of(WHO + 3 * NOISE, {"patient_age": WHO})) == {}
    assert found(dataset_of(NOISE, {"patient": WHO})) == {}
    assert found(dataset_of(y, {"who": WHO}, group=WHO)) == {}
    assert found(dataset_of(y, {"who": WHO}), "none", by("column", column="who")) == {}


def test_a_target_that_moves_in_time():
    y = SEASON + NOISE
    assert cures(dataset_of(y, {"sold on": DAYS})) == {"undeclared-time": 'time: "sold on"'}
    assert cures(dataset_of(y, {"week": ROW})) == {"undeclared-time": "time: week"}


def test_dates_that_are_no_clock_or_are_already_respected():
    y, late = SEASON + NOISE, by("column", column="late", held_out=1)
    assert found(dataset_of(NOISE, {"day": DAYS})) == {}
    assert found(dataset_of(y, {"date_of_birth": DAYS})) == {}
    assert found(dataset_of(A + NOISE, {"wait_time": A})) == {}
    assert found(dataset_of(y, {"day": DAYS}, time=DAYS)) == {}
    assert found(dataset_of(y, {"day": DAYS, "late": ROW > 300}), "none", late) == {}


def test_a_panel_is_told_what_its_scores_mean():
    panel = dataset_of(NOISE, {"c": C}, group=WHO, time=ROW // 40)
    assert cures(panel) == {"groups-span-time": "group: null"}
    assert found(dataset_of(NOISE, {"c": C}, group=ROW // 3, time=ROW)) == {}


@pytest.mark.parametrize("validate", ["kfold", "loo"])
def test_copied_rows_are_noticed_and_cured(validate):
    copied = ROW % 300
    columns = {"a": A[copied], "b": B[copied].round()}
    assert cures(dataset_of(C[copied], columns), "none", validate) == {"duplicate-rows": "group: a"}
    assert found(dataset_of(C[copied], columns, group=A[copied]), "none", validate) == {}


def test_copies_in_large_data_survive_sampling():
    table = np.random.default_rng(0).normal(size=(21, 90_000))[:, np.arange(100_000) % 90_000]
    dataset = dataset_of(table[0], {f"x{i}": table[i] for i in range(1, 21)})
    share = found(dataset, "none")["duplicate-rows"].message.partition("%")[0]
    assert int(share) == pytest.approx(16, abs=2)


def test_coarse_rows_that_coincide_are_no_copies():
    assert found(dataset_of(SICK, {"a": A.round(), "b": B.round(), "c": C > 0})) == {}


def test_rare_classes_are_counted():
    finding = found(dataset_of(labels(a=300, no=97, c=3), {"c": C}), "none")["rare-classes"]
    assert "'c' has 3" in finding.message and finding.cure == 'where: {y: [a, "no"]}'
    assert "repeats" in cures(dataset_of(labels(a=397, b=3), {"c": C}))["rare-classes"]


def test_accuracy_is_questioned_only_on_imbalanced_classes():
    skewed, even = (dataset_of(labels(a=n, b=ROWS - n), {"c": C}) for n in (360, 240))
    assert "90%" in found(skewed, metric="accuracy")["imbalanced-accuracy"].message
    assert found(skewed, metric="roc_auc") == found(even, metric="accuracy") == {}


@pytest.mark.parametrize("keys", [{"exclude": ["patient"]}, {"features": ["x"]}])
def test_leaving_the_subject_out_of_the_features_does_not_hide_it(keys):
    random = np.random.default_rng(0)
    patient = np.arange(300) % 30
    frame = pd.DataFrame({"patient": patient, "x": random.random(300)})
    frame["y"] = random.normal(size=30)[patient] + random.normal(0, 0.1, 300)
    findings = prepared(frame, {"m": "Ridge"}, dataset=keys).findings()
    assert [(each.code, each.cure) for each in findings] == [
        ("undeclared-groups", "group: patient")
    ]
