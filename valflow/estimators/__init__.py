"""One adapter for each family of estimators. A new file here is found by itself.

No adapter imports its library before it is used, so a missing library costs nothing.
"""

import importlib
import pkgutil
from functools import cache, lru_cache
from typing import Any

from valflow.estimators.adapter import Adapter


def adapter_for(estimator: Any) -> Adapter:
    kind: type = type(estimator)
    return _adapter_class(kind)(estimator)


def adapter_named(class_name: str) -> type[Adapter]:
    """For a result, which holds no more of an estimator than its class's name."""
    found = (each for each in adapters() if class_name.startswith(each.classes))
    return next(found, Adapter)


@cache
def adapters() -> list[type[Adapter]]:
    """Those for some classes of a library come before the one for all of it."""
    modules = (f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__))
    found = dict.fromkeys(
        each
        for name in modules
        for each in vars(importlib.import_module(name)).values()
        if isinstance(each, type) and issubclass(each, Adapter) and each.package
    )
    return sorted(found, key=lambda each: not each.classes)


@cache
def parameters_that(kind: str) -> tuple[str, ...]:
    """The parameter names of this kind in any library. Wrappers and subclasses use them."""
    names = (name for each in adapters() for name in each.parameter_kinds.get(kind, "").split())
    return tuple(dict.fromkeys(names))


@lru_cache(maxsize=512)
def _adapter_class(kind: type) -> type[Adapter]:
    for base in kind.__mro__:
        for adapter in adapters():
            if adapter.serves(base) and (base is kind or adapter.serves_subclasses):
                return adapter
    return Adapter
