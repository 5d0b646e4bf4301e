"""CatBoost."""

from typing import Any, ClassVar

import numpy as np

from valflow.estimators.adapter import Booster, EvalSet, category_columns

# Left unset, CatBoost picks these by the number of rounds.
_FOLLOW_THE_ROUNDS = {
    "learning_rate",
    "leaf_estimation_iterations",
    "max_ctr_complexity",
    "boosting_type",
}


class CatBoost(Booster):
    aliases: ClassVar[dict[str, str]] = {
        "early_stopping_rounds": "od_wait",
        "iterations": "n_estimators num_boost_round num_trees",
        "learning_rate": "eta",
        "random_state": "random_seed",
        "verbose": "silent logging_level",
    }
    threads = "thread_count"
    input_files = ("input_borders",)
    gap_level = "(missing)"

    def settle(self, estimator: Any, key: Any) -> None:
        """It refuses an unknown name, and two names for one thing, by itself."""

    def defaults(self, estimator: Any) -> dict[str, Any]:
        quiet = {"logging_level": "Silent"} if self.value(estimator, "verbose") is None else {}
        return {"allow_writing_files": False, **quiet}

    def watch(self, estimator: Any, eval_set: EvalSet) -> dict[str, Any]:
        import catboost

        own = estimator.get_params()
        columns = {
            name: list(own[name]) for name in ("cat_features", "text_features") if name in own
        }
        pool = catboost.Pool(eval_set.X, eval_set.y, weight=eval_set.weights, **columns)
        self.assign(estimator, "early_stopping_rounds", eval_set.patience)
        return {"eval_set": pool}

    def weighed_like_training(self, estimator: Any, eval_set: EvalSet, y: np.ndarray) -> EvalSet:
        return eval_set  # it applies class weights to those rows too

    def rounds(self, estimator: Any) -> int:
        return int(estimator.tree_count_)

    def fix_rounds(self, estimator: Any, stopped: Any) -> None:
        self.assign(estimator, "iterations", self.rounds(stopped))
        used = stopped.get_all_params()
        for name in _FOLLOW_THE_ROUNDS & used.keys():
            self.assign(estimator, name, used[name])
        estimator.set_params(use_best_model=False)

    def declare_categories(self, estimator: Any, X: Any) -> None:
        listed = list(estimator.get_params().get("cat_features") or [])
        named = [
            X.columns[each] if isinstance(each, int) else each
            for each in listed
            if hasattr(X, "columns")
        ]
        # CatBoost copies a list, which scikit-learn's `clone` then refuses; a tuple it keeps.
        if categories := tuple(dict.fromkeys([*(named or listed), *category_columns(X)])):
            estimator.set_params(cat_features=categories)
