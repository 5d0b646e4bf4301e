"""What must hold for any table and any config.

VALFLOW_FUZZ=N draws N times as many studies, from a new seed each time.
"""

import contextlib
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.drawn_studies import studies
from helpers.studies import first_fold
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

import valflow
from valflow.commands.predict import predict_file
from valflow.config.config import load_config
from valflow.engine.cache import Cache
from valflow.engine.requests import Failure
from valflow.engine.runner import Runner
from valflow.engine.tasks import FitTask
from valflow.metrics.score import score
from valflow.study.kept_model import ModelOutput
from valflow.study.plan import plan_studies
from valflow.support.pickled import pickled
from valflow.tracking.store.stored import model_folder

FUZZ = int(os.environ.get("VALFLOW_FUZZ", 0))


def drawing(examples):
    return settings(
        max_examples=examples * max(FUZZ, 1),
        derandomize=not FUZZ,
        phases=[Phase.generate],  # a study is too slow to shrink
        suppress_health_check=list(HealthCheck),
    )


def prepare(drawn):
    drawn.save()
    return plan_studies(load_config(drawn.config), {})[0]


def outcome(study, spec, split, **keys):
    """One fit in this process. A candidate may fail on a drawn table, but valflow may not."""
    number = study.workload.splits.index(split)
    outcomes = Runner(study.workload).run(FitTask(0, "", number, (spec,), **keys)).outcomes
    only = outcomes if isinstance(outcomes, Failure) else outcomes[0]
    assert not getattr(only, "is_own_fault", False), only.traceback
    assume(not isinstance(only, Failure))
    return only


def final_model(study, spec):
    output = ModelOutput(pickled(study.inputs), study.dataset.target, None)
    fitted = outcome(study, spec, study.refit_split, outputs=(output,), uses_every_row=True)
    return fitted.outputs[0].load()


def assert_same_predictions(ours, theirs):
    ours, theirs = (each.reset_index(drop=True) for each in (ours, theirs))
    assert list(ours) == list(theirs)
    for name in ours:
        if ours[name].dtype.kind == "f":
            np.testing.assert_allclose(theirs[name].astype(float), ours[name], 1e-5, 1e-6)
        else:
            assert theirs[name].astype(str).tolist() == ours[name].astype(str).tolist()


def numbers_of(study):
    """Everything in a result but what tells one run from another."""
    own = {"run_id": True, "seconds": True}
    apart = dict.fromkeys(("run_id", "model_uri", "fits", "warnings", "test_looks"), True)
    result = study.result.model_dump(
        exclude=apart | {"candidates": {"__all__": own | {"error": True}}, "baseline": own}
    )
    result["findings"] = [each for each in result["findings"] if each["code"] != "test-reuse"]
    return result


def run(drawn, **keys):
    try:
        return valflow.run(drawn.config, progress=False, **keys).studies[0]
    except valflow.ValflowError as error:
        assume(not any(words in str(error) for words in ("can be chosen", "was chosen, but")))
        raise


@drawing(25)
@given(studies(most_models=1))
def test_swept_equals_alone(drawn):
    study = prepare(drawn)
    specs = [each.spec for each in study.search_space.known]
    assume(specs[0].sweep)
    alone = [outcome(study, spec, study.splits.validation[0]) for spec in specs]
    for ours, theirs in zip(first_fold(study, specs), alone, strict=True):
        for side in (lambda each: each.train_predictions, lambda each: each.result.predictions):
            np.testing.assert_allclose(side(ours).values, side(theirs).values, 1e-9)
            if side(ours).proba is not None:
                np.testing.assert_allclose(side(ours).proba, side(theirs).proba, 1e-9, 1e-12)
        assert ours.result.learned.features == pytest.approx(theirs.result.learned.features)


@drawing(25)
@given(studies(most_models=1))
def test_the_final_model_reads_each_row_as_training_did_and_scores_as_its_folds(drawn):
    study = prepare(drawn)
    spec, dataset = study.search_space.known[-1].spec, study.dataset
    model = final_model(study, spec)
    whole = model.table(drawn.table)
    answers = model.predictor.predict(dataset.frame)
    assert_same_predictions(model.tabulate(answers), whole)
    random = np.random.default_rng(drawn.seed)
    for size in (1, 1, 1, 2, 7, 120):
        rows = random.choice(len(dataset), size)
        assert_same_predictions(whole.iloc[rows], model.table(drawn.table.iloc[rows]))

    folds = [outcome(study, spec, split).result for split in study.splits.validation]
    name, sign = study.metric.name, study.metric.sign
    worst = min(sign * side[name] for fold in folds for side in (fold.train, fold.held_out))
    own = score([study.metric], dataset, np.arange(len(dataset)), answers)[name]
    # Calibration on scores that hold no signal may slope either way, as scikit-learn's does.
    assert spec.calibrate or sign * own > worst - 0.3 * abs(worst)


@pytest.mark.slow
@drawing(3)
@given(studies())
def test_cached_equals_fresh_and_one_worker_equals_two(drawn):
    drawn.save()
    one = run(drawn, jobs=1, fresh=True)
    cached, two = run(drawn, jobs=2), run(drawn, jobs=2, fresh=True)
    assert cached.fits.reused > 0 == two.fits.reused
    for other in (cached, two):
        assert numbers_of(other) == numbers_of(one)
        assert_same_predictions(one.model.table(drawn.table), other.model.table(drawn.table))


@drawing(3)
@given(studies(most_models=1))
def test_a_row_is_predicted_the_same_in_memory_from_the_store_and_served(drawn):
    import mlflow
    from mlflow.pyfunc.scoring_server import invocations

    drawn.save()
    study = run(drawn)
    with model_folder(study.model_uri, None) as folder:
        loaded = mlflow.pyfunc.load_model(folder)
    features = drawn.table[list(study.features)]
    for rows in (features[:1], features[3:5], features):
        expected = study.model.table(rows)
        assert_same_predictions(expected, loaded.predict(rows))
        rows.to_csv("new.csv", index=False)
        predict_file(study.model_uri, "new.csv", Path("out.parquet"), [], None, None)
        assert_same_predictions(expected, pd.read_parquet("out.parquet"))
        records = rows.astype(object).where(rows != "", None).to_dict("records")
        for body, kind in [
            (json.dumps({"dataframe_records": records}), "application/json"),
            (json.dumps({"inputs": rows.to_dict("list")}), "application/json"),
            (rows.to_csv(index=False), "text/csv"),
        ]:
            reply = invocations(body, kind, loaded, loaded.metadata.get_input_schema())
            served = pd.DataFrame(json.load(io.StringIO(reply.response))["predictions"])
            assert_same_predictions(expected, served)


@pytest.mark.slow
@drawing(2)
@given(studies(), st.integers(1, 6))
def test_resumed_equals_uninterrupted(drawn, folds_before_the_stop):
    from mlflow import MlflowClient

    drawn.save()
    whole = run(drawn, fresh=True)
    shutil.rmtree(".valflow")
    drawn.config["name"] = f"resumed-{whole.run_id}"
    write, written = Cache.write, []

    def write_and_stop(*arguments):
        written.append(write(*arguments))
        if len(written) == folds_before_the_stop:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(Cache, "write", write_and_stop)
        run(drawn)
    resumed = run(drawn, resume=True)
    assert numbers_of(resumed) == numbers_of(whole)
    assert_same_predictions(whole.model.table(drawn.table), resumed.model.table(drawn.table))
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    folds = client.get_experiment_by_name(f"{drawn.config['name']}-folds").experiment_id
    names = [each.info.run_name for each in client.search_runs([folds])]
    assert names and len(names) == len(set(names))
