"""Train, validate and test models from one YAML file, with every fold in MLflow."""

from typing import TYPE_CHECKING, Any

from valflow.errors import InputError, ValflowError

if TYPE_CHECKING:
    from valflow.api import run, score

__version__ = "0.1.0"
__all__ = ["InputError", "ValflowError", "run", "score"]


def __getattr__(name: str) -> Any:
    # On first use, so that `valflow --help` and the worker processes start quickly.
    if name in ("run", "score"):
        from valflow import api

        return getattr(api, name)
    raise AttributeError(f"module 'valflow' has no attribute {name!r}")
