"""Names and settings in a config -> metrics."""

import json
from collections.abc import Mapping

import numpy as np

from valflow.config.imports import import_object
from valflow.config.scoring import MetricSettings, SelectSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key, nearest
from valflow.metrics.builtin import (
    CALIBRATION,
    MASE,
    REGRESSION,
    SYNONYMS,
    TWO_CLASSES,
    built_in,
    defaults,
)
from valflow.metrics.custom import Imported, signature_of
from valflow.metrics.labels import Cost
from valflow.metrics.metric import Metric
from valflow.metrics.tallies import UndefinedError
from valflow.results.folds import SplitPlan
from valflow.support.phrases import quoted


def resolve_metrics(
    listed: list[MetricSettings] | None, dataset: Dataset, also: Mapping[str, Key] = {}
) -> list[Metric]:
    """The listed metrics, or all built-ins; then those in `also` that are not among them."""
    metrics: dict[str, Metric] = {}
    if not listed:
        families = built_in(dataset)
        metrics = {each.name: each for own in defaults(dataset) for each in families[own.name]}
    declared = set()
    for position, settings in enumerate(listed or []):
        family = _from_settings(settings, dataset, "metrics", position)
        if (name := family[0].name) in declared:
            raise InputError(f"The metric {name!r} is listed twice.", "metrics", position)
        declared.add(name)
        metrics[name] = family[0]
        for each in family[1:]:
            metrics.setdefault(each.name, each)
    for name, key in also.items():
        metric = metric_named(name, list(metrics.values()), dataset, *key)
        metrics.setdefault(metric.name, metric)
    return list(metrics.values())


def metric_named(name: str, metrics: list[Metric], dataset: Dataset, *key: str | int) -> Metric:
    """One of `metrics`, else a built-in metric or a scorer."""
    known = {each.name: each for each in metrics}
    if name in known:
        return known[name]
    metric = _family(name, dataset, list(known), *key)[0]
    if metric.name != name and {"require", "subject_to"} & set(key):
        # A bound written for the negated score would be met by any model, or by none.
        raise InputError(
            f"Scores are never negated, so a bound on {name!r} is ambiguous. "
            f"Put the bound on {metric.name!r}, where lower is better.",
            *key,
        )
    return known.get(metric.name, metric)


def selection_metric(
    select: SelectSettings,
    listed: list[MetricSettings] | None,
    metrics: list[Metric],
    dataset: Dataset,
    plan: SplitPlan,
    probabilities: bool = True,
) -> Metric:
    """The metric that chooses. `probabilities` says whether every model gives them."""
    unmixed = 1.0 if plan.pooled else _share_of_one_class(dataset, plan)
    if select.metric is not None:
        key: Key = ("select", "metric")
        metric = metric_named(select.metric, metrics, dataset, *key)
    elif listed:
        key = ("metrics", 0)
        usable = (m for m in metrics if m.sign and not (unmixed == 1 and m.formula.ranks))
        metric = next(usable, metrics[0])
    else:
        return metric_named(default_name(dataset, unmixed > 0.5, probabilities), metrics, dataset)
    if not metric.sign:
        raise InputError(
            f"{metric.name} cannot choose, as it is best neither when high nor when low. "
            "Add `select: {metric: brier}`, which rewards good calibration too.",
            *key,
        )
    if unmixed == 1 and metric.formula.ranks:
        why = (
            "under leave-one-out: it ranks rows against each other, and each row is scored by "
            "another fit"
            if plan.pooled
            else "on these folds: it ranks one class against another, and each fold holds one class"
        )
        raise InputError(
            f"{metric.name} cannot choose {why}. Select by `brier` or `accuracy`, or use "
            "`strategy: kfold`.",
            *key,
        )
    return metric


def _share_of_one_class(dataset: Dataset, plan: SplitPlan) -> float:
    """The share of the validation folds whose scored rows are all of one class."""
    if dataset.classes is None:
        return 0.0
    return float(np.mean([np.ptp(dataset.y[each.scored]) == 0 for each in plan.validation]))


def default_name(dataset: Dataset, folds_hold_one_class: bool, probabilities: bool) -> str:
    if dataset.task == "regression":
        return "rmse"
    if folds_hold_one_class:
        return "brier" if probabilities else "accuracy"
    return "f1" if dataset.positive is None else "roc_auc"


def _from_settings(settings: MetricSettings, dataset: Dataset, *key: str | int) -> list[Metric]:
    if settings.costs is None and settings.function is None:
        return _family(settings.name, dataset, [], *key)
    if settings.name in {each.name for each in defaults(dataset)}:
        raise InputError(
            f"{settings.name!r} is a built-in metric. Give yours another name.", *key, "name"
        )
    make = _imported if settings.costs is None else _cost
    return [make(settings, dataset, *key)]


def _cost(settings: MetricSettings, dataset: Dataset, *key: str | int) -> Metric:
    if dataset.positive is None:
        raise InputError(f"`costs` needs two classes, but {_target(dataset)}.", *key, "costs")
    costs: dict[str, float] = {name: cost for name, cost in (settings.costs or {}).items() if cost}
    if not costs:
        raise InputError("Every cost is zero. Write, say, `costs: {fp: 1, fn: 5}`.", *key, "costs")
    try:
        definition = json.dumps(costs, sort_keys=True, allow_nan=False)
    except ValueError:
        raise InputError(f"Costs must be finite numbers, not {costs}.", *key, "costs") from None
    limits = (min(0.0, *costs.values()), max(0.0, *costs.values()))
    return Metric(settings.name, "min", Cost(costs), limits, definition=definition)


def _imported(settings: MetricSettings, dataset: Dataset, *key: str | int) -> Metric:
    function = import_object(settings.function, *key, "import")
    if not callable(function):
        raise InputError(f"{settings.function!r} is not a function.", *key, "import")
    needs_proba, classifies = settings.response == "proba", dataset.task == "classification"
    if needs_proba and not classifies:
        raise InputError(
            f"`response: proba` is for classification, but {_target(dataset)}.", *key, "response"
        )
    signature, params = signature_of(function), settings.params
    takes_weights = signature is not None and "sample_weight" in signature.parameters
    if "sample_weight" in params:
        message = "A metric gets its `sample_weight` from the dataset's `weight`. Set that."
        raise InputError(message, *key, "params")
    if signature is not None:
        weights = {"sample_weight": None} if takes_weights and dataset.weights is not None else {}
        try:
            signature.bind("y_true", "y_pred", **params, **weights)
        except TypeError as error:
            raise InputError(
                f"The metric cannot be called as `function(y_true, y_pred, **params)`: {error}. "
                f"It takes {quoted(list(signature.parameters))}. Mend `params`.",
                *key,
                "params" if params else "import",
            ) from None
    owner = function if hasattr(function, "__qualname__") else type(function)
    is_auc = needs_proba and owner.__qualname__ == "roc_auc_score"
    formula = Imported(
        *(function, needs_proba, classifies and not needs_proba, takes_weights),
        ranks=is_auc or (needs_proba and owner.__qualname__ == "average_precision_score"),
        pools=not is_auc,
        params=params,
    )
    definition = f"{owner.__module__}.{owner.__qualname__}, {settings.response}"
    if params:
        definition += f", {sorted(params.items())}"
    assert settings.direction is not None
    return Metric(
        settings.name, settings.direction, formula, definition=definition, function=function
    )


def _family(name: str, dataset: Dataset, declared: list[str], *key: str | int) -> list[Metric]:
    families = built_in(dataset)
    if name in families:
        return families[name]
    if name == MASE.name and dataset.task == "regression":
        raise InputError(
            "`mase` is scaled by the steps of the training rows, so it needs a study with `time` "
            "and one target.",
            *key,
        )
    from valflow.metrics.scorers import scorer_metric, scorer_names

    scorers = scorer_names(dataset.task)
    plain = name.removeprefix("neg_") if name in scorers.values() else name
    if plain in families:
        return families[plain]
    if plain in scorers:
        try:
            return [scorer_metric(plain, dataset)]
        except UndefinedError as error:
            raise InputError(
                f"The scorer {name!r} cannot be used, as {_target(dataset)}: {error}", *key
            ) from None

    usable = [*declared, *families, *scorers]
    every_scorer = scorer_names("regression") | scorer_names("classification")
    others = {each.name for each in REGRESSION + TWO_CLASSES + CALIBRATION} | {
        *SYNONYMS,
        *("npv", "mase", "wape"),
        *every_scorer,
    }
    if name.removeprefix("neg_") in others - set(usable):
        own = ", ".join(each.name for each in defaults(dataset))
        raise InputError(
            f"The metric {name!r} does not apply, as {_target(dataset)}. Choose from: {own}.", *key
        )
    raise InputError(f"Unknown metric {name!r}. {nearest(name, usable)}", *key)


def _target(dataset: Dataset) -> str:
    if dataset.classes is not None:
        return f"{dataset.target[0]!r} is a classification target of {len(dataset.classes)} classes"
    if len(dataset.target) > 1:
        return f"the regression target has {len(dataset.target)} columns"
    return f"{dataset.target[0]!r} is a regression target"
