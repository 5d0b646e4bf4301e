"""A linear model's equation in its columns' own units, found by asking it and then checked."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from valflow.fitting.fit import Fit
from valflow.results.explanations import Equation, Term
from valflow.results.folds import Split
from valflow.runtime.predictions import TARGET_TRANSFORMS

MOST_TERMS = 300
ROWS_CHECKED = 500
GAPS_CHECKED = 5
MISSING = "(missing)"


def equation_of(fit: Fit, split: Split) -> Equation | None:
    """None unless it gives the model's predictions for the training rows."""
    try:
        if not hasattr(fit.predictor.estimator, "coef_") or fit.data.source.shape[1] > MOST_TERMS:
            return None
        with warnings.catch_warnings(action="ignore"):
            return _found(fit, _telling_rows(fit.data.source, split.train))
    except Exception:  # a step may refuse a made-up row in any way, and the model is none the worse
        return None


def _telling_rows(source: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
    """A sample, with each column's extremes and some of its gaps."""
    places = [np.arange(0, len(train), len(train) // ROWS_CHECKED + 1)]
    for _, column in source.select_dtypes(float).items():
        values = column.to_numpy()[train]
        gaps = np.isnan(values)
        places.append(np.flatnonzero(gaps)[:GAPS_CHECKED])
        places.append(
            np.array([np.where(gaps, np.inf, each).argmin() for each in (values, -values)])
        )
    return source.take(train[np.unique(np.concatenate(places))])


def _found(fit: Fit, rows: pd.DataFrame) -> Equation | None:
    types, predictor = fit.dataset.types, fit.predictor
    if len(np.atleast_2d(predictor.estimator.coef_)) > 1 or predictor.is_calibrated:
        return None
    numbers = [name for name in rows if types[name] == "numeric"]
    levels = {name: _levels(fit, name) for name in rows if types[name] == "categorical"}
    count = len(numbers) + sum(map(len, levels.values()))
    if len(numbers) + len(levels) < rows.shape[1] or count > MOST_TERMS:
        return None

    usual = rows[numbers].median().fillna(0.0)
    steps = rows[numbers].std().where(lambda each: each > 0, 1.0)
    gappy = [name for name in numbers if fit.data.source[name].hasnans]
    base = dict(usual) | {name: own[0] for name, own in levels.items()}
    changes = [
        *((name, usual[name] + steps[name]) for name in numbers),
        *((name, level) for name, own in levels.items() for level in own[1:]),
        *((name, np.nan) for name in gappy),
    ]
    made_up = pd.DataFrame([base, *(base | {name: value} for name, value in changes)])
    sums = _sums(fit, made_up.astype(rows.dtypes))
    moves = iter(sums[1:] - sums[0])
    terms = {name: Term(column=name, coefficient=next(moves) / steps[name]) for name in numbers}
    of_levels = [
        Term(column=name, level=str(level), coefficient=next(moves) if place else 0.0)
        for name, own in levels.items()
        for place, level in enumerate(MISSING if pd.isna(each) else each for each in own)
    ]
    for name, move in zip(gappy, moves, strict=True):
        slope = terms[name].coefficient
        terms[name].gap = usual[name] + (move / slope if slope else 0.0)
    intercept = sums[0] - sum(term.coefficient * usual[name] for name, term in terms.items())

    listed = sorted(
        [*terms.values(), *of_levels], key=lambda each: rows.columns.get_loc(each.column)
    )
    parts = np.array([_part(term, rows[term.column]) for term in listed])
    total = intercept + parts.sum(axis=0)
    if (outcome := _outcome(fit, rows, total)) is None:
        return None
    # Large terms that cancel need more digits for the same answer.
    cancelled = np.log10(max(np.abs(parts).max() / (np.abs(total).max() or 1), 1))
    return Equation(outcome=outcome, intercept=intercept, terms=listed, digits=8 + int(cancelled))


def _levels(fit: Fit, name: str) -> list[object]:
    """Those of the training rows, the commonest first."""
    column = fit.data.source[name]
    counts = (column if fit.data.rows is None else column.take(fit.data.rows)).value_counts(
        dropna=False
    )
    return list(counts.index[counts > 0])


def _sums(fit: Fit, rows: pd.DataFrame) -> np.ndarray:
    """The linear part. With two classes, higher is more likely positive."""
    estimator, sign = fit.predictor.estimator, fit.sign_of_positive
    sums = np.asarray(fit.predictor.transform(rows) @ np.ravel(estimator.coef_), dtype=float)
    return sign * (sums + np.ravel(estimator.intercept_)[0])


def _part(term: Term, column: pd.Series) -> np.ndarray:
    if term.level is None:
        return term.coefficient * column.fillna(term.gap or 0.0).to_numpy()
    return term.coefficient * (column.astype(object).fillna(MISSING) == term.level).to_numpy()


def _outcome(fit: Fit, rows: pd.DataFrame, total: np.ndarray) -> str | None:
    dataset, predictions = fit.dataset, fit.predictor.predict(rows)
    target = dataset.target[0]
    if dataset.classes is None:
        readings = {target: total} | {
            f"{name}({target})": back(total) for name, (_, back) in TARGET_TRANSFORMS.items()
        }
        given = predictions.values
    else:
        assert predictions.scores is not None
        event = f"{target} = {dataset.classes[dataset.positive]}"
        readings = {f"log-odds({event})": expit(total), f"score({event})": total}
        given = predictions.scores[:, dataset.positive]
    close = partial(np.allclose, given, rtol=1e-7, atol=1e-7 * np.abs(given).mean())
    return next((name for name, reading in readings.items() if close(reading)), None)
