"""Errors, classed by whose fault they are. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from valflow.support.phrases import listed

Key = tuple[str | int, ...]


class ValflowError(Exception):
    """The work could not be finished."""

    exit_code = 1

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class InputError(ValflowError):
    """A mistake in the config, the data or the command.

    `key` is the config key at fault, such as `("split", "validate", "folds")` or, within a
    dataset, `("read", "encoding")`. The config turns it into a file and a line.
    """

    exit_code = 2

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key: Key = key


class FitError(ValueError):
    """A failure of one candidate's fit, which costs that candidate alone.

    Any other exception in a worker is valflow's own fault, and ends the run.
    """


def nearest(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the closest valid name, or lists the valid ones."""
    names = list(dict.fromkeys(str(each) for each in valid))
    by_lower_case = {each.lower(): each for each in reversed(names)}
    if close := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    return f"Choose from: {listed(names, 20)}."
