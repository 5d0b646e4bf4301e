from pathlib import Path

import pytest

from valflow import InputError, limits
from valflow.config.config import load_config

BASE = "datasets:\n  d: {path: t.csv, target: y}\nmodels:\n  m: Ridge\n"


def load(text, *overrides):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config("c.yaml", overrides)


def refusal(text, *overrides):
    with pytest.raises(InputError) as caught:
        load(text, *overrides)
    return str(caught.value)


pytestmark = pytest.mark.usefixtures("project")


def test_scalars_follow_yaml_1_2():
    params = "{a: 1e-3, b: no, c: 010, d: 2024-01-05, e: 10_000, f: ~, g: TRUE, h: 12:30}"
    read = load(BASE + f"  n: {{estimator: Ridge, params: {params}}}").settings.models["n"].params
    assert read == dict(
        zip("abcdefgh", [0.001, "no", 10, "2024-01-05", 10000, None, True, "12:30"], strict=True)
    )


@pytest.mark.parametrize(
    "content",
    [BASE.encode("utf-8-sig"), BASE.replace("\n", "\r\n").encode(), BASE.encode("utf-16")],
)
def test_a_config_saved_on_windows(content):
    settings = load(content).settings
    assert (settings.name, settings.datasets["d"].target) == ("c", ["y"])


def test_anchors_and_merge_keys():
    models = "  a: &tree {estimator: Ridge, params: {alpha: 2}}\n  b: {<<: *tree, estimator: Lasso}"
    b = load(BASE + models).settings.models["b"]
    assert (b.estimator, b.params) == ("Lasso", {"alpha": 2})


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (
            "split:\n  validate:\n    strategy: kfold\n    flods: 3",
            "c.yaml, line 8: split.validate.flods: Unknown key 'flods'. Did you mean 'folds'?",
        ),
        (
            "split:\n  validate: {strategy: k-fold}",
            "c.yaml, line 6: split.validate.strategy: 'k-fold' is not valid here. "
            "Did you mean 'kfold'?",
        ),
        (
            "split:\n  test: {strategy: holdout, folds: 3}",
            "c.yaml, line 6: split.test.folds: `holdout` has no `folds`. "
            "It takes size, repeats, stratify, gap.",
        ),
        ("seed: -1", "c.yaml, line 5: seed: Expected greater than or equal to 0, but got -1."),
        ("  m: Lasso", "c.yaml, line 5: the key 'm' is a duplicate (c.yaml, line 4). Keep one."),
        ("  n: {grid: {a: [1]}}", "c.yaml, line 5: models.n: The key `estimator` is missing."),
        ("Seed: 1", "c.yaml, line 5: Seed: Unknown key 'Seed'. Did you mean 'seed'?"),
    ],
)
def test_a_mistake_names_its_line_and_its_remedy(extra, message):
    assert refusal(BASE + extra) == message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASE + "\tn: Ridge", ["line 5", "spaces, not tabs"]),
        (BASE + "metrics: [rmse\nseed: 1", ["line 6", "bracket"]),
        (BASE + "seed: !!python/object/apply:os.getpid []", ["line 5", "not allowed"]),
        (BASE + "tracking: {alias: champion}", ["needs `register`"]),
        (BASE + "tracking: {register: m, alias: latest}", ["reserves"]),
        (BASE.replace("target: y", "target: é").encode("cp1252"), ["UTF-8"]),
        ("", ["not a config"]),
        ("a,b\n1,2\n", ["not a config", "valflow init"]),
        ("datasets:\n  d: {path: t.csv, target: y}", ["no model"]),
    ],
)
def test_other_refusals(text, words):
    message = refusal(text)
    assert all(word in message for word in words), message


def test_limits_on_size_expansion_and_depth(monkeypatch):
    monkeypatch.setattr(limits, "CONFIG_VALUES", 5000)
    bomb = "l0: &l0 [1, 1]\n" + "".join(f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(40))
    assert "aliases expand" in refusal(bomb)
    assert "levels deep" in refusal("a: &a [*a]")
    assert "levels deep" in refusal("a: " + "[" * 600 + "]" * 600)
    assert "the limit" in refusal("#" * (limits.CONFIG_BYTES + 1))


def test_set_reaches_into_short_forms_and_defaults():
    sets = ("models.m.params.alpha=1e2", "split.validate.folds=3", "split.test=none")
    settings = load(BASE, *sets).settings
    assert (settings.models["m"].estimator, settings.models["m"].params) == (
        "Ridge",
        {"alpha": 100},
    )
    assert (settings.split.validation.strategy, settings.split.validation.folds) == ("kfold", 3)
    assert settings.split.test.strategy == "none"
    assert refusal(BASE, "sed=1") == "--set sed: sed: Unknown key 'sed'. Did you mean 'seed'?"


def test_another_strategy_drops_the_keys_of_the_old_one():
    text = BASE + "split: {validate: {strategy: kfold, folds: 3, repeats: 2}}"
    validation = load(text, "split.validate.strategy=holdout").settings.split.validation
    assert validation.model_fields_set == {"strategy", "repeats"}


def test_extends_merges_mappings_replaces_lists_and_keeps_paths_beside_the_base(project):
    (project / "common").mkdir()
    (project / "common/t.csv").touch()
    (project / "common/base.yaml").write_text(BASE + "  old: Lasso\nmetrics: [mae, r2]\nseed: 4")
    config = load("extends: common/base.yaml\nmodels: {new: SVR, old: null}\nmetrics: [rmse]")
    settings = config.settings
    assert list(settings.models) == ["m", "new"] and settings.seed == 4
    assert [metric.name for metric in settings.metrics] == ["rmse"]
    assert Path(settings.datasets["d"].path) == project / "common/t.csv"
    assert config.folders == [project, project / "common"]


def test_a_mistake_in_a_base_names_the_base(project):
    (project / "base.yaml").write_text(BASE + "refit: al")
    assert refusal("extends: base.yaml").startswith("base.yaml, line 5: refit:")
    assert "back to itself" in refusal("extends: c.yaml")


def test_the_environment_is_read_but_never_written(monkeypatch):
    monkeypatch.setenv("FOLDER", "/private/place")
    monkeypatch.setenv("ALPHA", "0.25")
    text = BASE.replace("t.csv", "'${FOLDER}/t.csv'")
    config = load(text + "  n: {estimator: Ridge, params: {alpha: '${ALPHA}'}}")
    assert config.settings.datasets["d"].path == "/private/place/t.csv"
    assert config.settings.models["n"].params == {"alpha": 0.25}
    assert "${FOLDER}/t.csv" in config.text() and "private" not in config.text()
    with pytest.raises(InputError, match=r"no \$\{FOLDER\}/t.csv"), config.explaining("d"):
        raise InputError("no /private/place/t.csv", "path")
    monkeypatch.delenv("FOLDER")
    assert "line 2: datasets.d.path: The environment variable FOLDER" in refusal(text)


def test_a_dataset_overrides_level_by_level():
    text = BASE.replace("target: y", "target: y, split: {test: none}, select: {rule: one_se}")
    study = load(text + "split: {validate: loo}\nselect: mae").settings.study("d")
    assert (study.split.test.strategy, study.split.validation.strategy) == ("none", "loo")
    assert (study.select.metric, study.select.rule) == ("mae", "one_se")


def test_a_duration_as_a_holdouts_size_is_told_what_to_write():
    message = refusal(BASE + "split: {test: {size: 28d}}")
    assert "line 5" in message and "{strategy: rolling, folds: 1, horizon: 28d}" in message


@pytest.mark.parametrize("written", ["0.25", "{size: 25%}", "{strategy: Holdout, size: '0.25'}"])
def test_a_share_as_people_type_it(written):
    test = load(BASE + f"split: {{test: {written}}}").settings.split.test
    assert (test.strategy, test.size) == ("holdout", 0.25)
