"""The final model: raw columns in, predictions out."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

from .arrow_tables import as_frame
from .inputs import InputSchema
from .predictions import PredictionInterval, Predictions
from .predictor import Predictor

# Encoding can turn one column into thousands, so only this many rows are encoded at a time.
CHUNK_ROWS = 20_000
BOUNDS = ("prediction_low", "prediction_high")


class FinalModel:
    """A fitted model that takes a table with the columns of the training data, as they came."""

    def __init__(self, inputs: InputSchema, predictor: Predictor, target: list[str]) -> None:
        self.inputs = inputs
        self.predictor = predictor
        self.target = list(target)
        self.stored_as: tuple[str, str] | None = None  # its URI and its store's, once it is logged

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"stored_as": None}  # a store's address may hold a password

    def __repr__(self) -> str:
        return f"FinalModel({type(self.predictor.estimator).__name__}, target={self.target})"

    def __sklearn_tags__(self) -> Tags:
        """With `fit`, this lets scikit-learn's scorers and inspection tools take the model."""
        target = TargetTags(required=True)
        if self.predictor.classes is None:
            return Tags("regressor", target, regressor_tags=RegressorTags(), requires_fit=False)
        return Tags("classifier", target, classifier_tags=ClassifierTags(), requires_fit=False)

    def fit(self, X: Any, y: Any) -> NoReturn:
        raise TypeError("This model is final. To fit on other rows, run the study on them.")

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(list(self.inputs.columns), dtype=object)

    @property
    def classes_(self) -> np.ndarray:
        if self.predictor.classes is None:
            raise AttributeError("A regression model has no classes_.")
        return self.predictor.classes

    @property
    def estimator(self) -> Any:
        """The fitted estimator itself, which takes `encode`'s rows."""
        return self.predictor.estimator

    @property
    def encoded_names(self) -> list[str]:
        return list(self.predictor.encoded_names)

    def encode(self, raw: Any) -> Any:
        """Rows as the estimator sees them, with one column for each of `encoded_names`."""
        return self.predictor.transform(self.inputs.prepare(as_frame(raw)))

    def predict(self, raw: Any) -> np.ndarray:
        """Labels as they were written, or numbers: one column for each target if several."""
        return self._labels_or_numbers(self._predict(raw))

    @property
    def predict_proba(self) -> Callable[[Any], np.ndarray]:
        """One column for each of `classes_`. As in scikit-learn, absent if there are none."""
        if not self._has_proba:
            name = type(self.predictor.estimator).__name__
            raise AttributeError(f"{name} gives no probabilities, so there is no predict_proba.")

        def predict_proba(raw: Any) -> Any:  # scikit-learn goes by this function's name
            return self._predict(raw).proba

        return predict_proba

    @property
    def decision_function(self) -> Callable[[Any], np.ndarray]:
        """For a model without probabilities. With two classes, the score of the second."""
        if not self._has_decision:
            raise AttributeError("This model gives no decision scores.")

        def decision_function(raw: Any) -> Any:
            scores: Any = self._predict(raw).decision
            return scores[:, 1] if len(self.classes_) == 2 else scores

        return decision_function

    def table(self, raw: Any) -> pd.DataFrame:
        """Predictions and each class's score side by side, under the index of `raw`."""
        raw = as_frame(raw)
        return self.tabulate(self._predict(raw)).set_axis(raw.index)

    def tabulate(self, predictions: Predictions) -> pd.DataFrame:
        values = self._labels_or_numbers(predictions)
        if len(self.target) == 1:
            columns = {"prediction": values}
        else:
            names = [f"prediction_{name}" for name in self.target]
            columns = dict(zip(names, values.T, strict=True))
        if predictions.bounds is not None:
            columns.update(zip(BOUNDS, predictions.bounds.T, strict=True))
        for kind, scores in (("proba", predictions.proba), ("decision", predictions.decision)):
            if scores is not None:
                names = [f"{kind}_{label}" for label in self.classes_.tolist()]
                columns.update(zip(names, scores.T, strict=True))
        return pd.DataFrame(columns)

    @property
    def _has_proba(self) -> bool:
        if self.predictor.classes is None:
            return False
        calibrated = self.predictor.is_calibrated
        return calibrated or hasattr(self.predictor.estimator, "predict_proba")

    @property
    def _has_decision(self) -> bool:
        return (
            self.predictor.classes is not None
            and not self._has_proba
            and self.predictor.has_decision
        )

    def _labels_or_numbers(self, predictions: Predictions) -> np.ndarray:
        if self.predictor.classes is not None:
            return self.classes_[predictions.values]
        outputs = len(self.target)
        return predictions.values.astype(float).reshape((-1, outputs) if outputs > 1 else -1)

    def _predict(self, raw: Any) -> Predictions:
        raw = as_frame(raw)
        if len(raw) == 0:  # estimators refuse an empty table
            given = (self._has_proba, self._has_decision)
            scores = (np.empty((0, len(self.classes_))) if each else None for each in given)
            nothing = Predictions(np.empty(0, dtype=int), *scores)
            steps = self.predictor.post_processors
            return next((s(nothing) for s in steps if isinstance(s, PredictionInterval)), nothing)
        if levels := [
            name for name in raw.index.names if name in self.inputs.rules and name not in raw
        ]:
            raw = raw.reset_index(levels)
        chunks = (raw.iloc[start : start + CHUNK_ROWS] for start in range(0, len(raw), CHUNK_ROWS))
        whole = Predictions.joined([self.predictor.predict(self.inputs.prepare(c)) for c in chunks])
        scores = (s if s is None else s.astype(float) for s in (whole.proba, whole.decision))
        return Predictions(whole.values, next(scores), next(scores), whole.bounds)
