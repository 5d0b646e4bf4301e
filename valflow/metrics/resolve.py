"""Names and settings in a config -> metrics."""

import json
from collections.abc import Mapping

from valflow.config.imports import import_object
from valflow.config.scoring import MetricSettings, SelectSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError, Key, nearest
from valflow.metrics.builtin import REGRESSION, TWO_CLASSES, built_in, defaults
from valflow.metrics.custom import Imported, takes_weights
from valflow.metrics.labels import Cost
from valflow.metrics.metric import Metric
from valflow.metrics.tallies import UndefinedError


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
    pooled: bool,
    probabilities: bool = True,
) -> Metric:
    """The metric that chooses. `probabilities` says whether every model gives them."""
    if select.metric is not None:
        key: Key = ("select", "metric")
        metric = metric_named(select.metric, metrics, dataset, *key)
    elif listed:
        key = ("metrics", 0)
        metric = next((each for each in metrics if not (pooled and each.formula.ranks)), metrics[0])
    else:
        return metric_named(_default_name(dataset, pooled, probabilities), metrics, dataset)
    if pooled and metric.formula.ranks:
        raise InputError(
            f"{metric.name} cannot choose under leave-one-out: it ranks rows against each other, "
            "and each row is scored by another fit. Select by `brier` or `accuracy`, or use "
            "`strategy: kfold`.",
            *key,
        )
    return metric


def _default_name(dataset: Dataset, pooled: bool, probabilities: bool) -> str:
    if dataset.task == "regression":
        return "rmse"
    if pooled:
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
    formula = Imported(
        function, needs_proba, classifies and not needs_proba, takes_weights(function)
    )
    owner = function if hasattr(function, "__qualname__") else type(function)
    definition = f"{owner.__module__}.{owner.__qualname__}, {settings.response}"
    assert settings.direction is not None
    return Metric(
        settings.name, settings.direction, formula, definition=definition, function=function
    )


def _family(name: str, dataset: Dataset, declared: list[str], *key: str | int) -> list[Metric]:
    families = built_in(dataset)
    if name in families:
        return families[name]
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
    others = {each.name for each in REGRESSION + TWO_CLASSES} | set(every_scorer)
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
