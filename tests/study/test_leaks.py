"""A leak that valflow can see is cured, or stops the run until it is accepted."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers.studies import config, numbers, prepared, saved
from mlflow import MlflowClient

import valflow
from valflow.cli import invoke
from valflow.splits.inner import inner_folds, inner_holdout

FOREST = {"m": {"estimator": "RandomForestClassifier", "params": {"n_estimators": 10}}}


def visits():
    random, who = np.random.default_rng(0), np.arange(300) % 30
    y = random.normal(size=30)[who] + random.normal(0, 0.1, 300)
    return pd.DataFrame({"patient #": who, "x": random.random(300), "y": y})


def oversampled(rows=600):
    random = np.random.default_rng(0)
    table = (
        pd.DataFrame(random.normal(size=(150, 4)))
        .add_prefix("x")
        .assign(y=random.integers(0, 2, 150))
    )
    return table.sample(rows, replace=True, random_state=0, ignore_index=True)


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_leak_stops_before_any_fit_and_either_line_that_is_offered_lets_it_go_on(command, capsys):
    name = saved(visits(), config({"m": "Ridge"}))
    assert invoke([command, name]) == 2
    said = capsys.readouterr().err
    assert "[undeclared-groups]" in said and "A quick forest scores" in said
    assert not Path(".valflow").exists()
    lines = re.findall(r"^    (\w+: .*)", said, re.MULTILINE)
    assert [line.partition(":")[0] for line in lines] == ["group", "accept"]
    for line in lines:
        assert (
            invoke([command, saved(visits(), config({"m": "Ridge"}, dataset=yaml.safe_load(line)))])
            == 0
        )


def test_an_accepted_leak_is_named_wherever_the_number_is_and_comes_before_it(capsys):
    accept = {"undeclared-groups": "Patient #"}
    assert invoke(["run", saved(visits(), config({"m": "Ridge"}, dataset={"accept": accept}))]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    sentence = "right to accept undeclared-groups (patient #)"
    assert (
        shown.index("accepted [undeclared-groups]") < shown.index("Chosen:") < shown.index(sentence)
    )
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    experiment = client.get_experiment_by_name("study").experiment_id
    (run,) = client.search_runs([experiment], "tags.`valflow.kind` = 'study'")
    assert sentence in run.data.tags["valflow.verdict"]
    assert "right to accept undeclared-groups" in run.data.tags["mlflow.note.content"]
    assert invoke(["report"]) == 0 and sentence in Path("report.html").read_text()


def test_accepting_a_column_does_not_accept_the_next_but_a_bare_code_does():
    frame = numbers().assign(known=lambda each: each["y"] * 2, fee=lambda each: each["y"] + 1)
    settings = config({"m": "Ridge"}, dataset={"accept": {"target-leak": ["known"]}})
    with pytest.raises(
        valflow.InputError, match=r"(?s)exclude: \[fee\].*target-leak: \[known, fee\]"
    ):
        valflow.run(settings, {"d": frame})
    study = prepared(frame, {"m": "Ridge"}, dataset={"accept": ["target-leak"]})
    assert [(each.columns, each.accepted) for each in study.findings] == [(["known", "fee"], True)]


@pytest.mark.parametrize(
    ("accept", "message"),
    [(["target-leaks"], "Did you mean 'target-leak'"), ({"target-leak": None}, "List the columns")],
)
def test_a_mistake_in_accept_is_named(accept, message):
    with pytest.raises(valflow.InputError, match=message):
        prepared(numbers(), {"m": "Ridge"}, dataset={"accept": accept})


@pytest.mark.parametrize("validate", ["kfold", "holdout", "loo", "bootstrap"])
@pytest.mark.parametrize("keys", [{}, {"group": "who"}])
def test_copies_stay_on_one_side_of_every_split(validate, keys):
    frame = oversampled().assign(who=np.arange(600))
    study = prepared(
        frame, FOREST, test="holdout", validate=validate, dataset={"exclude": ["who"], **keys}
    )
    rows = study.splits.test[0].train
    inner = [(rows[a], rows[b]) for a, b in inner_folds(study.dataset, rows, 3, 0)]
    outer = [(each.train, each.scored) for each in (*study.splits.test, *study.splits.validation)]
    for train, scored in outer + inner:
        assert not frame["x0"][scored].isin(frame["x0"][train]).any()
    assert [each.level for each in study.findings if each.code == "duplicate-rows"] == ["note"]


@pytest.mark.parametrize("validate", ["kfold", "loo"])
def test_an_oversampled_file_of_noise_scores_as_noise(validate):
    settings = config(
        {"m": {"estimator": "KNeighborsClassifier", "params": {"n_neighbors": 1}}},
        validate=validate,
        refit="none",
    )
    (study,) = valflow.run(settings, {"d": oversampled()}).studies
    assert study.estimates["accuracy"].value < 0.62


def test_a_few_copies_of_a_rare_class_count_and_rows_that_coincide_do_not():
    random = np.random.default_rng(0)
    frame = (
        pd.DataFrame(random.normal(size=(3000, 3))).add_prefix("x").assign(y=np.arange(3000) < 20)
    )
    assert prepared(pd.concat([frame, frame[:20]]), FOREST).dataset.groups is not None
    coarse = frame.round().assign(y=frame["x0"] + random.normal(size=3000) > 0)
    assert prepared(coarse, FOREST).dataset.groups is None


def test_a_given_split_that_parts_copies_stops_and_asks():
    frame = oversampled().assign(part=np.where(np.arange(600) < 450, "train", "test"))
    test = {"strategy": "column", "column": "part", "held_out": "test"}
    with pytest.raises(
        valflow.InputError, match=r"(?s)test rows have an exact copy.*duplicate-rows"
    ):
        valflow.run(config(FOREST, test), {"d": frame})
    (study,) = valflow.run(
        config(FOREST, test, dataset={"accept": {"duplicate-rows": []}}), {"d": frame}
    ).studies
    assert "right to accept duplicate-rows" in study.verdict


DAYS = pd.date_range("2024-01-01", periods=300)


@pytest.mark.parametrize(
    ("test", "left_out"),
    [
        ("holdout", 30),
        ({"strategy": "rolling", "folds": 2, "horizon": 20}, 30),
        ({"strategy": "column", "column": "late", "held_out": True}, 30),
        ({"size": 0.2, "gap": 5}, 5),
        ({"strategy": "holdout", "gap": 0}, 0),
    ],
)
@pytest.mark.parametrize("gap", [30, "30d"])
def test_the_validations_gap_holds_for_the_test_rows_and_inside_a_fit(test, left_out, gap):
    frame = numbers(300).assign(day=DAYS, late=np.arange(300) >= 250)
    rolling = {"strategy": "rolling", "folds": 2, "horizon": 20, "gap": gap}
    study = prepared(frame, {"m": "Ridge"}, test=test, validate=rolling, dataset={"time": "day"})
    assert {each.scored.min() - each.train.max() - 1 for each in study.splits.test} == {left_out}
    rows = np.arange(300)
    inner = [*inner_folds(study.dataset, rows, 5, 0), inner_holdout(study.dataset, rows, 0.1, 0)]
    assert {scored.min() - train.max() - 1 for train, scored in inner} == {30}


@pytest.mark.parametrize(
    ("parts", "are_dates"),
    [
        ({"day": DAYS.day, "month": DAYS.strftime("%b"), "year": DAYS.year}, True),
        ({"date": DAYS[::10].repeat(10), "hour": np.arange(300) % 10}, True),
        ({"season": np.arange(300) // 40, "round": np.arange(300) % 40}, False),
    ],
)
def test_a_time_in_parts_orders_the_rows(parts, are_dates):
    frame = numbers(300).assign(**parts).sample(frac=1, random_state=0)
    times = prepared(frame, {"m": "Ridge"}, dataset={"time": list(parts)}).dataset.times
    assert frame.index[times.argsort()].tolist() == list(range(300))
    assert (times.dtype.kind == "M") == are_dates


@pytest.mark.parametrize("disguise", ["ticket", "float32", "coarse"])
def test_copies_are_known_through_a_disguise(disguise):
    frame, random = oversampled(), np.random.default_rng(1)
    if disguise == "ticket":
        frame["ticket"] = random.permutation(10**6)[:600]
    elif disguise == "float32":
        frame.iloc[::2, :4] = frame.iloc[::2, :4].astype(np.float32).astype(float)
    else:
        frame.iloc[:, :4] = (frame.iloc[:, :4] * 1e4).round() % 9
    assert prepared(frame, FOREST).dataset.groups.max() < 150
