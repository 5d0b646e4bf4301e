"""Fits one pipeline spec on training rows. Nothing here sees any other row."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from valflow.data.dataset import Dataset
from valflow.errors import FitError
from valflow.estimators import adapter_for
from valflow.estimators.adapter import SHARED_BYTES, Adapter, EvalSet, take
from valflow.fitting.blame import candidates_code
from valflow.fitting.fitter import FOLDS, Fitter
from valflow.fitting.input_files import require_unchanged
from valflow.fitting.label_codes import codes_among, encode_class_weights
from valflow.fitting.positions import address_by_position, addresses_by_name
from valflow.fitting.threads import fit_on_threads
from valflow.fitting.transform_cache import (
    TransformCache,
    Transformed,
    alters_input,
    column_names,
    own_copy,
)
from valflow.metrics.threshold import tune_threshold
from valflow.results.candidate import PipelineSpec
from valflow.runtime.predictions import Calibration, Predictions, Threshold
from valflow.runtime.predictor import GivenMargins, Predictor
from valflow.splits.inner import inner_folds, inner_holdout
from valflow.support.pickled import Pickled


@dataclass
class Fit:
    """A predictor, with the training data that it saw."""

    predictor: Predictor
    data: Transformed  # the data as the estimator saw them
    dataset: Dataset
    alters_input: bool = False
    rounds: int | None = None
    threshold: float | None = None

    @property
    def sign_of_positive(self) -> float:
        """Coefficients are for the second class. Times this, they are for the positive one."""
        codes = self.predictor.label_codes
        return -1.0 if self.dataset.positive == (0 if codes is None else codes[0]) else 1.0

    def transformed(self, rows: np.ndarray) -> Any:
        return own_copy(self.data.apply(rows), self.alters_input)

    def predict(self, rows: np.ndarray) -> Predictions:
        X = self.transformed(rows)
        with candidates_code():
            return self.predictor.predict_transformed(X)


@dataclass(frozen=True)
class Terms:
    """How a fit is made. None of this is part of a candidate."""

    threads: int = 1
    uses_every_row: bool = False  # after early stopping, fit all rows at the rounds that it kept
    # Given only if the model is not kept, so that a stand-in from shared work may predict for it.
    scored_rows: int | None = None


def fit_pipeline(
    spec: PipelineSpec,
    transforms: TransformCache,
    rows: np.ndarray,
    terms: Terms = Terms(),
) -> Fit:
    """The whole pipeline. Its post-processors learn from out-of-fold scores of these rows."""
    dataset = transforms.dataset
    fit = _fit_estimator(spec, transforms, rows, terms)
    stopped = fit.predictor.estimator
    if terms.uses_every_row and (spec.early_stopping or adapter_for(stopped).stops_by_itself()):
        whole = replace(spec, early_stopping=None)
        fit = replace(_fit_estimator(whole, transforms, rows, terms, stopped), rounds=fit.rounds)
    require_unchanged(spec.files)
    threshold, post_processors = spec.threshold, fit.predictor.post_processors
    if spec.calibrate or isinstance(threshold, Pickled):
        scored, scores = _out_of_fold_scores(spec, transforms, rows, terms.threads)
    if spec.calibrate:
        weights = take(dataset.weights, scored)
        calibrator = _calibrator(spec.calibrate, scores, dataset.y[scored], weights)
        post_processors.append(Calibration(calibrator))
        scores = calibrator.predict_proba(scores)
    if isinstance(threshold, Pickled):
        metric, bounds = threshold.load()
        positive_scores = scores[:, dataset.positive]
        threshold = float(tune_threshold(dataset, scored, positive_scores, metric, bounds))
    if threshold is not None and dataset.positive is not None:
        post_processors.append(Threshold(threshold, dataset.positive))
    return replace(fit, threshold=threshold)


def _fit_estimator(
    spec: PipelineSpec,
    transforms: TransformCache,
    rows: np.ndarray,
    terms: Terms,
    stopped: Any = None,
) -> Fit:
    """The steps and the estimator. It takes over the rounds of the estimator `stopped`."""
    dataset = transforms.dataset
    if spec.early_stopping:
        patience, share = spec.early_stopping
        kept, out = inner_holdout(dataset, rows, share, spec.seed)
        rows, eval_rows = rows[kept], rows[out]
    data = transforms.fitted(spec, rows)
    with candidates_code():
        estimator = spec.estimator.load()
    adapter = adapter_for(estimator)
    if stopped is not None:
        adapter.fix_rounds(stopped)
    if addresses_by_name(estimator):
        address_by_position(estimator, column_names(data), spec.features)
    alters = alters_input(estimator)
    labels, label_codes = data.y, None
    if spec.takes_label_codes and dataset.classes is not None:
        label_codes, labels = _encoded(data, dataset, spec.reverses_labels)
        encode_class_weights(estimator, dataset.classes, label_codes)

    eval_set = None
    if spec.early_stopping:
        if dataset.classes is not None:  # a booster cannot watch a class that it never saw
            eval_rows = eval_rows[np.isin(dataset.y[eval_rows], dataset.y[rows])]
        y = transforms.target(spec, eval_rows)
        y = y if label_codes is None else codes_among(label_codes, dataset.y[eval_rows])
        weights = _eval_weights(dataset, data, rows, eval_rows)
        eval_set = EvalSet(data.apply(eval_rows), y, weights, patience)

    stand_in = kernel = None
    if terms.scored_rows is not None and not alters:
        if kernel := _shared_kernel(adapter, transforms, data, terms.scored_rows):
            data = transforms.extended(spec, rows, kernel)
            adapter.assign("kernel", "precomputed")
        with candidates_code():
            stand_in = adapter.solved(data.X, labels, data.weights, partial(transforms.share, data))
    if stand_in is None:
        np.random.seed(spec.seed)  # for code that draws from the global generator
        X, labels, weights = own_copy((data.X, labels, data.weights), alters)
        fitter = Fitter(dataset, spec.seed)
        fit = partial(fitter.fit, estimator, X, labels, weights, data.rows, eval_set)
        # A kernel matrix was checked for gaps when it was made.
        with (
            adapter.assigned(adapter.quicker(X)),
            config_context(assume_finite=bool(kernel) or None),
        ):
            estimator = fit_on_threads(adapter, terms.threads, len(labels), fit)
        stand_in = kernel and data.transformer.line_of(estimator)

    predictor = Predictor(
        features=list(spec.features),
        transformers=data.transformers,
        estimator=stand_in or estimator,
        classes=dataset.classes,
        label_codes=label_codes,
        predicts_likeliest=not alters and adapter.has("predicts_likeliest"),
        target_transform=spec.target_transform,
    )
    return Fit(predictor, data, dataset, alters, adapter.rounds() if eval_set else None)


def _shared_kernel(
    adapter: Adapter, transforms: TransformCache, data: Transformed, scored_rows: int
) -> Any:
    """The step that makes a kernel matrix, where a fit on that gives the estimator's own scores."""
    rows, kernel = len(data.y), adapter.kernel_step()
    # libsvm drops rows without weight, and then misreads a precomputed matrix.
    all_weigh = data.weights is None or data.weights.all()
    if not (kernel and all_weigh and 8 * rows * (rows + scored_rows) <= SHARED_BYTES):
        return None
    with candidates_code():
        suits = transforms.share(data, repr(kernel), partial(clone(kernel).suits, data.X))
    return kernel if suits else None


def _eval_weights(
    dataset: Dataset, data: Transformed, rows: np.ndarray, eval_rows: np.ndarray
) -> np.ndarray | None:
    """After a sampler, the watched classes must weigh what the fitted ones do."""
    weights = take(dataset.weights, eval_rows)
    if dataset.classes is None or data.rows is rows:
        return weights
    count = len(dataset.classes)
    before = np.bincount(dataset.y[rows], minlength=count)
    after = np.bincount(_class_codes(data, dataset), minlength=count)
    if np.array_equal(before, after):
        return weights
    factors = (after / before.clip(min=1))[dataset.y[eval_rows]]
    return factors if weights is None else factors * weights


def _class_codes(data: Transformed, dataset: Dataset) -> np.ndarray:
    assert dataset.classes is not None
    is_known = data.rows is not None
    return dataset.y[data.rows] if is_known else np.searchsorted(dataset.classes, data.y)


def _encoded(data: Transformed, dataset: Dataset, reverse: bool) -> tuple[np.ndarray, np.ndarray]:
    """The classes that the training rows have, and each row's position among those."""
    codes = _class_codes(data, dataset)
    present = np.flatnonzero(np.bincount(codes))[:: -1 if reverse else 1]
    return present, codes_among(present, codes)


def _out_of_fold_scores(
    spec: PipelineSpec, transforms: TransformCache, rows: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    plain = replace(spec, calibrate=None, threshold=None)
    scored: list[np.ndarray] = []
    scores: list[Any] = []
    for kept, out in inner_folds(transforms.dataset, rows, FOLDS, spec.seed):
        if len(np.unique(transforms.dataset.y[rows[kept]])) < 2:
            continue  # as the earliest rows of a time series may be
        fit = _fit_estimator(plain, transforms, rows[kept], Terms(threads, scored_rows=len(out)))
        if spec.calibrate:
            X = fit.transformed(rows[out])
            with candidates_code():
                scores.append(fit.predictor.margins(X).scores)
        else:
            scores.append(fit.predict(rows[out]).scores)
        if scores[-1] is None or not np.isfinite(scores[-1]).all():
            raise FitError("It gave no finite scores to calibrate or to put a threshold on.")
        scored.append(rows[out])
    if not scored or len(np.unique(transforms.dataset.y[np.concatenate(scored)])) < 2:
        raise FitError("too few training rows of each class to calibrate or tune a threshold")
    return np.concatenate(scored), np.concatenate(scores)


def _calibrator(method: str, scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Any:
    from sklearn.calibration import CalibratedClassifierCV

    everything = np.arange(len(y))
    calibrator = CalibratedClassifierCV(
        GivenMargins(), method=method, cv=[(everything, everything)]
    )
    with candidates_code():
        return calibrator.fit(scores, y, sample_weight=weights).set_params(cv=None)
