"""A fit's coefficients or importances, under the names of the columns that they belong to."""

from typing import Any

import numpy as np

from valflow.data.dataset import Dataset
from valflow.estimators.kernels import KernelMatrix
from valflow.fitting.fit import Fit
from valflow.fitting.transform_cache import column_names
from valflow.results.folds import Learned

MOST_FEATURES = 2_000  # beyond this, only the largest are kept


def learned_by(fit: Fit, dataset: Dataset, importances: np.ndarray | None = None) -> Learned:
    """`importances` stand in for the estimator's own, when a larger fit answered for it."""
    estimator = fit.predictor.estimator
    values: dict[str, float] = {}
    kind, intercept = None, None
    if isinstance(kernel := fit.data.transformer, KernelMatrix) and fit.data.before:
        names, coefficients = column_names(fit.data.before), kernel.coefficients(estimator)
    else:
        names, coefficients = column_names(fit.data), _numbers(estimator, "coef_")
    if coefficients is not None:
        kind = "coefficients"
        values, intercept = _coefficients(fit, dataset, np.atleast_2d(coefficients), names)
    elif importances is not None or (
        (importances := _numbers(estimator, "feature_importances_")) is not None
    ):
        kind = "importances"
        values = _named(names, np.ravel(importances))
    if len(values) > MOST_FEATURES:
        largest = set(sorted(values, key=lambda name: -abs(values[name]))[:MOST_FEATURES])
        values = {name: value for name, value in values.items() if name in largest}
    return Learned(kind if values else None, values, intercept, fit.threshold, fit.rounds)  # type: ignore[arg-type]


def _coefficients(
    fit: Fit, dataset: Dataset, rows: np.ndarray, names: list[str]
) -> tuple[dict[str, float], float | None]:
    intercepts = _numbers(fit.predictor.estimator, "intercept_")
    if len(rows) == 1:
        sign = fit.sign_of_positive
        has_one = intercepts is not None and intercepts.size == 1
        intercept = sign * intercepts.item() if intercepts is not None and has_one else None
        return _named(names, sign * rows[0]), intercept
    outputs = getattr(fit.predictor.estimator, "classes_", dataset.target)
    if fit.predictor.label_codes is not None and dataset.classes is not None:
        outputs = dataset.classes[fit.predictor.label_codes]
    if len(outputs) != len(rows) or hasattr(fit.predictor.estimator, "support_"):
        return {}, None  # a row for each pair of classes
    values: dict[str, float] = {}
    for output, row in zip(outputs, rows, strict=True):
        values |= _named([f"{name} [{output}]" for name in names], row)
    return values, None


def _named(names: list[str], values: np.ndarray) -> dict[str, float]:
    if len(names) != len(values):
        return {}
    pairs = zip(names, values.astype(float).tolist(), strict=True)
    return {name: value for name, value in pairs if value - value == 0}  # finite ones


def _numbers(estimator: Any, attribute: str) -> np.ndarray | None:
    try:
        found = getattr(estimator, attribute)
        return np.asarray(found.toarray() if hasattr(found, "toarray") else found, dtype=float)
    except Exception:  # a property of any library, which may refuse in any way
        return None
