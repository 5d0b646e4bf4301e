"""Runs one task: fit once, predict once on each side, and score every metric from that."""

import time
import warnings
from dataclasses import replace
from functools import partial
from traceback import format_exception

import numpy as np
from sklearn import config_context

from valflow.engine.requests import Failure, Fitted, Workload
from valflow.engine.tasks import FitTask, Reply
from valflow.errors import FitError
from valflow.estimators import adapter_for
from valflow.fitting.blame import candidates_code
from valflow.fitting.fit import Fit, Terms, fit_pipeline
from valflow.fitting.learned import learned_by
from valflow.fitting.transform_cache import TransformCache
from valflow.metrics.score import score
from valflow.results.folds import FoldResult, Learned, Split
from valflow.runtime.predictions import Predictions
from valflow.support.tracebacks import describe

_MOST_WARNINGS = 50  # of one fit
_MOST_KEPT_BYTES = 20_000_000  # of a sweep's training predictions, which only the cache wants


class Runner:
    """Runs one workload's tasks, inside a worker."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.dataset = workload.dataset
        self.metrics = workload.metrics.load()
        self.transforms = TransformCache(workload.dataset)
        self.split: int | Split = -1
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
        """What each spec would have taken, had it shared neither its steps nor its fit."""
        steps = self.transforms.seconds_spent + self.transforms.seconds_saved
        rest = max(seconds - self.transforms.seconds_spent, 0.0)
        costs = [spec.sweep.cost if spec.sweep else 1 for spec in task.specs]
        return [steps + rest * cost / max(costs) for cost in costs]

    def _outcomes(self, task: FitTask) -> list[Fitted | Failure]:
        if task.split != self.split:
            self.transforms.clear()
            self.split = task.split
        split = self.workload.splits[task.split] if isinstance(task.split, int) else task.split
        train, scored = split.train, split.scored
        if task.specs[0].is_rule:
            guess = partial(task.specs[0].estimator.load(), self.dataset, train)
            return [self._scored(guess(train), guess(scored), Learned(), train, scored)]
        largest = max(task.specs, key=lambda spec: spec.sweep.value if spec.sweep else 0)
        terms = Terms(task.threads, task.uses_every_row, None if task.outputs else len(scored))
        # Parameters that have passed scikit-learn's checks once need not do so for every tree.
        with config_context(skip_parameter_validation=largest.key in self.checked):
            fit = fit_pipeline(largest, self.transforms, train, terms)
        self.checked.add(largest.key)
        with candidates_code():
            outputs = tuple(output(fit, split) for output in task.outputs)
        if not len(scored):
            return [Fitted(None, None, outputs)]
        if len(task.specs) > 1:
            values = [spec.sweep.value for spec in task.specs if spec.sweep]
            return self._swept(fit, values, train, scored)
        predicted = self._on_training_rows(fit, train), fit.predict(scored)
        outcome = self._scored(*predicted, learned_by(fit, self.dataset), train, scored)
        return [replace(outcome, outputs=outputs) if isinstance(outcome, Fitted) else outcome]

    def _on_training_rows(self, fit: Fit, train: np.ndarray) -> Predictions:
        predictor, data, X = fit.predictor, fit.data, fit.transformed(train)
        if X is data.X and not predictor.post_processors:
            share = partial(self.transforms.share, data)
            with candidates_code():
                output = adapter_for(predictor.estimator).training_output(X, share)
            if output is not None:
                return predictor.from_output(output)
        return fit.predict(train)

    def _swept(
        self, fit: Fit, values: list[int], train: np.ndarray, scored: np.ndarray
    ) -> list[Fitted | Failure]:
        """Each value is scored as it comes, so that few training predictions are held at once."""
        adapter, data = adapter_for(fit.predictor.estimator), fit.data
        inputs, counts = [fit.transformed(rows) for rows in (train, scored)], sorted(set(values))
        outcomes = {}
        with candidates_code():  # separate fits follow, and show whose fault it is
            sweeps = [adapter.sweep(X, counts, data.X, data.y) for X in inputs]
            for (value, on_train), (_, on_scored) in zip(*sweeps, strict=True):
                learned = learned_by(fit, self.dataset, adapter.importances_at(value))
                predicted = (fit.predictor.from_output(each) for each in (on_train, on_scored))
                outcome = self._scored(next(predicted), next(predicted), learned, train, scored)
                if isinstance(outcome, Fitted) and on_train.nbytes * len(counts) > _MOST_KEPT_BYTES:
                    outcome = replace(outcome, train_predictions=None)
                outcomes[value] = outcome
        return [outcomes[value] for value in values]

    def _scored(
        self,
        on_train: Predictions,
        on_scored: Predictions,
        learned: Learned,
        train: np.ndarray,
        scored: np.ndarray,
    ) -> Fitted | Failure:
        for predictions, rows in ((on_train, train), (on_scored, scored)):
            expected = (len(rows), *self.dataset.y.shape[1:])
            if predictions.values.shape != expected:
                return Failure(
                    f"It predicted the shape {predictions.values.shape}, not {expected}."
                )
            parts = predictions.values, predictions.scores
            if not all(np.isfinite(part).all() for part in parts if part is not None):
                return Failure("It predicted NaN or infinity.")
        result = FoldResult(
            train=score(self.metrics, self.dataset, train, on_train),
            held_out=score(self.metrics, self.dataset, scored, on_scored),
            predictions=on_scored,
            learned=learned,
        )
        return Fitted(result, on_train)


def failure_of(error: Exception) -> Failure:
    traceback = "".join(format_exception(error))
    if isinstance(error, FitError):
        return Failure(str(error), traceback=traceback if error.__cause__ else "")
    return Failure(describe(error), "failed", traceback, not isinstance(error, MemoryError))
