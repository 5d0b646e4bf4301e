"""Turns an import path in a config into the object that it names."""

import importlib
from typing import Any

from valflow.errors import InputError, nearest

PACKAGE_OF_MODULE = {
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
    "catboost": "catboost",
    "imblearn": "imbalanced-learn",
    "category_encoders": "category-encoders",
    "optuna": "optuna",
    "distributed": "'dask[distributed]'",
}


def import_module(name: str, *key: str | int) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        missing = error.name or name
        if package := PACKAGE_OF_MODULE.get(missing):
            remedy = f"Install it with: pip install {package}"
        else:
            remedy = "Check its spelling, install its package, or put its file beside the config."
        raise InputError(f"Cannot import {name}: no module {missing!r}. {remedy}", *key) from None
    except Exception as error:
        raise InputError(f"Importing {name} raised {type(error).__name__}: {error}", *key) from None


def import_object(path: Any, *key: str | int) -> Any:
    """The object at `module.name`. From Python, the object itself may stand for its path."""
    if not isinstance(path, str):
        return path
    module_name, _, name = path.replace(":", ".").rpartition(".")
    if not module_name or module_name.startswith("."):
        raise InputError(f"{path!r} is not an import path. Write it as module.name.", *key)
    module = import_module(module_name, *key)
    try:
        return getattr(module, name)
    except AttributeError:
        public = [each for each in dir(module) if not each.startswith("_")]
        raise InputError(f"{module_name} has no {name!r}. {nearest(name, public)}", *key) from None
