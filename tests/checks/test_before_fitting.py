from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers.splits import by, dataset_of, labels, plan_of
from helpers.studies import prepared
from sklearn import datasets

from valflow.checks import before_fitting
from valflow.checks.context import CheckContext
from valflow.config.datasets import DatasetSettings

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
    setting = CheckContext(dataset, plan, dataset.features, DatasetSettings(target="y"), metric)
    return {each.code: each for each in before_fitting(setting)}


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
    assert "target-leak" in found(dataset_of(y, {"refund": amount, "c": np.resize(C, len(y))}))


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
    findings = prepared(frame, {"m": "Ridge"}, dataset=keys).findings
    assert [(each.code, each.cure) for each in findings] == [
        ("undeclared-groups", "group: patient")
    ]


def stops(frame, **keys):
    classifies = frame["y"].dtype.kind != "f"
    model = "DummyClassifier" if classifies else "DummyRegressor"
    study = prepared(frame, {"m": model}, test="holdout", dataset=keys)
    return [each.cure for each in study.findings if each.stops]


def patients(visits, count=150):
    random, who = np.random.default_rng(0), np.repeat(np.arange(count), visits)
    table = pd.DataFrame(random.normal(size=(count, 4))[who] + random.normal(0, 0.1, (len(who), 4)))
    table = table.add_prefix("x").assign(ref=7_000 + 13 * who, y=random.integers(0, 2, count)[who])
    return table.sample(frac=1, random_state=0)


def panel(shops=30, periods=12, shock=1.0):
    random = np.random.default_rng(0)
    shop, period = np.divmod(np.arange(shops * periods), periods)
    y = random.normal(0, 8, shops)[shop] + shock * random.normal(size=periods).cumsum()[period]
    noise = random.normal(size=(2, len(y)))
    columns = {"shop": [f"s{each}" for each in shop], "year": 2000 + period, "x": noise[0]}
    return pd.DataFrame(columns).assign(y=y + 0.3 * noise[1])


def test_two_rows_a_subject_are_noticed_under_any_name_and_in_any_order():
    assert stops(patients(2), exclude=["ref"]) == ["group: ref"]


def test_subjects_are_noticed_beside_a_dose_that_drives_the_target():
    random, (rat, dose) = np.random.default_rng(0), np.divmod(np.arange(120), 6)
    y = 10 * np.sqrt(dose) + random.normal(0, 1.5, 20)[rat] + random.normal(size=120)
    assert stops(pd.DataFrame({"rat": rat * 7 % 20, "dose": dose, "y": y})) == ["group: rat"]


def test_time_hides_no_label_that_belongs_to_a_subject_and_stops_no_forecast():
    visits = patients(5).assign(day=np.random.default_rng(1).integers(0, 365, 750))
    assert stops(visits, exclude=["ref"], time="day") == ["group: ref"]
    assert stops(panel(), time="year") == []


def test_a_panels_date_is_noticed_though_its_subjects_differ_far_more():
    assert stops(panel()) == ["group: shop", "time: year"]
    assert stops(panel(shock=0)) == ["group: shop"]


def test_a_category_that_determines_the_target_is_a_leak_and_no_group():
    reason = np.random.default_rng(0).integers(0, 12, ROWS)
    for codes in ([f"r{each}" for each in reason], reason):
        frame = pd.DataFrame({"reason": codes, "c": C, "y": np.isin(reason, [1, 4, 6, 9])})
        assert stops(frame) == ["exclude: [reason]"]


def test_a_date_in_parts_and_a_log_without_one_are_times():
    hours, random = pd.date_range("2021-12-01", periods=1500, freq="h"), np.random.default_rng(0)
    log = pd.DataFrame(random.normal(size=(1500, 2)).cumsum(axis=0), columns=["wind", "y"])
    parts = {"Day": hours.day, "hr": hours.hour, "month": hours.month_name(), "year": hours.year}
    assert stops(log.assign(**parts).sample(frac=1, random_state=0)) == [
        "time: [year, month, Day, hr]"
    ]
    assert stops(log) == ["time: row_order"]
    assert stops(log, time="row_order") == []


@pytest.mark.parametrize("by", ["y", "a"])
def test_a_file_that_is_merely_sorted_is_no_log(by):
    frame = pd.DataFrame({"a": A, "b": A + B / 2, "y": 3 * A + NOISE}).sort_values(by)
    assert stops(frame) == stops(frame.assign(y=frame["y"] > 0)) == []


def test_a_lone_feature_is_no_leak():
    assert stops(pd.DataFrame({"a": A, "y": 2 * A + NOISE / 100})) == []


@pytest.mark.parametrize("name", ["{}", "gdp_{}"])
def test_earlier_years_of_a_wide_table_are_no_leak_but_a_copy_or_a_later_year_is(name):
    random = np.random.default_rng(0)
    values = random.normal(60, 10, (200, 1)) + random.normal(0, 0.3, (200, 25)).cumsum(axis=1)
    frame = pd.DataFrame(values, columns=[name.format(year) for year in range(2000, 2025)])

    def cures_for(target, **columns):
        study = prepared(
            frame.assign(**columns), {"m": "Ridge"}, dataset={"target": name.format(target)}
        )
        return [each.columns for each in study.findings if each.stops]

    assert cures_for(2024) == []
    assert cures_for(2023) == [[name.format(2024)]]
    assert cures_for(2024, index_value=frame.iloc[:, -1] * 3) == [["index_value"]]


def test_yesterdays_value_is_no_leak_under_any_name():
    walk = np.random.default_rng(0).normal(size=2001).cumsum() + np.arange(2001) / 5
    frame = pd.DataFrame(
        {"day": range(2000), "open": walk[:-1], "c": np.resize(C, 2000), "y": walk[1:]}
    )
    assert stops(frame, time="day") == []
    assert stops(frame.assign(close=frame["y"] + frame["c"] / 50), time="day") == [
        "exclude: [close]"
    ]


def test_accepting_a_clinic_does_not_accept_its_patients():
    visits = patients(5).rename(columns={"ref": "patient"})
    visits["clinic_id"] = pd.factorize(visits["patient"])[0] % 6 * 2 + visits["y"]
    assert stops(visits, accept={"undeclared-groups": ["clinic_id"]}) == ["group: patient"]


def test_a_cure_drops_the_rows_that_its_role_could_not_take():
    visits = patients(5)
    visits.loc[3, "ref"] = np.nan
    assert stops(visits) == ["group: ref\nwhere: {ref: {}}"]
    assert stops(visits, group="ref", where={"ref": {}}) == []


def test_a_noisy_label_still_belongs_to_its_patient_under_time_or_a_finer_group():
    visits, random = patients(6).rename(columns={"ref": "patient"}), np.random.default_rng(1)
    visits["y"] ^= random.random(900) < 0.05
    visits = visits.assign(day=random.integers(0, 365, 900), visit=range(900))
    assert stops(visits, time="day") == stops(visits, group="visit") == ["group: patient"]


def test_a_date_of_birth_may_be_the_subject():
    visits = patients(5)
    visits["dob"] = pd.Timestamp("1950-01-01") + pd.to_timedelta(visits.pop("ref"), "D")
    assert stops(visits) == ["group: dob"]


def test_a_date_that_is_written_as_a_number_is_a_date():
    frame = pd.DataFrame(
        {"date": DAYS.strftime("%Y%m%d").astype(int), "c": C, "y": SEASON + NOISE / 3}
    )
    assert stops(frame.sample(frac=1, random_state=0)) == ["time: date"]


def test_a_shops_name_and_its_moving_mean_are_no_leak_in_a_forecast_but_its_revenue_is():
    sales = panel(periods=40, shock=0.1)
    sales["ma"] = sales.groupby("shop")["y"].transform(lambda each: each.shift().rolling(3).mean())
    assert stops(sales, time="year") == []
    assert stops(sales.assign(revenue=3 * sales["y"] + sales["x"] / 20), time="year") == [
        "exclude: [revenue]"
    ]
