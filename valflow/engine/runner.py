"""Runs one task: fit once, predict once on each side, and score every metric from that."""

import time
import warnings
from dataclasses import replace
from traceback import format_exception

import cloudpickle
import numpy as np
from sklearn import config_context

from valflow.engine.tasks import Failure, FitTask, Fitted, Reply, Workload
from valflow.errors import FitError
from valflow.estimators.sweeps import rule_for
from valflow.fitting.blame import candidates_code
from valflow.fitting.fit import Fit, fit_pipeline
from valflow.fitting.learned import learned_by
from valflow.fitting.transform_cache import TransformCache
from valflow.metrics.score import score
from valflow.results.folds import FoldResult, Learned, Predictions
from valflow.runtime.pipeline import Answers
from valflow.support.tracebacks import describe

_MOST_WARNINGS = 50  # of one fit
Answered = tuple[Answers, Answers, Learned]  # on the training rows, and on the scored rows


class Runner:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.dataset = workload.dataset
        self.metrics = workload.metrics.load()
        self.transforms = TransformCache(workload.dataset)
        self.split = -1
        self.checked: set[str] = set()

    def run(self, task: FitTask) -> Reply:
        start = time.perf_counter()
        self.transforms.reset_clock()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                outcomes = self._outcomes(task)
            except Exception as error:
                return Reply(task.number, failure_of(error))
        seconds = time.perf_counter() - start
        texts = (f"{each.category.__name__}: {str(each.message).strip()}" for each in caught)
        warned = tuple(dict.fromkeys(texts))[:_MOST_WARNINGS]
        for position, alone in enumerate(self._seconds_alone(task, seconds)):
            if isinstance(outcome := outcomes[position], Fitted) and outcome.result:
                result = replace(outcome.result, seconds=alone, warnings=warned)
                outcomes[position] = replace(outcome, result=result)
        return Reply(task.number, outcomes, seconds)

    def _seconds_alone(self, task: FitTask, seconds: float) -> list[float]:
        """What each recipe would have taken, had it shared neither its steps nor its fit."""
        steps = self.transforms.seconds_spent + self.transforms.seconds_saved
        rest = max(seconds - self.transforms.seconds_spent, 0.0)
        costs = [spec.sweep.cost if spec.sweep else 1 for spec in task.specs]
        return [steps + rest * cost / max(costs) for cost in costs]

    def _outcomes(self, task: FitTask) -> list[Fitted | Failure]:
        if task.split != self.split:
            self.transforms.clear()
            self.split = task.split
        split = self.workload.splits[task.split]
        train, scored = split.train, split.scored
        largest = max(task.specs, key=lambda spec: spec.sweep.value if spec.sweep else 0)
        # Parameters that have passed scikit-learn's checks once need not do so for every tree.
        with config_context(skip_parameter_validation=largest.key in self.checked):
            fit = fit_pipeline(largest, self.transforms, train, task.threads, task.uses_every_row)
        self.checked.add(largest.key)
        with candidates_code():
            model = cloudpickle.dumps(fit.pipeline) if task.keeps_model else None
        if not len(scored):
            return [Fitted(None, None, model)]
        if len(task.specs) == 1:
            answered = [(fit.answer(train), fit.answer(scored), learned_by(fit, self.dataset))]
        else:
            values = [spec.sweep.value for spec in task.specs if spec.sweep]
            answered = self._swept(fit, values, train, scored)
        return [self._scored(each, train, scored, model) for each in answered]

    def _swept(
        self, fit: Fit, values: list[int], train: np.ndarray, scored: np.ndarray
    ) -> list[Answered]:
        estimator, data = fit.pipeline.estimator, fit.data
        rule = rule_for(estimator)
        assert rule is not None
        inputs, counts = [fit.transformed(rows) for rows in (train, scored)], sorted(set(values))
        with candidates_code():  # separate fits follow, and show whose fault it is
            on_train, on_scored = (
                dict(rule.outputs(estimator, X, counts, data.X, data.y)) for X in inputs
            )
        return [
            (
                fit.pipeline.from_output(on_train[value]),
                fit.pipeline.from_output(on_scored[value]),
                learned_by(fit, self.dataset, rule.importances(estimator, value)),
            )
            for value in values
        ]

    def _scored(
        self, answered: Answered, train: np.ndarray, scored: np.ndarray, model: bytes | None
    ) -> Fitted | Failure:
        on_train, on_scored, learned = answered
        for answers, rows in ((on_train, train), (on_scored, scored)):
            expected = (len(rows), *self.dataset.y.shape[1:])
            if answers.values.shape != expected:
                return Failure(f"It predicted the shape {answers.values.shape}, not {expected}.")
            if not all(np.isfinite(part).all() for part in answers if part is not None):
                return Failure("It predicted NaN or infinity.")
        trained, held_out = Predictions(*on_train), Predictions(*on_scored)
        result = FoldResult(
            train=score(self.metrics, self.dataset, train, trained),
            held_out=score(self.metrics, self.dataset, scored, held_out),
            predictions=held_out,
            learned=learned,
        )
        return Fitted(result, trained, model)


def failure_of(error: Exception) -> Failure:
    traceback = "".join(format_exception(error))
    if isinstance(error, FitError):
        return Failure(str(error), traceback=traceback if error.__cause__ else "")
    return Failure(describe(error), "failed", traceback, not isinstance(error, MemoryError))
