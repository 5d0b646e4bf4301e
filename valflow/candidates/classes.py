"""Finds the class that a config names, and proves that it is an estimator."""

import importlib
import warnings
from typing import Any

from valflow.config.imports import import_object
from valflow.errors import InputError, nearest
from valflow.estimators import adapters

# Likeliest first: importing all of scikit-learn would add half a second to every run.
_MODULES = (
    "preprocessing linear_model impute dummy tree neighbors svm ensemble discriminant_analysis "
    "naive_bayes decomposition feature_selection compose pipeline feature_extraction.text"
)


def estimator_class(name: Any, *key: str | int) -> type:
    if isinstance(name, str) and "." not in name:
        return _scikit_learn_class(name.strip(), *key)
    found = import_object(name, *key)
    if not isinstance(found, type) or not callable(getattr(found, "fit", None)):
        raise InputError(f"{name!r} is not an estimator: it must be a class with `fit`.", *key)
    return found


def _scikit_learn_class(name: str, *key: str | int) -> type:
    for module in _MODULES.split():
        found = vars(importlib.import_module(f"sklearn.{module}")).get(name)
        if isinstance(found, type) and hasattr(found, "fit"):
            return found

    with warnings.catch_warnings(action="ignore"):  # from scikit-learn 1.10 it is not needed
        importlib.import_module("sklearn.experimental.enable_iterative_imputer")
    from sklearn.utils import all_estimators

    classes = dict(all_estimators())
    if name in classes:
        return classes[name]
    modules = (home for each in adapters() for home in each.modules.items())
    module = next((module for start, module in modules if name.startswith(start)), "")
    hint = f"Write it as {module}.{name}." if module else nearest(name, classes)
    if name.endswith(")"):
        hint = "Write the class's name alone, and its arguments under `params`."
    raise InputError(f"scikit-learn has no estimator {name!r}. {hint}", *key)
