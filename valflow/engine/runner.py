"""Runs one task: fit once, predict once on each side, and score every metric from that."""

import re
import time
import warnings
from dataclasses import replace

import cloudpickle
import numpy as np
from sklearn import config_context

from valflow.engine.tasks import Failure, Fitted, Reply, Task, Workload
from valflow.metrics.scoring import score
from valflow.models.fitting import Fit, fit_recipe
from valflow.models.learned import learned_by
from valflow.models.stages import Stages
from valflow.models.sweeps import rule_for
from valflow.results.folds import FoldResult, Learned, Predictions
from valflow.runtime.pipeline import Answers

_LONGEST_MESSAGE = 600

Answered = tuple[Answers, Answers, Learned]  # on the training rows, and on the scored rows


class Runner:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.dataset = workload.dataset
        self.metrics = workload.metrics.thaw()
        self.stages = Stages(workload.dataset)
        self.split = -1
        self.checked: set[str] = set()

    def run(self, task: Task) -> Reply:
        start = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                outcomes = self._outcomes(task)
            except (Exception, SystemExit) as error:
                return Reply(task.number, Failure(_message(type(error), error)))
        seconds = time.perf_counter() - start
        warned = tuple(dict.fromkeys(_message(w.category, _gist(w.message)) for w in caught))
        for position, outcome in enumerate(outcomes):
            if isinstance(outcome, Fitted) and outcome.result:
                result = replace(outcome.result, seconds=seconds / len(outcomes), warnings=warned)
                outcomes[position] = replace(outcome, result=result)
        return Reply(task.number, outcomes, seconds)

    def _outcomes(self, task: Task) -> list[Fitted | Failure]:
        if task.split != self.split:
            self.stages.clear()
            self.split = task.split
        split = self.workload.splits[task.split]
        train, scored = split.train, split.scored
        largest = max(task.recipes, key=lambda recipe: recipe.sweep.value if recipe.sweep else 0)
        # Parameters that have passed scikit-learn's checks once need not do so for every tree.
        with config_context(skip_parameter_validation=largest.key in self.checked):
            fit = fit_recipe(largest, self.stages, train, task.threads)
        self.checked.add(largest.key)
        model = cloudpickle.dumps(fit.pipeline) if task.keeps_model else None
        if not len(scored):
            return [Fitted(None, None, model)]
        if len(task.recipes) == 1:
            answered = [(fit.answer(train), fit.answer(scored), learned_by(fit, self.dataset))]
        else:
            values = [recipe.sweep.value for recipe in task.recipes if recipe.sweep]
            answered = self._swept(fit, values, train, scored)
        return [self._scored(each, train, scored, model) for each in answered]

    def _swept(
        self, fit: Fit, values: list[int], train: np.ndarray, scored: np.ndarray
    ) -> list[Answered]:
        estimator, stage = fit.pipeline.estimator, fit.stage
        rule = rule_for(estimator)
        assert rule is not None
        on_train, on_scored = (
            dict(
                rule.outputs(
                    estimator, fit.transformed(rows), sorted(set(values)), stage.X, stage.y
                )
            )
            for rows in (train, scored)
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


def _gist(warning: Warning | str) -> str:
    """Its first line, without the figures that would make each fold's warning another one."""
    first = str(warning).strip().partition("\n")[0]
    return re.sub(r"-?\d+\.\d+(e[-+]?\d+)?|(?<=pid=)\d+", "…", first).rstrip(":")


def _message(kind: type, detail: object) -> str:
    text = " ".join(str(detail).split())
    return f"{kind.__name__}: {text[:_LONGEST_MESSAGE]}".rstrip(": ")
