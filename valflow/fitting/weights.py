"""Hands sample weights to an estimator, and through it to every predictor that it holds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.utils.validation import has_fit_parameter

from valflow.estimators import adapter_for
from valflow.estimators.introspection import direct_parts, parameters, parts_of


def takes_weights(estimator: Any) -> bool:
    """Whether the weights can reach every predictor in it."""
    if _takes_them_directly(estimator):
        return True
    holders = [part for part in parts_of(estimator) if _predictors(part)]
    leaves = [part for each in holders for part in _predictors(each) if not _predictors(part)]
    return (
        bool(leaves)
        and all(_names_weights(part) and hasattr(part, "set_fit_request") for part in leaves)
        and all(_routes(part) for part in holders)
    )


def holds_predictors(step: Any) -> bool:
    return bool(_predictors(step))


@contextmanager
def weighing(estimator: Any, weights: np.ndarray | None) -> Iterator[dict[str, Any]]:
    """The arguments for a call to `fit`, which must be made inside."""
    if weights is None or not takes_weights(estimator):
        yield {}
    elif _takes_them_directly(estimator):
        yield {"sample_weight": weights}
    else:
        with config_context(enable_metadata_routing=True):
            for part in parts_of(estimator):
                _request(part)
            yield {"sample_weight": weights}


def _takes_them_directly(estimator: Any) -> bool:
    adapter, inside = adapter_for(estimator), _predictors(estimator)
    if not inside or not _can_route(estimator):
        return _names_weights(estimator)
    if adapter.has("draws_by_weight"):
        return True
    return adapter.has("passes_weights_on") and all(
        _names_weights(part) and _takes_them_directly(part) for part in inside
    )


def _predictors(estimator: Any) -> list[Any]:
    """Those that it holds, and the containers that lead to others."""
    return [
        part
        for part in direct_parts(estimator)
        if any(
            hasattr(type(each), "predict") and not hasattr(each, "steps") for each in parts_of(part)
        )
    ]


def _can_route(estimator: Any) -> bool:
    adapter = adapter_for(estimator)
    return adapter.is_library_class and adapter.routes_metadata()


def _names_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


def _routes(holder: Any) -> bool:
    """A sampler would change the rows and not their weights."""
    if not _can_route(holder) or any(hasattr(p, "fit_resample") for p in direct_parts(holder)):
        return False
    try:
        with config_context(enable_metadata_routing=True):
            holder.get_metadata_routing()
    except NotImplementedError:
        return False
    return True


def _request(part: Any) -> None:
    """As outside an ensemble, predictors are weighted and preprocessing is not."""
    predicts, own = hasattr(type(part), "predict"), parameters(part, deep=False)
    if _names_weights(part) and hasattr(part, "set_fit_request"):
        part.set_fit_request(sample_weight=predicts)
    if predicts and hasattr(part, "set_score_request"):
        with suppress(TypeError):  # its `score` takes no weights
            part.set_score_request(sample_weight=True)
    scoring = own.get("scoring")
    if adapter_for(part).has("makes_own_scorer") and scoring in (None, "warn"):
        scoring = "accuracy" if is_classifier(part) else "r2"
    if isinstance(scoring, str) and "cv" in own:
        part.set_params(scoring=get_scorer(scoring).set_score_request(sample_weight=True))
