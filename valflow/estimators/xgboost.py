"""XGBoost."""

import contextlib
import json
import re
import warnings
from typing import Any, ClassVar, Literal

import numpy as np

from valflow.errors import InputError, Key
from valflow.estimators.adapter import EvalSet, SweepOutputs, output_of
from valflow.estimators.booster import Booster, category_columns


class XGBoost(Booster):
    """XGBoost's scikit-learn estimators."""

    package, classes = "xgboost", ("XGB",)
    modules: ClassVar = {"XGB": "xgboost"}
    parameter_kinds: ClassVar = {
        "signs": "monotone_constraints",
        "groups": "interaction_constraints",
        "by_position": "feature_types feature_weights",
        "positive_class": "scale_pos_weight monotone_constraints base_score",
        "simpler_low": "eta max_bin max_leaves",
        "simpler_high": "min_child_weight min_split_loss reg_alpha reg_lambda",
    }
    aliases: ClassVar = {
        "gamma": "min_split_loss",
        "learning_rate": "eta",
        "n_jobs": "nthread",
        "random_state": "seed",
        "reg_alpha": "alpha",
        "reg_lambda": "lambda",
    }
    needs_label_codes = checks_own_names = True
    accepts_unseen_levels = False

    def simpler_when(self, name: str) -> Literal["high"] | None:
        return "high" if name == "gamma" else None  # the gain that a split must bring

    def validate_params(self, key: Key) -> None:
        if self.value("class_weight"):
            raise InputError(
                f"{self.name} ignores `class_weight`. Use `scale_pos_weight`, a sampler in "
                "`steps`, or the dataset's `weight`.",
                *key,
            )
        super().validate_params(key)

    def set_defaults(self) -> None:
        self.assign("n_jobs", 1)

    def on_threads(self, threads: int) -> dict[str, Any] | None:
        is_trees = self.value("booster") != "gblinear"  # whose updates race each other
        is_plain = is_trees and self.value("tree_method") in (None, "auto", "hist")
        return {"n_jobs": threads} if is_plain else None

    def ignored(self, extra: dict[str, Any]) -> list[str]:
        import xgboost

        params = self.estimator.get_xgb_params() | {"nthread": 1, "n_jobs": 1, "verbosity": 1}
        if callable(params.get("objective")):
            del params["objective"]
        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            contextlib.suppress(Exception),  # the fit will say what else is wrong
        ):
            rows = xgboost.DMatrix(np.eye(2), np.arange(2), nthread=1)
            xgboost.train(params | {"validate_parameters": True}, rows, 1)
        said = (re.search(r"\{(.*)\} are not used", str(each.message), re.S) for each in caught)
        unused = " ".join(found[1] for found in said if found)
        return [name for name in extra if f'"{name}"' in unused]

    def fit_arguments(self, X: Any, y: np.ndarray, eval_set: EvalSet | None) -> dict[str, Any]:
        if eval_set is None:
            return {}
        self.estimator.set_params(early_stopping_rounds=eval_set.patience)
        weights = self.eval_weights(eval_set, y)
        return {
            "eval_set": [(eval_set.X, eval_set.y)],
            "sample_weight_eval_set": None if weights is None else [weights],
            "verbose": False,
        }

    def rounds(self) -> int:
        return int(self.estimator.best_iteration) + 1

    def fix_rounds(self, stopped: Any) -> None:
        self.estimator.set_params(
            n_estimators=type(self)(stopped).rounds(), early_stopping_rounds=None
        )

    def declare_categories(self, X: Any) -> None:
        if category_columns(X):
            self.estimator.set_params(enable_categorical=True)

    def constraint(self, value: list[Any]) -> Any:
        return json.dumps(value) if isinstance(value[0], list) else tuple(value)

    def swept_parameter(self) -> str | None:
        is_plain = not any(map(self.value, ("callbacks", "early_stopping_rounds", "rate_drop")))
        is_trees = self.value("booster") in (None, "gbtree") and not self.name.startswith("XGBRF")
        return "n_estimators" if is_plain and is_trees else None

    def sweep(self, X: Any, values: list[int], *_: Any) -> SweepOutputs:
        return ((n, output_of(self.estimator, X, iteration_range=(0, n))) for n in values)

    def importances_at(self, value: int) -> np.ndarray:
        fitted, booster = self.estimator, self.estimator.get_booster()
        scores = booster[:value].get_score(importance_type=fitted.importance_type or "gain")
        names = booster.feature_names or [f"f{i}" for i in range(fitted.n_features_in_)]
        listed = np.array([scores.get(name, 0.0) for name in names], dtype=np.float32)
        return listed / (listed.sum() or 1)
