"""Fits one recipe on training rows. Nothing here sees any other row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from valflow.data.dataset import Dataset
from valflow.metrics.threshold import tune_threshold
from valflow.models.boosters import Watched, booster_of
from valflow.models.forests import is_forest
from valflow.models.frozen import Frozen
from valflow.models.inner import FOLDS, Fitter, take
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
        return self.pipeline.answer_transformed(self.transformed(rows))


def fit_recipe(recipe: Recipe, stages: Stages, rows: np.ndarray, threads: int = 1) -> Fit:
    """Calibration and a tuned threshold are learned from out-of-fold scores of these rows."""
    dataset = stages.dataset
    fit = _fit_estimator(recipe, stages, rows, threads)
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


def _fit_estimator(recipe: Recipe, stages: Stages, rows: np.ndarray, threads: int = 1) -> Fit:
    dataset = stages.dataset
    if recipe.early_stopping:
        patience, share = recipe.early_stopping
        kept, out = inner_holdout(dataset, rows, share, recipe.seed)
        rows, watched_rows = rows[kept], rows[out]
    stage = stages.fitted(recipe, rows)
    estimator = recipe.estimator.thaw()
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
        weights = take(dataset.weights, watched_rows)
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
    booster = booster_of(estimator) if watched else None
    return Fit(pipeline, stage, alters, booster.rounds(estimator) if booster else None)


def _encoded(stage: Stage, dataset: Dataset, reverse: bool) -> tuple[np.ndarray, np.ndarray]:
    """The classes that the training rows have, and each row's position among those."""
    assert dataset.classes is not None
    is_known = stage.rows is not None
    codes = dataset.y[stage.rows] if is_known else np.searchsorted(dataset.classes, stage.y)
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
            scores.append(fit.pipeline.margins(fit.transformed(rows[out])))
        else:
            answers = fit.answer(rows[out])
            scores.append(answers.decision if answers.proba is None else answers.proba)
        scored.append(rows[out])
    if not scored or len(np.unique(stages.dataset.y[np.concatenate(scored)])) < 2:
        raise ValueError("too few training rows of each class to calibrate or tune a threshold")
    return np.concatenate(scored), np.concatenate(scores)


def _calibrator(method: str, scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Any:
    from sklearn.calibration import CalibratedClassifierCV

    everything = np.arange(len(y))
    calibrator = CalibratedClassifierCV(
        GivenMargins(), method=method, cv=[(everything, everything)]
    )
    return calibrator.fit(scores, y, sample_weight=weights).set_params(cv=None)


def _predicts_likeliest(estimator: Any, is_users_own: bool) -> bool:
    return not is_users_own and type(estimator).__name__ in _PREDICT_THE_LIKELIEST
