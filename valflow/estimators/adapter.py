"""What valflow needs to know of any gradient boosting library."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from valflow.candidates.building import defaults, parameters
from valflow.errors import InputError, Key, nearest


class EvalSet(NamedTuple):
    """The rows that early stopping watches, transformed like the training rows."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    patience: int


class Booster:
    """One library's adapter. A parameter is known by its usual name, whichever alias is set."""

    aliases: ClassVar[Mapping[str, str]] = {}  # the usual name -> the others, as words
    threads: str | None = "n_jobs"
    input_files: tuple[str, ...] = ()  # parameters that name a file which the fit reads
    needs_label_codes = False
    watches_label_codes = False  # it reads text labels for training, but not for early stopping
    accepts_unseen_levels = True
    gap_level: str | None = None  # stands in for a missing category, where one is refused

    def spellings(self, name: str) -> list[str]:
        return [name, *self.aliases.get(name, "").split()]

    def value(self, estimator: Any, name: str) -> Any:
        own = parameters(estimator, deep=False)
        return next((own[each] for each in self.spellings(name) if own.get(each) is not None), None)

    def assign(self, estimator: Any, name: str, value: Any) -> None:
        """Sets every spelling that the estimator has, so that none overrides another."""
        own = parameters(estimator, deep=False)
        present = [each for each in self.spellings(name) if each in own]
        estimator.set_params(**dict.fromkeys(present or [name], value))

    def settle(self, estimator: Any, key: Key) -> None:
        """Makes each parameter take effect, or refuses it."""
        own, usual = parameters(estimator, deep=False), defaults(type(estimator))
        label = type(estimator).__name__
        for name in self.aliases:
            given = {
                each: own[each]
                for each in self.spellings(name)
                if own.get(each) is not None and repr(own[each]) != repr(usual.get(each))
            }
            if len(set(map(repr, given.values()))) > 1:
                first, second, *_ = given
                message = f"To {label}, `{first}` and `{second}` are one parameter. Keep one."
                raise InputError(message, *key)
            if given.keys() - {name}:
                self.assign(estimator, name, next(iter(given.values())))
        extra = {name: value for name, value in own.items() if name not in usual}
        if ignored := extra and self.ignored(estimator, extra):
            hint = nearest(ignored[0], usual)
            raise InputError(f"{label} would ignore the parameter {ignored[0]!r}. {hint}", *key)

    def ignored(self, estimator: Any, extra: dict[str, Any]) -> list[str]:
        """Those of the names beyond its signature that the library makes no use of."""
        return []

    def defaults(self, estimator: Any) -> dict[str, Any]:
        """No chatter, no stray files."""
        return {}

    def watch(self, estimator: Any, eval_set: EvalSet) -> dict[str, Any]:
        """Sets the estimator up to stop early, and returns the arguments for `fit`."""
        raise NotImplementedError

    def rounds(self, estimator: Any) -> int:
        """The rounds that early stopping kept."""
        raise NotImplementedError

    def fix_rounds(self, estimator: Any, stopped: Any) -> None:
        """Sets an unfitted estimator to grow what `stopped` kept, with no rows to watch."""
        raise NotImplementedError

    def declare_categories(self, estimator: Any, X: Any) -> None:
        """Tells the estimator which columns are categories, if it must be told."""

    def complete(self, estimator: Any, X: Any, arguments: dict[str, Any]) -> None:
        """Adds to the arguments for `fit` what the library takes nowhere else."""

    def constraint(self, value: list[Any]) -> Any:
        """A sign for each column, or groups of positions, in the form that the library takes."""
        return value

    def weighed_like_training(self, estimator: Any, eval_set: EvalSet, y: np.ndarray) -> EvalSet:
        """So that early stopping watches the loss that is fitted, class weights and all."""
        if any(self.value(estimator, name) is not None for name in ("metric", "eval_metric")):
            return eval_set  # the user has said what to watch
        by_class = "balanced" if self.value(estimator, "is_unbalance") else None
        by_class = self.value(estimator, "class_weight") or by_class
        scale = self.value(estimator, "scale_pos_weight")
        if by_class is None and scale is None:
            return eval_set
        classes = np.unique(y)
        factors = compute_class_weight(by_class, classes=classes, y=y)
        factors[-1] *= 1.0 if scale is None else float(scale)
        weights = factors[np.searchsorted(classes, eval_set.y).clip(max=len(classes) - 1)]
        return eval_set._replace(
            weights=weights if eval_set.weights is None else weights * eval_set.weights
        )


def category_columns(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []
