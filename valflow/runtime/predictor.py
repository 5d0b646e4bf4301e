"""A fitted candidate: typed columns in, predictions out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from .predictions import TARGET_TRANSFORMS, PostProcessor, Predictions

UNSEEN_CLASS_SCORE = -(2.0**30)  # the decision score of a class that training lacked


@dataclass
class Predictor:
    """Fitted transformers, an estimator and post-processors, run in that order."""

    features: list[str]
    transformers: list[Any]
    estimator: Any
    classes: np.ndarray | None = None
    label_codes: np.ndarray | None = None  # set if the estimator saw positions in this, not labels
    predicts_likeliest: bool = False  # so the scores give the label too
    target_transform: str | None = None
    post_processors: list[PostProcessor] = field(default_factory=list)
    encoded_names: list[str] = field(default_factory=list)  # set for a final model

    @property
    def is_calibrated(self) -> bool:
        return any(each.reads_margins for each in self.post_processors)

    def predict(self, frame: pd.DataFrame) -> Predictions:
        return self.predict_transformed(self.transform(frame))

    def transform(self, frame: pd.DataFrame) -> Any:
        X = frame[self.features]
        for transformer in self.transformers:
            X = transformer.transform(X)
        return X

    def predict_transformed(self, X: Any) -> Predictions:
        predictions = self.margins(X) if self.is_calibrated else self._of_estimator(X)
        for post_process in self.post_processors:
            predictions = post_process(predictions)
        return predictions

    def from_output(self, output: Any) -> Predictions:
        """The estimator's own, given a regressor's predictions or a classifier's probabilities."""
        if self.classes is not None:
            proba = self._probabilities(output)
            return Predictions(proba.argmax(axis=1), proba)
        values = np.asarray(output, dtype=float)
        if values.shape[1:] == (1,):
            values = values[:, 0]
        if self.target_transform:
            values = TARGET_TRANSFORMS[self.target_transform][1](values)
        return Predictions(values)

    def margins(self, X: Any) -> Predictions:
        """What a calibrator reads: as in scikit-learn, decision scores before probabilities."""
        scores = self._decision(X)
        if scores is None:
            scores = self._probabilities(self.estimator.predict_proba(X))
        # A calibrator's fit would be ruled by so extreme a score.
        is_unseen = scores == UNSEEN_CLASS_SCORE
        lowest = np.where(is_unseen, np.inf, scores).min(axis=1, keepdims=True)
        return Predictions(scores.argmax(axis=1), None, np.where(is_unseen, lowest - 1, scores))

    def _of_estimator(self, X: Any) -> Predictions:
        if self.classes is None:
            return self.from_output(self.estimator.predict(X))
        if not hasattr(self.estimator, "predict_proba"):
            decision = self._decision(X)
            if self.predicts_likeliest and decision is not None and decision.all():  # 0 is a tie
                return Predictions(decision.argmax(axis=1), None, decision)
            return Predictions(self._positions(self.estimator.predict(X)), None, decision)
        own = self.from_output(self.estimator.predict_proba(X))
        if self.predicts_likeliest:
            return own
        return Predictions(self._positions(self.estimator.predict(X)), own.proba)

    def _probabilities(self, output: Any) -> np.ndarray:
        return self._by_class(np.asarray(output), 0.0)

    @property
    def has_decision(self) -> bool:
        """Whether the estimator gives a decision score for each class, and not for each pair."""
        by_pairs = getattr(self.estimator, "decision_function_shape", None) == "ovo"
        is_by_class = not by_pairs or len(self.estimator.classes_) == 2
        return is_by_class and hasattr(self.estimator, "decision_function")

    def _decision(self, X: Any) -> np.ndarray | None:
        if not self.has_decision:
            return None
        scores = np.asarray(self.estimator.decision_function(X))
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return self._by_class(scores, UNSEEN_CLASS_SCORE)

    def _by_class(self, scores: np.ndarray, absent: float) -> np.ndarray:
        """One column for every class, also for those that the training rows lacked."""
        assert self.classes is not None
        aligned = np.full(
            (len(scores), len(self.classes)), absent, dtype=np.result_type(scores, 0.0)
        )
        known = self._positions(self.estimator.classes_)
        aligned[:, known] = scores[:, : len(known)]
        return aligned

    def _positions(self, labels: Any) -> np.ndarray:
        assert self.classes is not None
        labels = np.asarray(labels).ravel()
        if self.label_codes is not None:
            return self.label_codes[labels.astype(int)]
        positions = np.full(len(labels), -1)
        for position, label in enumerate(self.classes):
            positions[labels == label] = position
        if (positions < 0).any():
            raise ValueError(
                f"it predicted {labels[positions < 0].tolist()[0]!r}, which is no class"
            )
        return positions


class GivenMargins(ClassifierMixin, BaseEstimator):
    """Passes scores through, so that scikit-learn's calibration can be fitted on them."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> "GivenMargins":
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.classes_[1]] if len(self.classes_) == 2 else X[:, self.classes_]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X[:, self.classes_].argmax(axis=1)]
