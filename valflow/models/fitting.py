"""Fits one recipe on training rows. Nothing here sees any other row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from valflow.data.dataset import Dataset
from valflow.errors import FitError
from valflow.metrics.threshold import tune_threshold
from valflow.models.blame import candidates_code
from valflow.models.boosters import Watched, booster_of
from valflow.models.boosters.scikit_learn import fix_own_rounds, stops_by_itself
from valflow.models.by_column import address_by_position, addresses_by_name
from valflow.models.column_names import column_names
from valflow.models.forests import is_forest
from valflow.models.frozen import Frozen
from valflow.models.inner import FOLDS, Fitter, take
from valflow.models.input_files import require_unchanged
from valflow.models.labels import codes_among, encode_class_weights
from valflow.models.recipe import Recipe
from valflow.models.stages import Stage, Stages, alters_input, own_copy
from valflow.runtime.pipeline import Answers, FittedPipeline, GivenMargins
from valflow.splits.inner import inner_folds, inner_holdout

# Their `predict` is the likeliest class of `predict_proba`, so one pass gives both.
_PREDICT_THE_LIKELIEST = """
    RandomForestClassifier ExtraTreesClassifier DecisionTreeClassifier BaggingClassifier
    HistGradientBoostingClassifier GradientBoostingClassifier KNeighborsClassifier
    LogisticRegression MLPClassifier CalibratedClassifierCV LGBMClassifier XGBClassifier
    CatBoostClassifier GaussianNB LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis
""".split()


@dataclass
class Fit:
    pipeline: FittedPipeline
    stage: Stage  # the data as the estimator saw them
    alters_input: bool = False
    rounds: int | None = None

    def transformed(self, rows: np.ndarray) -> Any:
        return own_copy(self.stage.apply(rows), self.alters_input)

    def answer(self, rows: np.ndarray) -> Answers:
        X = self.transformed(rows)
        with candidates_code():
            return self.pipeline.answer_transformed(X)


def fit_recipe(
    recipe: Recipe, stages: Stages, rows: np.ndarray, threads: int = 1, uses_every_row: bool = False
) -> Fit:
    """Calibration and a tuned threshold are learned from out-of-fold scores of these rows.

    With `uses_every_row`, a fit that stops early is made again on all rows, at the rounds it kept.
    """
    dataset = stages.dataset
    fit = _fit_estimator(recipe, stages, rows, threads)
    stopped = fit.pipeline.estimator
    if uses_every_row and (recipe.early_stopping or stops_by_itself(stopped)):
        whole = replace(recipe, early_stopping=None)
        fit = replace(_fit_estimator(whole, stages, rows, threads, stopped), rounds=fit.rounds)
    require_unchanged(recipe.files)
    pipeline = fit.pipeline
    if recipe.calibrate or isinstance(recipe.threshold, Frozen):
        scored, scores = _out_of_fold_scores(recipe, stages, rows)
    if recipe.calibrate:
        weights = take(dataset.weights, scored)
        pipeline.calibrator = _calibrator(recipe.calibrate, scores, dataset.y[scored], weights)
        scores = pipeline.calibrator.predict_proba(scores)
    if isinstance(recipe.threshold, Frozen):
        metric, bounds = recipe.threshold.thaw()
        positive_scores = scores[:, dataset.positive]
        pipeline.threshold = float(tune_threshold(dataset, scored, positive_scores, metric, bounds))
    else:
        pipeline.threshold = recipe.threshold
    return fit


def _fit_estimator(
    recipe: Recipe, stages: Stages, rows: np.ndarray, threads: int = 1, stopped: Any = None
) -> Fit:
    """`stopped` is an estimator whose rounds this one takes over."""
    dataset = stages.dataset
    if recipe.early_stopping:
        patience, share = recipe.early_stopping
        kept, out = inner_holdout(dataset, rows, share, recipe.seed)
        rows, watched_rows = rows[kept], rows[out]
    stage = stages.fitted(recipe, rows)
    with candidates_code():
        estimator = recipe.estimator.thaw()
    booster = booster_of(estimator)
    if stopped is not None:
        (booster.fix_rounds if booster else fix_own_rounds)(estimator, stopped)
    if addresses_by_name(estimator):
        address_by_position(estimator, column_names(stage), recipe.features)
    alters = alters_input(estimator)
    labels, label_codes = stage.y, None
    if recipe.takes_label_codes and dataset.classes is not None:
        label_codes, labels = _encoded(stage, dataset, recipe.reverses_labels)
        encode_class_weights(estimator, dataset.classes, label_codes)

    watched = None
    if recipe.early_stopping:
        if dataset.classes is not None:  # a booster cannot watch a class that it never saw
            watched_rows = watched_rows[np.isin(dataset.y[watched_rows], dataset.y[rows])]
        y = stages.target(recipe, watched_rows)
        y = y if label_codes is None else codes_among(label_codes, dataset.y[watched_rows])
        weights = _watched_weights(dataset, stage, rows, watched_rows)
        watched = Watched(stage.apply(watched_rows), y, weights, patience)

    # A forest's trees are the same on any number of threads; its summed predictions are not.
    is_threaded = threads > 1 and is_forest(estimator)
    np.random.seed(recipe.seed)  # for code that draws from the global generator
    if is_threaded:
        estimator.set_params(n_jobs=threads)
    X, labels, weights = own_copy((stage.X, labels, stage.weights), alters)
    estimator = Fitter(dataset, recipe.seed).fit(estimator, X, labels, weights, stage.rows, watched)
    if is_threaded:
        estimator.set_params(n_jobs=None)

    pipeline = FittedPipeline(
        features=list(recipe.features),
        transformers=stage.transformers,
        estimator=estimator,
        classes=dataset.classes,
        label_codes=label_codes,
        predicts_likeliest=_predicts_likeliest(estimator, alters),
        target_transform=recipe.target_transform,
        positive=dataset.positive,
    )
    return Fit(pipeline, stage, alters, booster.rounds(estimator) if booster and watched else None)


def _watched_weights(
    dataset: Dataset, stage: Stage, rows: np.ndarray, watched_rows: np.ndarray
) -> np.ndarray | None:
    """After a sampler, the watched classes must weigh what the fitted ones do."""
    weights = take(dataset.weights, watched_rows)
    if dataset.classes is None or stage.rows is rows:
        return weights
    count = len(dataset.classes)
    before = np.bincount(dataset.y[rows], minlength=count)
    after = np.bincount(_class_codes(stage, dataset), minlength=count)
    if np.array_equal(before, after):
        return weights
    factors = (after / before.clip(min=1))[dataset.y[watched_rows]]
    return factors if weights is None else factors * weights


def _class_codes(stage: Stage, dataset: Dataset) -> np.ndarray:
    assert dataset.classes is not None
    is_known = stage.rows is not None
    return dataset.y[stage.rows] if is_known else np.searchsorted(dataset.classes, stage.y)


def _encoded(stage: Stage, dataset: Dataset, reverse: bool) -> tuple[np.ndarray, np.ndarray]:
    """The classes that the training rows have, and each row's position among those."""
    codes = _class_codes(stage, dataset)
    present = np.flatnonzero(np.bincount(codes))[:: -1 if reverse else 1]
    return present, codes_among(present, codes)


def _out_of_fold_scores(
    recipe: Recipe, stages: Stages, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    plain = replace(recipe, calibrate=None, threshold=None)
    scored: list[np.ndarray] = []
    scores: list[Any] = []
    for kept, out in inner_folds(stages.dataset, rows, FOLDS, recipe.seed):
        if len(np.unique(stages.dataset.y[rows[kept]])) < 2:
            continue  # as the earliest rows of a time series may be
        fit = _fit_estimator(plain, stages, rows[kept])
        if recipe.calibrate:
            X = fit.transformed(rows[out])
            with candidates_code():
                scores.append(fit.pipeline.margins(X))
        else:
            answers = fit.answer(rows[out])
            scores.append(answers.decision if answers.proba is None else answers.proba)
        if scores[-1] is None or not np.isfinite(scores[-1]).all():
            raise FitError("It gave no finite scores to calibrate or to put a threshold on.")
        scored.append(rows[out])
    if not scored or len(np.unique(stages.dataset.y[np.concatenate(scored)])) < 2:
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


def _predicts_likeliest(estimator: Any, is_users_own: bool) -> bool:
    return not is_users_own and type(estimator).__name__ in _PREDICT_THE_LIKELIEST
