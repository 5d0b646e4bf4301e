"""Every study that scores some of the same test rows counts as a look at them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.studies import config, numbers
from mlflow import MlflowClient

import valflow


def looks(frame, models=None, test="holdout", **keys):
    settings = config(models or {"m": "Ridge"}, test, refit="none", **keys)
    return valflow.run(settings, {"d": frame}, progress=False).studies[0].test_looks


def test_each_seed_is_a_look_and_running_one_again_is_not():
    assert [looks(numbers(300), seed=seed) for seed in (0, 1, 1, 2)] == [1, 2, 2, 3]


def test_each_models_best_in_one_run_is_one_look():
    models = {"a": "Ridge", "b": "Lasso", "c": "KNeighborsRegressor"}
    assert [looks(numbers(), models, select={"per": "model"}) for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("is_coarse", [False, True])
def test_a_table_that_grew_is_known_by_its_rows_and_new_test_rows_start_afresh(is_coarse):
    table = numbers(2000).round(0 if is_coarse else 6).assign(day=range(2000))
    keys = {"dataset": {"time": "day"}}
    assert looks(table[:1000], **keys) == 1
    assert looks(table[:1100].assign(new=lambda each: each["a"] ** 2), **keys) == 2
    assert looks(table, **keys) == 1


def test_other_data_with_the_same_names_is_not_counted():
    assert [looks(numbers(seed=seed)) for seed in range(2)] == [1, 1]


def test_deleted_runs_and_those_without_a_sketch_still_count():
    frame = pd.DataFrame(numbers()).assign(y=lambda each: np.sign(each["y"]) * 1.5)
    looks(frame, name="first")
    looks(frame, name="second", seed=1)
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    first, second = (
        client.get_experiment_by_name(name).experiment_id for name in ("first", "second")
    )
    (run,) = client.search_runs([first], "tags.`valflow.kind` = 'study'")
    client.delete_tag(run.info.run_id, next(key for key in run.data.tags if ".rows." in key))
    client.delete_run(run.info.run_id)
    client.delete_experiment(second)
    assert looks(frame, seed=2) == 3


def test_a_target_on_another_scale_is_a_look_and_another_survey_is_none():
    frame = numbers(300)
    assert [looks(each) for each in (frame, frame.assign(y=np.exp(frame["y"])))] == [1, 2]
    for seed in range(2):
        answers = pd.DataFrame(np.random.default_rng(seed).integers(1, 6, (2000, 5)) / 2)
        assert looks(answers.set_axis([*"pqrs", "y"], axis=1)) == 1
