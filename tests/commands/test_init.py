import numpy as np
import pandas as pd
import pytest
import yaml

from valflow.cli import invoke
from valflow.commands.init import starter_config
from valflow.config.config import load_config
from valflow.errors import InputError
from valflow.study.plan import plan_studies, refuse_leaks

ROW = np.arange(400)
A, B, NOISE = np.random.default_rng(0).normal(size=(3, 400))
WHO = ROW % 20
EFFECT = 5 * np.sin(WHO * 2.3)
DAYS = pd.date_range("2021-01-01", periods=400)


@pytest.fixture
def start(project):
    """Writes the data and its config, and plans the study that the config declares."""

    def start(columns, target="y", folder=".", **keys):
        pd.DataFrame(columns).to_csv(project / "my data.csv", index=False)
        (project / folder).mkdir(exist_ok=True)
        text = starter_config("my data.csv", target, project / folder, **keys).text
        (project / folder / "study.yaml").write_text(text, encoding="utf-8")
        config = load_config(project / folder / "study.yaml")
        study = config.settings.study("my_data")
        refuse_leaks(config, plan_studies(config, {}))
        assert len(study.models) >= 3
        return study

    return start


def test_the_task_follows_from_the_target(start):
    assert start({"a": A, "y": A + NOISE}).models["linear"].estimator == "Ridge"
    study = start({"a": A, "y": np.where(A > NOISE, "yes", "no")})
    assert study.models["forest"].estimator == "ExtraTreesClassifier"
    assert (study.dataset.group, study.dataset.time, study.dataset.exclude) == (None, None, [])


def test_the_path_starts_from_the_config(start):
    assert start({"a": A, "y": B}, folder="configs").dataset.path == "../my data.csv"


def test_a_bundled_set_keeps_its_name(project):
    config = yaml.safe_load(starter_config("sklearn:iris", "target", project).text)
    assert config["datasets"] == {"iris": {"path": "sklearn:iris", "target": "target"}}


def test_leaks_are_excluded_whatever_their_names(start):
    columns = {"a: #1": A, "${HOME}": B, "other": NOISE, "y, [%]": A + B}
    assert start(columns, "y, [%]").dataset.exclude == ["a: #1", "${HOME}"]


def test_the_only_feature_is_never_excluded(start):
    assert start({"a": A, "y": 2 * A}).dataset.exclude == []


def test_a_likely_group_or_time_is_declared(start):
    assert start({"who": WHO, "a": A, "y": EFFECT + NOISE}).dataset.group == "who"
    assert start({"day": DAYS, "a": A, "y": ROW / 100 + NOISE}).dataset.time == ["day"]


def test_a_panel_is_forecast(start):
    study = start({"shop": WHO, "day": DAYS[ROW // 20], "y": EFFECT + ROW / 30 + NOISE / 9})
    assert (study.dataset.group, study.dataset.time) == (None, ["day"])


def test_a_category_that_determines_the_target_is_excluded(start):
    study = start({"reason": [f"r{each}" for each in ROW % 10], "a": A, "y": ROW % 10 < 3})
    assert (study.dataset.exclude, study.dataset.group) == (["reason"], None)


def test_a_time_in_parts_keeps_those_that_recur_as_features(start):
    parts = {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}
    study = start(parts | {"a": A, "y": ROW / 100 + NOISE})
    assert (study.dataset.time, study.dataset.features) == (list(parts), ["month", "day", "a"])


def test_a_leak_that_cannot_be_cured_is_accepted(start):
    assert start({"a": A, "b": B, "y": A + B}).dataset.accept == {"target-leak": ["a", "b"]}


def test_it_says_what_it_decided_and_the_other_choice_runs_too(project, capsys):
    pd.DataFrame({"who": WHO, "a": A, "y": EFFECT + NOISE}).to_csv("t.csv", index=False)
    assert invoke(["init", "t.csv", "--target", "y"]) == 0
    assert "group: who\n    `who` has 20 values" in capsys.readouterr().err
    text = (project / "t.yaml").read_text()
    (project / "t.yaml").write_text(
        text.replace("group:", "# group:").replace("# accept:", "accept:")
    )
    assert (
        invoke(["check", "t.yaml"]) == 0
        and "accepted [undeclared-groups]" in capsys.readouterr().out
    )


def test_given_keys_are_written_and_few_groups_are_left_out_in_turn(start):
    keys = {"group": "site", "task": "regression", "time": None, "read": {"encoding": "cp1252"}}
    study = start({"site": ROW % 4, "a": A, "y": ROW % 3}, **keys)
    assert (study.dataset.group, study.dataset.read.encoding) == ("site", "cp1252")
    assert study.models["linear"].estimator == "Ridge"
    assert study.split.validation.strategy == "loo"


@pytest.mark.parametrize(
    ("rows", "test", "repeats"), [(8, "none", None), (60, "none", 3), (400, "holdout", None)]
)
def test_the_split_suits_the_size(start, rows, test, repeats):
    split = start({"a": A[:rows], "y": B[:rows]}).split
    assert (split.test.strategy, split.validation.repeats) == (test, repeats)


def test_a_misspelt_target_is_named(start):
    with pytest.raises(InputError, match="price"):
        start({"a": A, "price": B}, "prize")


def test_a_blank_date_is_dropped_and_the_other_choice_runs_too(project):
    days = DAYS.where(ROW != 7)
    pd.DataFrame({"day": days, "a": A, "y": ROW / 100 + NOISE}).to_csv("t.csv", index=False)
    assert invoke(["init", "t.csv", "--target", "y"]) == invoke(["check", "t.yaml"]) == 0
    text = (project / "t.yaml").read_text()
    assert yaml.safe_load(text)["datasets"]["t"]["time"] == "day"
    (project / "t.yaml").write_text(
        text.replace("  time:", "  # time:").replace("# accept:", "accept:")
    )
    assert invoke(["check", "t.yaml"]) == 0


def test_an_id_that_repeats_is_no_amount(start):
    dataset = start({"ID": WHO, "store_id": ROW % 7 * 10, "a": A, "y": A + NOISE}).dataset
    assert (dataset.group, dataset.types) == ("ID", {"store_id": "categorical"})
