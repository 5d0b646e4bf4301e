"""What the gradient boosting libraries have in common."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from valflow.errors import InputError, Key, nearest
from valflow.estimators.adapter import Adapter, EvalSet, Trait
from valflow.estimators.introspection import defaults


class Booster(Adapter):
    """A gradient boosting estimator that stops early on an eval set, and reads categories."""

    serves_subclasses = takes_eval_set = reads_categories = True
    regularising_grid: ClassVar = {"max_depth": [1, 2, 4]}

    def has(self, trait: Trait) -> bool:
        return (
            trait == "predicts_likeliest"
            and self.is_library_class
            and self.name.endswith("Classifier")
        )

    def validate_params(self, key: Key) -> None:
        own, usual = self.params, defaults(type(self.estimator))
        for name in self.aliases:
            given = {
                each: own[each]
                for each in self.spellings(name)
                if own.get(each) is not None and repr(own[each]) != repr(usual.get(each))
            }
            if len(set(map(repr, given.values()))) > 1:
                first, second, *_ = given
                message = f"To {self.name}, `{first}` and `{second}` are one parameter. Keep one."
                raise InputError(message, *key)
            if given.keys() - {name}:
                self.assign(name, next(iter(given.values())))
        extra = {name: value for name, value in own.items() if name not in usual}
        if ignored := extra and self.ignored(extra):
            hint = nearest(ignored[0], usual)
            raise InputError(f"{self.name} would ignore the parameter {ignored[0]!r}. {hint}", *key)

    def ignored(self, extra: dict[str, Any]) -> list[str]:
        """Those of the names beyond its signature that the library makes no use of."""
        return []

    def eval_weights(self, eval_set: EvalSet, y: np.ndarray) -> np.ndarray | None:
        """So that early stopping watches the loss that is fitted, class weights and all."""
        if any(self.value(name) is not None for name in ("metric", "eval_metric")):
            return eval_set.weights  # the user has said what to watch
        by_class = self.value("class_weight") or (
            "balanced" if self.value("is_unbalance") else None
        )
        scale = self.value("scale_pos_weight")
        if by_class is None and scale is None:
            return eval_set.weights
        classes = np.unique(y)
        factors = compute_class_weight(by_class, classes=classes, y=y)
        factors[-1] *= 1.0 if scale is None else float(scale)
        weights = factors[np.searchsorted(classes, eval_set.y).clip(max=len(classes) - 1)]
        return weights if eval_set.weights is None else weights * eval_set.weights


def category_columns(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []
