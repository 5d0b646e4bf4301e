"""What scikit-learn's conventions tell of any estimator: its parameters, tags and parts."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.utils import Tags, get_tags

from valflow.errors import InputError


def parameters(estimator: Any, deep: bool = True) -> dict[str, Any]:
    try:
        return estimator.get_params(deep=deep) if hasattr(estimator, "get_params") else {}
    except (AttributeError, RuntimeError) as error:
        raise breaks_the_convention(estimator, error) from None


def breaks_the_convention(estimator: Any, error: Exception, *key: str | int) -> InputError:
    return InputError(
        f"The parameters of {type(estimator).__name__} cannot be read or set ({error}). Its "
        "`__init__` must name each one, and store it unchanged under that name.",
        *key,
    )


def defaults(kind: type) -> dict[str, Any]:
    """A class's parameters with their defaults; with `**kwargs`, those of its bases too."""
    found: dict[str, Any] = {}
    for base in kind.__mro__[:-1]:
        if "__init__" in vars(base):
            listed = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            named = [p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            found = {p.name: p.default for p in named} | found
            if not any(p.kind is p.VAR_KEYWORD for p in listed):
                break
    return found


def tags_of(estimator: Any) -> Tags | None:
    """None if it does not inherit from scikit-learn's BaseEstimator."""
    try:
        return get_tags(estimator)
    except AttributeError:
        return None
    except Exception as error:  # CatBoost checks its parameters here
        raise InputError(f"{type(estimator).__name__} refuses its `params`: {error}") from None


def has_tag(estimator: Any, group: str, name: str) -> bool:
    return bool(getattr(getattr(tags_of(estimator), group, None), name, False))


def parts_of(estimator: Any) -> Iterator[Any]:
    """The estimator and every estimator inside it."""
    yield estimator
    for value in parameters(estimator).values():
        if hasattr(value, "fit") and not isinstance(value, type):
            yield value


def direct_parts(estimator: Any) -> list[Any]:
    """The estimators that it holds itself."""
    known = parameters(estimator)
    return [part for name, part in known.items() if "__" not in name and hasattr(part, "fit")]


def given_the_same_columns(estimator: Any) -> Iterator[Any]:
    """The estimator, and the members of its ensemble that have no steps before them."""
    yield estimator
    if not hasattr(estimator, "steps"):
        for part in direct_parts(estimator):
            if part is not getattr(estimator, "final_estimator", None):
                yield from given_the_same_columns(part)
