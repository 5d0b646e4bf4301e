"""XGBoost."""

import contextlib
import json
import re
import warnings
from typing import Any, ClassVar

import numpy as np

from valflow.estimators.adapter import Booster, EvalSet, category_columns


class XGBoost(Booster):
    aliases: ClassVar[dict[str, str]] = {
        "gamma": "min_split_loss",
        "learning_rate": "eta",
        "n_jobs": "nthread",
        "random_state": "seed",
        "reg_alpha": "alpha",
        "reg_lambda": "lambda",
    }
    needs_label_codes = True
    accepts_unseen_levels = False

    def ignored(self, estimator: Any, extra: dict[str, Any]) -> list[str]:
        import xgboost

        params = estimator.get_xgb_params() | {"nthread": 1, "n_jobs": 1, "verbosity": 1}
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

    def watch(self, estimator: Any, eval_set: EvalSet) -> dict[str, Any]:
        estimator.set_params(early_stopping_rounds=eval_set.patience)
        return {
            "eval_set": [(eval_set.X, eval_set.y)],
            "sample_weight_eval_set": None if eval_set.weights is None else [eval_set.weights],
            "verbose": False,
        }

    def rounds(self, estimator: Any) -> int:
        return int(estimator.best_iteration) + 1

    def fix_rounds(self, estimator: Any, stopped: Any) -> None:
        estimator.set_params(n_estimators=self.rounds(stopped), early_stopping_rounds=None)

    def declare_categories(self, estimator: Any, X: Any) -> None:
        if category_columns(X):
            estimator.set_params(enable_categorical=True)

    def constraint(self, value: list[Any]) -> Any:
        return json.dumps(value) if isinstance(value[0], list) else tuple(value)
