"""Tells a candidate's failure from a fault in valflow's own code."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

from valflow.errors import FitError
from valflow.support.tracebacks import describe

_OWN_TRANSFORMERS = ("valflow.runtime.transformers", "valflow.runtime.encoders")


@contextmanager
def candidates_code() -> Iterator[None]:
    """Surrounds a call to an estimator or a step: what it raises becomes a FitError."""
    try:
        yield
    except FitError:
        raise
    except (Exception, SystemExit) as error:
        frames = walk_tb(error.__traceback__)
        is_ours = any(frame.f_globals.get("__name__") in _OWN_TRANSFORMERS for frame, _ in frames)
        if is_ours and isinstance(error, Exception):
            raise
        raise FitError(describe(error)) from error
