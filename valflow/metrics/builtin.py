"""The built-in metrics of each task, in the order that they are reported."""

import math
from dataclasses import replace

from valflow.data.dataset import Dataset
from valflow.metrics import labels, probabilities, regression
from valflow.metrics.calibration import CalibrationLine
from valflow.metrics.metric import Formula, MeanLoss, Metric
from valflow.support.digests import digest

SHARE = (0.0, 1.0)
NOT_NEGATIVE = (0.0, math.inf)
OVER_THE_NORM = ("rmse", "mse")


def _loss(name: str, formula: Formula) -> Metric:
    return Metric(name, "min", formula, NOT_NEGATIVE)


def _share(name: str, formula: Formula) -> Metric:
    return Metric(name, "max", formula, SHARE)


REGRESSION = [
    _loss("rmse", MeanLoss(regression.squared_error, root=True)),
    Metric("r2", "max", regression.R2(), (-math.inf, 1.0)),
    _loss("mae", MeanLoss(regression.absolute_error)),
    _loss("mse", MeanLoss(regression.squared_error)),
    _loss("mape", MeanLoss(regression.percentage_error)),
    _loss("median_absolute_error", regression.MedianAbsoluteError()),
    _loss("fractional_error", MeanLoss(regression.fractional_error)),
    _loss("rmsle", MeanLoss(regression.squared_log_error, root=True)),
]


def _classification(two_classes: bool) -> list[Metric]:
    rate = labels.ProportionOfPositive if two_classes else labels.Macro
    brier = MeanLoss(probabilities.brier, needs_proba=True)
    return [
        _share("accuracy", labels.Accuracy()),
        _share("balanced_accuracy", labels.BalancedAccuracy()),
        _share("precision", rate(labels.precision)),
        _share("recall", rate(labels.recall)),
        _share("specificity", rate(labels.specificity)),
        _share("f1", (labels.OfPositive if two_classes else labels.Macro)(labels.f1)),
        Metric("mcc", "max", labels.Matthews(), (-1.0, 1.0)),
        _share("roc_auc", probabilities.RocAuc()),
        _share("average_precision", probabilities.AveragePrecision()),
        _loss("log_loss", MeanLoss(probabilities.log_loss, needs_proba=True)),
        Metric("brier", "min", brier, (0.0, 1.0 if two_classes else 2.0)),
    ]


MANY_CLASSES = _classification(two_classes=False)
TWO_CLASSES = _classification(two_classes=True) + [
    Metric(name, "max" if name in ("tp", "tn") else "min", labels.Count(name), NOT_NEGATIVE)
    for name in ("tp", "fp", "fn", "tn")
]

CALIBRATION = [
    Metric("calibration_slope", "neither", CalibrationLine(is_slope=True)),
    Metric("calibration_intercept", "neither", CalibrationLine(is_slope=False)),
]

# Medicine's and scikit-learn's names for formulas that stand here.
SYNONYMS = {
    "sensitivity": "recall",
    "ppv": "precision",
    "root_mean_squared_error": "rmse",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "root_mean_squared_log_error": "rmsle",
    "matthews_corrcoef": "mcc",
    "brier_score": "brier",
}
# scikit-learn answers a zero target with a number near 1e15.
RELATIVE_ERROR = _loss("mean_absolute_percentage_error", MeanLoss(regression.relative_error))
WAPE = _loss("wape", regression.WeightedPercentageError())
MASE = _loss("mase", MeanLoss(regression.scaled_error))


def defaults(dataset: Dataset) -> list[Metric]:
    if dataset.task == "regression":
        return REGRESSION
    return MANY_CLASSES if dataset.positive is None else TWO_CLASSES


def built_in(dataset: Dataset) -> dict[str, list[Metric]]:
    """Each name with the metrics that it brings: its own, then one for each output of a vector."""
    named = {each.name: each for each in defaults(dataset)}
    named |= {new: replace(named[old], name=new) for new, old in SYNONYMS.items() if old in named}
    if dataset.task == "regression":
        named |= {each.name: each for each in (RELATIVE_ERROR, WAPE)}
        if dataset.scales is not None:
            named[MASE.name] = replace(MASE, definition=digest(dataset.scales.data))
    elif dataset.positive is None:
        named["npv"] = _share("npv", labels.Macro(labels.npv))
    else:
        named["npv"] = _share("npv", labels.ProportionOfPositive(labels.npv))
        named |= {each.name: each for each in CALIBRATION}
    if dataset.y.ndim == 1:
        return {name: [metric] for name, metric in named.items()}

    families = {}
    for name, metric in named.items():
        outputs = [
            replace(metric, name=f"{name}_{column}", output=position)
            for position, column in enumerate(dataset.target)
        ]
        mean = replace(metric, formula=regression.MeanOverOutputs(metric.formula))
        families[name] = [metric] if name in OVER_THE_NORM else [mean, *outputs]
        families |= {each.name: [each] for each in outputs}
    return families
