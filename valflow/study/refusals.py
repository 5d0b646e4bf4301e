"""What `explain` and `prediction_interval` cannot do for a dataset, found before any fit."""

from valflow import limits
from valflow.data.dataset import Dataset
from valflow.errors import InputError
from valflow.results.folds import SplitPlan
from valflow.search.search_space import SearchSpace
from valflow.stats.conformal import exchangeable_count, fewest_for


def refuse_too_many_shuffles(space: SearchSpace) -> None:
    if (count := max(len(each.spec.features) for each in space.known)) > limits.SHUFFLED_COLUMNS:
        raise InputError(
            f"`importance` shuffles each of {count:,} columns in turn, and the limit is "
            f"{limits.SHUFFLED_COLUMNS:,}. Leave it out, or use fewer features.",
            "explain",
        )


def refuse_unsound_interval(level: float, dataset: Dataset, splits: SplitPlan) -> None:
    if dataset.classes is not None or dataset.y.ndim > 1:
        kind = "classes" if dataset.classes is not None else "several columns"
        message = (
            f"`prediction_interval` is for one numeric target, but {dataset.name!r} has {kind}."
        )
        raise InputError(message, "prediction_interval")
    count = min(exchangeable_count(dataset, each) for each in (splits.validation, *splits.inner))
    if count < fewest_for(level):
        units = "groups" if "group" in dataset.roles else "rows"
        raise InputError(
            f"Bounds that cover {100 * level:g}% need the errors of {fewest_for(level):,} or more "
            f"held-out {units}, and validation has {count:,}. Ask for less, or validate on more.",
            "prediction_interval",
        )
