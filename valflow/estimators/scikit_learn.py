"""scikit-learn's own gradient boosting."""

from typing import Any

from valflow.estimators.adapter import Booster, EvalSet


class HistogramBoosting(Booster):
    threads = None

    def watch(self, estimator: Any, eval_set: EvalSet) -> dict[str, Any]:
        estimator.set_params(early_stopping=True, n_iter_no_change=eval_set.patience)
        return {"X_val": eval_set.X, "y_val": eval_set.y, "sample_weight_val": eval_set.weights}

    def rounds(self, estimator: Any) -> int:
        return int(estimator.n_iter_)

    def fix_rounds(self, estimator: Any, stopped: Any) -> None:
        estimator.set_params(max_iter=self.rounds(stopped), early_stopping=False)


def stops_by_itself(estimator: Any) -> bool:
    """Whether it has been told to keep some of its training rows back for early stopping."""
    if not type(estimator).__module__.startswith("sklearn.ensemble."):
        return False
    if type(estimator).__name__.startswith("HistGradientBoosting"):
        return estimator.early_stopping is True and estimator.validation_fraction is not None
    return getattr(estimator, "n_iter_no_change", None) is not None


def fix_own_rounds(estimator: Any, stopped: Any) -> None:
    """`Booster.fix_rounds` for an estimator that stops by itself."""
    if hasattr(estimator, "max_iter"):
        HistogramBoosting().fix_rounds(estimator, stopped)
    else:
        estimator.set_params(n_estimators=int(stopped.n_estimators_), n_iter_no_change=None)
