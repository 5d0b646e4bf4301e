"""Metrics that are other people's code: an imported function or a scikit-learn scorer."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from valflow.metrics.metric import Formula
from valflow.metrics.rows import ScoredRows
from valflow.metrics.tallies import UndefinedError
from valflow.runtime.predictions import Predictions


class Custom(Formula):
    """A formula that is other people's code."""

    is_custom = True
    takes_weights = False

    @property
    def is_scikit_learns(self) -> bool:
        return True

    def weighing(self, rows: ScoredRows) -> dict[str, np.ndarray]:
        if rows.dataset.weights is None or not self.takes_weights:
            return {}
        return {"sample_weight": rows.row_weights.copy()}

    def call(self, rows: ScoredRows) -> Any:
        raise NotImplementedError

    def value(self, rows: ScoredRows) -> np.ndarray:
        if rows.draws is not None:
            return np.array([self._attempt(each)[0] for each in rows.samples()])
        value, fault = self._attempt(rows)
        if fault:
            raise UndefinedError(fault, by_data=self._fails_for_any_model(rows))
        return np.asarray(value)

    def _attempt(self, rows: ScoredRows) -> tuple[float, str | None]:
        if self._ignores_the_answers(rows):
            alike = "only one row is scored" if len(rows) == 1 else "the target is constant"
            return math.nan, f"{alike}, so every error gets the same score"
        return self._called(rows)

    def _ignores_the_answers(self, rows: ScoredRows) -> bool:
        """A score that is relative to the target's spread may make up a value where it has none."""
        if (rows.y != rows.y[0]).any():
            return False
        if rows.dataset.task == "regression":
            size = np.abs(rows.y) + 1
            trials = [rows.y + step * size for step in (-1e3, -1e-6, 1e-6, 1e3)]
        elif self.is_scikit_learns:
            trials = [rows.y, (rows.y + 1) % len(rows.classes)]
        else:  # a count of missed positives may rightly be 0 whatever is predicted
            return False
        scores = [self._called(answering(rows, each))[0] for each in trials]
        return all(each == scores[0] for each in scores)

    def _called(self, rows: ScoredRows) -> tuple[float, str | None]:
        from sklearn.exceptions import UndefinedMetricWarning

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                warnings.simplefilter("error", UndefinedMetricWarning)
                value = float(self.call(rows))
        except UndefinedError as error:
            return math.nan, str(error)
        except UndefinedMetricWarning as warning:
            return math.nan, str(warning).split(" and being set")[0].split(". ")[0]
        except (Exception, SystemExit) as error:
            return math.nan, f"the metric raised {type(error).__name__}: {error}"
        return (value, None) if math.isfinite(value) else (math.nan, f"the metric gave {value}")

    def _fails_for_any_model(self, rows: ScoredRows) -> bool:
        """The rows are to blame if neither right nor muddled answers can be scored."""
        models = (answering(rows, values) for values in (rows.y, np.roll(rows.y, 1, axis=0)))
        return all(self._attempt(each)[1] for each in models)


def answering(rows: ScoredRows, values: np.ndarray) -> ScoredRows:
    """The same rows, as answered by a model that predicts `values` with fair confidence."""
    proba = None
    if rows.dataset.task == "classification":
        proba = np.full((len(rows), len(rows.classes)), 0.25 / len(rows.classes))
        proba[np.arange(len(rows)), values] += 0.75
    return replace(rows, predictions=Predictions(values, proba))


@dataclass(frozen=True)
class Imported(Custom):
    """The user's function. It gets copies, so it cannot change what other metrics read."""

    function: Callable[..., Any]
    needs_proba: bool = False
    uses_labels: bool = False
    takes_weights: bool = False
    ranks: bool = False
    pools: bool = True
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_scikit_learns(self) -> bool:
        return str(getattr(self.function, "__module__", "")).startswith("sklearn.")

    def call(self, rows: ScoredRows) -> Any:
        if rows.dataset.task == "regression":
            truth, answers = rows.y.copy(), rows.predictions.values.copy()
        elif self.needs_proba:
            column = slice(None) if rows.dataset.positive is None else rows.dataset.positive
            truth, answers = rows.classes[rows.y], rows.proba[:, column].copy()
        else:
            truth, answers = rows.classes[rows.y], rows.classes[rows.predictions.values]
        return self.function(truth, answers, **self.params, **self.weighing(rows))

    def is_total(self, rows: ScoredRows) -> bool:
        once, twice = self.value(rows.resampled(np.outer([1, 2], np.ones(len(rows)))))
        return once != 0 and math.isclose(twice, 2 * once)


def signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # compiled functions may have none
        return None
