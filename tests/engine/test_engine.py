"""The engine alone, with real workers and a real cache."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers.studies import PROBES, notes, numbers, prepared
from sklearn.linear_model import Ridge

from valflow.engine.cache import Cache
from valflow.engine.engine import Engine
from valflow.engine.pools.local import LocalPool
from valflow.engine.requests import Failure, FitRequest, Fitted
from valflow.errors import ValflowError
from valflow.results.folds import Split
from valflow.support.snapshot import importing_from

OUTPUTS = """
def coefficients(fit, split):
    return fit.predictor.estimator.coef_.tolist(), len(split.train)

def broken(fit, split):
    raise KeyError("no such thing")
"""
RIDGE = {"estimator": "Ridge", "preprocess": "none"}


@pytest.fixture
def start(project):
    """Makes engines, each with its own workers, in a folder that holds the probes."""
    Path("probes.py").write_text(PROBES + OUTPUTS)
    with ExitStack() as stack:
        stack.enter_context(importing_from([project]))

        def start(workers=1, reuse="released", **options):
            pool = stack.enter_context(closing(LocalPool(workers, [])))
            return Engine(pool, Cache(project), reuse, **options)

        yield start


def requests_for(model, frame=None, folds=1, top=None, **fields):
    plan = prepared(numbers() if frame is None else frame, {"m": model}, **top or {})
    return [
        FitRequest(plan.workload, candidate, split, **fields)
        for split in plan.splits.validation[:folds]
        for candidate in plan.search_space.known
    ]


def outcomes_of(engine, requests):
    engine.submit(requests)
    found = dict(engine.results(requests))
    return [found[each] for each in requests]


def witness(**params):
    return {"estimator": "probes.Witness", "params": params}


def test_each_outcome_comes_once_and_equals_scikit_learns(start):
    engine, frame = start(workers=2), numbers()
    requests = requests_for(RIDGE | {"grid": {"alpha": [1, 50]}}, folds=3)
    for request, fitted in zip(requests, outcomes_of(engine, requests), strict=True):
        train, scored = frame.iloc[request.split.train], frame.iloc[request.split.scored]
        ridge = Ridge(**request.candidate.params).fit(train[["a", "b"]], train["y"])
        assert fitted.result.predictions.values == pytest.approx(ridge.predict(scored[["a", "b"]]))
    assert list(engine.results(requests)) == []


def test_outcomes_that_were_not_asked_for_wait_until_they_are(start):
    engine = start()
    first, second = requests_for(RIDGE, folds=2)
    engine.submit([first, second])
    assert [request for request, _ in engine.results([second])] == [second]
    assert [request for request, _ in engine.results([first])] == [first]


def test_one_engine_serves_several_workloads_at_once(start):
    frames = [numbers(), numbers().assign(y=lambda frame: frame["y"] + 100)]
    requests = [each for frame in frames for each in requests_for(RIDGE, frame, folds=2)]
    means = [each.result.predictions.values.mean() for each in outcomes_of(start(), requests)]
    assert np.subtract(means[2:], means[:2]) == pytest.approx(100)


def test_a_split_that_the_workload_lacks_is_fitted_and_cached(start):
    (known,) = requests_for(RIDGE)
    request = replace(known, split=Split("new", np.arange(7), np.arange(40)))
    fresh, cached = (outcomes_of(start(), [request])[0].result for _ in range(2))
    frame = numbers()
    expected = Ridge().fit(frame[["a", "b"]][7:40], frame["y"][7:40]).predict(frame[["a", "b"]][:7])
    assert fresh.predictions.values == pytest.approx(expected)
    assert (fresh.reused, cached.reused, cached.held_out) == (False, True, fresh.held_out)


def test_extra_outputs_come_from_the_fit_even_where_the_fold_is_cached(start):
    import probes

    engine, (plain,) = start(), requests_for(RIDGE)
    (before,) = outcomes_of(engine, [plain])
    request = replace(plain, outputs=(probes.coefficients,))
    (fitted,) = outcomes_of(engine, [request])
    coefficients = list(before.result.learned.features.values())
    assert fitted.outputs == ((pytest.approx(coefficients), 96),)


def test_an_output_that_raises_fails_its_request_alone(start):
    import probes

    first, second = requests_for(RIDGE, folds=2)
    failure, fitted = outcomes_of(start(), [replace(first, outputs=(probes.broken,)), second])
    assert "no such thing" in failure.error and isinstance(fitted, Fitted)


def test_at_a_deadline_it_returns_and_the_work_goes_on(start):
    engine, requests = start(), requests_for(witness(seconds=0.3))
    engine.submit(requests)
    assert list(engine.results(requests, until=time.monotonic() + 0.05)) == []
    ((_, fitted),) = engine.results(requests)
    assert isinstance(fitted, Fitted) and len(notes()) == 1


def test_cancelled_requests_give_nothing_and_free_their_worker(start):
    engine = start()
    endless, quick = requests_for(witness(seconds=3600), folds=3), requests_for(witness())
    engine.submit(endless)
    assert list(engine.results(endless, until=time.monotonic() + 0.2)) == []
    engine.cancel(endless)
    assert list(engine.results(endless)) == []
    assert isinstance(outcomes_of(engine, quick)[0], Fitted) and len(notes()) == 1


def test_cancelling_some_of_a_shared_fit_leaves_the_others_right(start):
    model = {"estimator": "RandomForestRegressor", "grid": {"n_estimators": [2, 3, 5]}}
    engine, requests = start(reuse="nothing"), requests_for(model, folds=2)
    alone = [outcomes_of(engine, [each])[0].result.held_out for each in requests]
    engine.submit(requests)
    engine.cancel(requests[2::3])
    found = {request: fitted.result.held_out for request, fitted in engine.results(requests)}
    assert found == {requests[at]: alone[at] for at in (0, 1, 3, 4)}


def test_a_finished_request_can_be_cancelled_while_results_are_read(start):
    engine, requests = start(), requests_for(RIDGE, folds=3)
    outcomes_of(engine, requests)
    engine.submit(requests)
    seen = []
    for request, _ in engine.results(requests):
        seen.append(request)
        engine.cancel(requests)
    assert seen == requests[:1]


def test_a_shared_fit_that_fails_is_tried_for_each_candidate(start):
    model = {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [3, 500]}}
    assert [type(each) for each in outcomes_of(start(), requests_for(model))] == [Fitted, Failure]


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("raises", "failed", "out of order"),
        ("exits", "failed", "exit code 7"),
        ("hangs", "timeout", "0.5 s"),
    ],
)
def test_a_failure_costs_only_its_request(start, fault, status, words):
    unruly = requests_for({"estimator": "probes.Unruly", "params": {"fault": fault}}, timeout=0.5)
    failure, fitted = outcomes_of(start(), [*unruly, *requests_for(RIDGE)])
    assert (failure.status, type(fitted)) == (status, Fitted) and words in failure.error


def test_a_failure_holds_no_secret(start):
    engine = start(secrets={"of order": "${WORDS}"})
    (failure,) = outcomes_of(engine, requests_for({"estimator": "probes.Unruly"}))
    assert "out ${WORDS}" in failure.error and "of order" not in repr(failure)


@pytest.mark.parametrize(
    ("reuse", "model", "expected"),
    [
        ("nothing", RIDGE, False),
        ("released", RIDGE, True),
        ("released", witness(), False),
        ("everything", witness(), True),
    ],
)
def test_what_is_taken_from_the_cache(start, reuse, model, expected):
    engine = start(reuse=reuse)
    first, second = (outcomes_of(engine, requests_for(model))[0].result for _ in range(2))
    assert (first.reused, second.reused, second.held_out) == (False, expected, first.held_out)


def test_a_cached_fold_is_scored_for_a_new_metric(start):
    engine = start()
    outcomes_of(engine, requests_for(RIDGE, top={"metrics": ["rmse"]}))
    (request,) = requests_for(RIDGE, top={"metrics": ["mae"]})
    result = outcomes_of(engine, [request])[0].result
    errors = result.predictions.values - numbers()["y"].to_numpy()[request.split.scored]
    assert result.reused and result.held_out == pytest.approx({"mae": np.abs(errors).mean()})


def test_the_tick_can_end_a_wait(start):
    def on_tick():
        raise ValflowError("the store has failed")

    with pytest.raises(ValflowError, match="the store has failed"):
        outcomes_of(start(on_tick=on_tick), requests_for(witness(seconds=3600)))


def test_a_request_that_was_cancelled_can_be_submitted_again(start):
    model = {"estimator": "RandomForestRegressor", "grid": {"n_estimators": [2, 3]}}
    engine, requests = start(), requests_for(model)
    engine.submit(requests)
    engine.cancel(requests[:1])
    engine.submit(requests[:1])
    assert {type(outcome) for _, outcome in engine.results(requests)} == {Fitted}
    assert isinstance(outcomes_of(engine, requests_for(RIDGE))[0], Fitted)
