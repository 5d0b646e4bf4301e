"""LightGBM."""

import contextlib
import io
import re
import warnings
from functools import partial
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import is_classifier

from valflow.estimators.adapter import EvalSet, Share, SweepOutputs, output_of, take
from valflow.estimators.booster import Booster, category_columns
from valflow.estimators.bundles import rows_bundled_in_doubt

# These act only where LightGBM reads a text file itself.
_FOR_FILES = """
    blacklist group group_column group_id ignore_column ignore_feature label label_column query
    query_column query_id weight weight_column
""".split()
_FEWEST_ROWS_TO_SPARE = 2_000
_ROWS_SPOT_CHECKED = 200
# Beside the estimator and not on it, so that no stored model holds its training rows' scores.
_training_outputs: WeakKeyDictionary[Any, np.ndarray] = WeakKeyDictionary()


class LightGBM(Booster):
    """LightGBM's scikit-learn estimators."""

    package, classes = "lightgbm", ("LGBM",)
    modules: ClassVar = {"LGBM": "lightgbm"}
    parameter_kinds: ClassVar = {
        "categories": "categorical_feature",
        "by_position": "cegb_penalty_feature_coupled cegb_penalty_feature_lazy feature_contri "
        "forcedbins_filename forcedsplits_filename max_bin_by_feature",
        "positive_class": "pos_bagging_fraction neg_bagging_fraction",
        "simpler_low": "num_leaves",
        "simpler_high": "min_child_samples min_data_in_leaf min_split_gain",
    }
    # Where two spellings are set, LightGBM ignores one. Its estimators set many by default.
    aliases: ClassVar = {
        "boosting_type": "boosting boost",
        "categorical_feature": "cat_feature categorical_column cat_column categorical_features",
        "colsample_bytree": "feature_fraction sub_feature",
        "early_stopping_rounds": "early_stopping_round early_stopping n_iter_no_change",
        "feature_contri": "feature_contrib fc fp feature_penalty",
        "forcedsplits_filename": "fs forced_splits_filename forced_splits_file forced_splits",
        "is_unbalance": "unbalance unbalanced_sets",
        "learning_rate": "shrinkage_rate eta",
        "metric": "metrics metric_types",
        "min_child_samples": "min_data_in_leaf min_data_per_leaf min_data min_samples_leaf",
        "min_child_weight": "min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian "
        "min_hessian",
        "min_split_gain": "min_gain_to_split",
        "monotone_constraints": "mc monotone_constraint monotonic_cst",
        "n_estimators": "num_iterations num_iteration n_iter num_tree num_trees num_round "
        "num_rounds nrounds num_boost_round max_iter",
        "neg_bagging_fraction": "neg_sub_row neg_subsample neg_bagging",
        "pos_bagging_fraction": "pos_sub_row pos_subsample pos_bagging",
        "n_jobs": "num_threads num_thread nthread nthreads",
        "num_leaves": "num_leaf max_leaves max_leaf max_leaf_nodes",
        "objective": "objective_type app application loss",
        "random_state": "seed random_seed",
        "reg_alpha": "lambda_l1 l1_regularization",
        "reg_lambda": "lambda_l2 lambda l2_regularization",
        "subsample": "bagging_fraction sub_row bagging",
        "subsample_for_bin": "bin_construct_sample_cnt",
        "subsample_freq": "bagging_freq",
        "verbose": "verbosity",
    }
    input_files = ("forcedsplits_filename", "forcedbins_filename")
    checks_own_names = True

    def wants_label_codes(self, stops_early: bool) -> bool:
        return stops_early  # it reads text labels for training, but not in an eval set

    def ignored(self, extra: dict[str, Any]) -> list[str]:
        known = {each for name in self.aliases for each in self.spellings(name)}
        unknown = [name for name in extra if name not in known and _is_unknown(name, extra[name])]
        return unknown + [name for name in extra if name in _FOR_FILES]

    def set_defaults(self) -> None:
        self.assign("n_jobs", 1)
        if self.value("verbose") is None:
            self.assign("verbose", -1)
        if not self.value("force_row_wise") and self.value("force_col_wise") is None:
            self.assign("force_col_wise", True)  # or it picks its histogram layout by timing both

    def on_threads(self, threads: int) -> dict[str, Any] | None:
        # GOSS samples within each thread's rows, and these others sum over them.
        settings = self.value("boosting_type"), self.value("data_sample_strategy")
        others = "force_row_wise", "linear_tree", "linear_trees", "use_quantized_grad"
        if "goss" in map(str.lower, map(str, settings)) or any(map(self.value, others)):
            return None
        return {"n_jobs": threads, "deterministic": True}

    def fit_arguments(self, X: Any, y: np.ndarray, eval_set: EvalSet | None) -> dict[str, Any]:
        arguments = self._stopping(eval_set, y) if eval_set else {}
        if not self.is_library_class:
            return arguments
        listed = self.value("categorical_feature")
        if isinstance(listed, list | tuple):
            # As a parameter it gives way to the frame's own categories.
            own = [X.columns.get_loc(name) for name in category_columns(X)]
            arguments["categorical_feature"] = list(dict.fromkeys([*listed, *own]))
        # A round that finds no split leaves no tree, so the n-th tree may come from a later round.
        kept: list[int] = []
        self.estimator.trees_after_each_round_ = kept

        def note(round: Any) -> None:
            kept.append(round.model.current_iteration())
            if round.iteration + 1 == round.end_iteration and not eval_set:
                round.model.eval_train(keep_outputs)

        def keep_outputs(outputs: np.ndarray, _: Any) -> tuple[str, float, bool]:
            _training_outputs[self.estimator] = np.array(outputs)
            return "", 0.0, False

        return arguments | {"callbacks": [note, *arguments.get("callbacks", [])]}

    def training_output(self, X: Any, share: Share) -> np.ndarray | None:
        """The scores that boosting ended on, which went by the rows' bins and not their values."""
        outputs = _training_outputs.pop(self.estimator, None)
        is_plain = self.value("boosting_type") == "gbdt" and not callable(self.value("objective"))
        if outputs is None or not is_plain or X.shape[0] < _FEWEST_ROWS_TO_SPARE:
            return None
        if (doubtful := share("bundled rows", partial(rows_bundled_in_doubt, X))) is None:
            return None
        if outputs.ndim == 1 and is_classifier(self.estimator):
            outputs = np.column_stack([1 - outputs, outputs])
        if len(doubtful):
            outputs[doubtful] = output_of(self.estimator, take(X, doubtful))
        spot = np.linspace(0, len(outputs) - 1, _ROWS_SPOT_CHECKED, dtype=int)
        is_same = np.array_equal(outputs[spot], output_of(self.estimator, take(X, spot)))
        return outputs if is_same else None

    def _stopping(self, eval_set: EvalSet, y: np.ndarray) -> dict[str, Any]:
        import lightgbm

        self._stop_only_by_callback()
        stop = lightgbm.early_stopping(
            eval_set.patience,
            first_metric_only=bool(self.value("first_metric_only")),
            min_delta=self.value("early_stopping_min_delta") or 0.0,
            verbose=False,
        )
        weights = self.eval_weights(eval_set, y)
        return {
            "eval_X": eval_set.X,
            "eval_y": eval_set.y,
            "eval_sample_weight": None if weights is None else [weights],
            "callbacks": [stop],
        }

    def rounds(self) -> int:
        return int(self.estimator.best_iteration_ or self.estimator.n_estimators_)

    def fix_rounds(self, stopped: Any) -> None:
        self._stop_only_by_callback()
        self.assign("n_estimators", type(self)(stopped).rounds())

    def swept_parameter(self) -> str | None:
        # Its other names for the rounds would have to be swept too.
        others = [*self.spellings("n_estimators")[1:], *self.spellings("early_stopping_rounds")]
        is_plain = not any(map(self.params.get, others))
        # dart rescales its earlier trees.
        return "n_estimators" if is_plain and self.params["boosting_type"] == "gbdt" else None

    def sweep(self, X: Any, values: list[int], *_: Any) -> SweepOutputs:
        trees = self.estimator.trees_after_each_round_
        return ((n, output_of(self.estimator, X, num_iteration=trees[n - 1])) for n in values)

    def importances_at(self, value: int) -> np.ndarray:
        fitted = self.estimator
        trees = fitted.trees_after_each_round_[value - 1]
        return fitted.booster_.feature_importance(fitted.importance_type, iteration=trees)

    def _stop_only_by_callback(self) -> None:
        if self.value("early_stopping_rounds") is not None:
            self.assign("early_stopping_rounds", 0)


def _is_unknown(name: str, value: Any) -> bool:
    """LightGBM publishes no list of its parameters, but it says when it meets a stranger."""
    import lightgbm

    said = io.StringIO()
    data = lightgbm.Dataset(np.zeros((2, 1)), params={name: value, "verbose": 0, "num_threads": 1})
    with (
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(Exception),  # it knows the name, and the fit will say what is wrong
    ):
        data.construct()
    return bool(re.search(rf"Unknown parameter: {re.escape(name)}$", said.getvalue(), re.M))
