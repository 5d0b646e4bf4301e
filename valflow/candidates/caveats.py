"""Findings about estimators that cannot honour the dataset's roles."""

from collections.abc import Iterator
from typing import Any

from valflow.data.dataset import Dataset
from valflow.estimators import adapter_for
from valflow.fitting.fitter import splits_beyond_reach
from valflow.fitting.weights import takes_weights
from valflow.results.folds import SplitPlan
from valflow.results.study import Finding


def caveats(
    name: str, steps: list[Any], estimator: Any, dataset: Dataset, plan: SplitPlan
) -> tuple[Finding, ...]:
    return (
        *_inner_split_leaks(name, [*steps, estimator], dataset, plan),
        *_ignored_weights(name, estimator, dataset),
    )


def _inner_split_leaks(
    name: str, parts: list[Any], dataset: Dataset, plan: SplitPlan
) -> Iterator[Finding]:
    broken = [f"`{role}`" for role in ("group", "time") if role in dataset.roles]
    if dataset.groups is not None and "group" not in dataset.roles:
        broken.append("the copies of a row")
    if plan.validation_strategy == "bootstrap":
        broken.append("the bootstrap's repeated rows")
    has_new_rows = False
    for part in parts:
        causes = [*broken, "a sampler's new rows"] if has_new_rows else broken
        rows = len(plan.validation[0].pool)
        for culprit in splits_beyond_reach(part, rows, has_new_rows) if causes else ():
            yield Finding(
                code="inner-split-leak",
                message=f"In the model {name}, {culprit} splits its training rows by itself, "
                f"without regard to {' or '.join(causes)}. The scores stay honest, but what it "
                "tunes on that split may be too flexible.",
            )
        has_new_rows |= adapter_for(part).makes_new_rows()


def _ignored_weights(name: str, estimator: Any, dataset: Dataset) -> Iterator[Finding]:
    if dataset.weights is not None and not takes_weights(estimator):
        yield Finding(
            code="weights-ignored",
            message=f"{type(estimator).__name__} takes no sample weights, so the model {name} "
            "is fitted without them. It is still scored with them.",
        )
