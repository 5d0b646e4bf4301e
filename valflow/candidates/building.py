"""Turns what a config says into unfitted estimators. The caller's own objects are only copied."""

import inspect
import re
from difflib import get_close_matches
from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from valflow.candidates.classes import estimator_class
from valflow.config.environment import plain
from valflow.config.imports import import_object
from valflow.errors import InputError, Key, nearest
from valflow.estimators import adapters
from valflow.estimators.introspection import breaks_the_convention, defaults, parameters, parts_of

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WORDS_FOR_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_LISTS_OF_NAMED_PARTS = ("estimators", "steps", "transformer_list")
# These hold values of the data, or words of their own, so "None" in them is text.
_TAKE_ANY_TEXT = """
    fill_value missing_values categories constant pos_label outlier_label stop_words vocabulary
""".split()


class Written(str):
    """A value that equals the library's default, but that the user has asked for."""


def build_estimator(spec: Any, params: dict[str, Any], key: Key, params_key: Key) -> Any:
    """`spec` is a class, its name or a live object."""
    if isinstance(spec, dict):
        raise InputError("Expected a class's name, with its arguments under `params`.", *key)
    if not isinstance(spec, str | type) and hasattr(spec, "fit"):
        try:
            estimator = clone(spec, safe=False)
        except (AttributeError, RuntimeError, TypeError) as error:
            raise breaks_the_convention(spec, error, *key) from None
        own = {}
    else:
        kind = estimator_class(spec, *key)
        own = {name: value for name, value in params.items() if "__" not in name}
        estimator = _construct(kind, own, key, params_key)
    for name, value in params.items():
        if name not in own:
            set_parameter(estimator, name, value, (*params_key, name))
    return estimator


def build_step(spec: Any, key: Key) -> Any:
    """A step is `Name`, `{Name: params}`, `{estimator: Name, params: ...}` or a live object."""
    if not isinstance(spec, dict):
        return build_estimator(spec, {}, key, key)
    if "estimator" in spec:
        return _nested_estimator(spec, key)
    if len(spec) != 1 or not isinstance(next(iter(spec.values())), dict | None):
        raise InputError("Write a step as `Name`, or as `{Name: {parameter: value}}`.", *key)
    ((name, params),) = spec.items()
    return build_estimator(name, params or {}, key, (*key, name))


def set_parameter(estimator: Any, path: str, value: Any, key: Key) -> None:
    """`path` is a parameter's name, or scikit-learn's `part__name`."""
    owner_path, _, name = path.rpartition("__")
    owner = estimator
    if owner_path:
        known = parameters(estimator)
        if path not in known:
            label = type(estimator).__name__
            raise InputError(f"{label} has no parameter {path!r}. {nearest(path, known)}", *key)
        owner = known[owner_path]
    elif name not in parameters(estimator):
        _check_name(type(owner), name, key)
    built = _argument(type(owner), name, value, key)
    if hasattr(estimator, "set_params"):
        try:
            estimator.set_params(**{path: built})
        except ValueError as error:
            raise breaks_the_convention(owner, error, *key) from None
    else:
        setattr(estimator, name, built)


def picks_columns(estimator: Any) -> bool:
    """Whether it holds preprocessing of its own, as a search over a Pipeline may."""
    return any(isinstance(part, ColumnTransformer) for part in parts_of(estimator))


def _construct(kind: type, params: dict[str, Any], key: Key, params_key: Key) -> Any:
    arguments = {}
    for name, value in params.items():
        _check_name(kind, name, (*params_key, name))
        arguments[name] = _argument(kind, name, value, (*params_key, name))
    try:
        return kind(**arguments)
    except Exception as error:
        raise InputError(f"Cannot make {kind.__name__}: {error}. See its `params`.", *key) from None


def _check_name(kind: type, name: str, key: Key) -> None:
    known = defaults(kind)
    if name in known:
        return
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(kind).parameters.values())
    # Of a class that accepts any name, only one that looks like a slip is refused here.
    is_asked_later = any(each.checks_own_names and each.serves(kind) for each in adapters())
    if not takes_any or (not is_asked_later and get_close_matches(str(name), known, cutoff=0.87)):
        hint = nearest(name, known) if known else "It takes none."
        raise InputError(f"{kind.__name__} has no parameter {name!r}. {hint}", *key)


def _argument(kind: type, name: str, value: Any, key: Key) -> Any:
    """A parameter's value in the form that YAML has no word for."""
    if name in _LISTS_OF_NAMED_PARTS and isinstance(value, dict | list):
        return _named_parts(value, key)
    if name in ("estimator", "final_estimator", "regressor") and isinstance(value, str):
        return build_step(value, key)
    if name == "handle_unknown" and isinstance(value, str) and value == "error":
        is_encoder = issubclass(kind, OneHotEncoder | OrdinalEncoder)
        return Written(value) if is_encoder else plain(value)
    is_text = name in _TAKE_ANY_TEXT or (name == "drop" and isinstance(value, list))
    built, default = _value(value, key, is_text), defaults(kind).get(name)
    if is_text:
        return built
    if isinstance(default, bool) and isinstance(built, str):
        return _WORDS_FOR_BOOLEANS.get(built.lower(), built)
    if type(default) in (int, float) and isinstance(built, str) and _NUMBER.fullmatch(built):
        built = int(built) if built.lstrip("-").isdigit() else float(built)  # it was in quotes
    if isinstance(default, tuple) and isinstance(built, list):
        return tuple(built)
    if type(default) is int and isinstance(built, float) and built.is_integer() and built > 1:
        return int(built)  # max_iter: 1e4
    if isinstance(built, str) and built == "none" and default is None and name != "penalty":
        return None
    return built


def _value(value: Any, key: Key, is_text: bool = False) -> Any:
    if isinstance(value, list):
        return [_value(item, (*key, position), is_text) for position, item in enumerate(value)]
    if isinstance(value, dict):
        if set(value) == {"import"}:
            return import_object(value["import"], *key)
        if "estimator" in value:
            return _nested_estimator(value, key)
        return {name: _value(item, (*key, str(name))) for name, item in value.items()}
    if hasattr(value, "get_params") and not isinstance(value, type):
        return clone(value)
    return None if isinstance(value, str) and value == "None" and not is_text else plain(value)


def _nested_estimator(spec: dict[str, Any], key: Key) -> Any:
    valid = ("estimator", "params", "steps")
    for name in spec:
        if name not in valid:
            raise InputError(f"Unknown key {name!r}. {nearest(name, valid)}", *key, name)
    params, steps = spec.get("params") or {}, spec.get("steps") or []
    if not isinstance(params, dict) or not isinstance(steps, list):
        raise InputError("`params` takes keys and values, and `steps` a list.", *key)
    estimator = build_estimator(spec["estimator"], params, (*key, "estimator"), (*key, "params"))
    before = [build_step(step, (*key, "steps", position)) for position, step in enumerate(steps)]
    if any(hasattr(step, "fit_resample") for step in before):
        return import_object("imblearn.pipeline.make_pipeline", *key)(*before, estimator)
    return make_pipeline(*before, estimator) if before else estimator


def _named_parts(value: dict[str, Any] | list[Any], key: Key) -> list[tuple[str, Any]]:
    """From `{name: part}`, `[[name, part]]` or `[part]`."""
    if isinstance(value, dict):
        return [
            (str(name), part if part in ("drop", "passthrough") else build_step(part, (*key, name)))
            for name, part in value.items()
        ]
    parts = [
        (item[0], build_step(item[1], (*key, position)))
        if isinstance(item, list | tuple) and len(item) == 2
        else (None, build_step(item, (*key, position)))
        for position, item in enumerate(value)
    ]
    names = step_names([part for _, part in parts])
    return [(given or name, part) for (given, part), name in zip(parts, names, strict=True)]


def step_names(steps: list[Any]) -> list[str]:
    return [name for name, _ in make_pipeline(*steps).steps] if steps else []
