import numpy as np
import pandas as pd
import pytest
import yaml

from valflow.config.load import load_config
from valflow.data.load import load_dataset
from valflow.errors import InputError
from valflow.splits.plan import make_plan, splitters_of
from valflow.starter import starter_config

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
        text = starter_config("my data.csv", target, project / folder, **keys)
        (project / folder / "study.yaml").write_text(text, encoding="utf-8")
        config = load_config(project / folder / "study.yaml")
        study = config.settings.study("my_data")
        dataset, _ = load_dataset("d", study.dataset, task=None, base=config.folder)
        assert make_plan(dataset, splitters_of(study.split, "time" in dataset.roles), 0).validation
        assert len(study.models) >= 3
        return study

    return start


def test_the_task_follows_from_the_target(start):
    assert start({"a": A, "y": A + NOISE}).models["linear"].estimator == "Ridge"
    study = start({"a": A, "y": np.where(A > NOISE, "yes", "no")})
    assert study.models["forest"].estimator == "RandomForestClassifier"
    assert (study.dataset.group, study.dataset.time, study.dataset.exclude) == (None, None, [])


def test_the_path_starts_from_the_config(start):
    assert start({"a": A, "y": B}, folder="configs").dataset.path == "../my data.csv"


def test_a_bundled_set_keeps_its_name(project):
    config = yaml.safe_load(starter_config("sklearn:iris", "target", project))
    assert config["datasets"] == {"iris": {"path": "sklearn:iris", "target": "target"}}


def test_leaks_are_excluded_whatever_their_names(start):
    columns = {"a: #1": A, "${HOME}": B, "other": NOISE, "y, [%]": A + B}
    assert start(columns, "y, [%]").dataset.exclude == ["a: #1", "${HOME}"]


def test_the_only_feature_is_never_excluded(start):
    assert start({"a": A, "y": 2 * A}).dataset.exclude == []


def test_a_likely_group_or_time_is_declared(start):
    assert start({"who": WHO, "a": A, "y": EFFECT + NOISE}).dataset.group == "who"
    assert start({"day": DAYS, "a": A, "y": ROW / 100 + NOISE}).dataset.time == "day"


def test_a_panel_is_forecast(start):
    study = start({"shop": WHO, "day": DAYS[ROW // 20], "y": EFFECT + ROW / 30 + NOISE / 9})
    assert (study.dataset.group, study.dataset.time) == (None, "day")


def test_copies_are_kept_together_without_losing_a_feature(start):
    study = start(pd.DataFrame({"a": A, "b": B.round(), "y": NOISE}).iloc[ROW % 300])
    assert (study.dataset.group, study.dataset.features) == ("a", ["a", "b"])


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
