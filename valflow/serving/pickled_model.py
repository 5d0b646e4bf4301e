"""The final model as it leaves the worker that fitted it.

A large model is never copied: it is pickled straight into a file, and read only when it is used.
"""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from valflow.errors import FitError
from valflow.runtime.model import FinalModel
from valflow.runtime.predictions import Threshold
from valflow.support.pickled import pickle_model

MLFLOW_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


@dataclass(frozen=True)
class PickledModel:
    """A final model's pickle, with what must be known of it without loading it."""

    content: bytes | Path
    modules: set[str]  # that loading it needs
    features: list[str]
    inputs: dict[str, str]  # raw column -> its type
    outputs: dict[str, str]  # output column -> its MLflow type
    threshold: float | None

    @classmethod
    def of(
        cls, model: FinalModel, example: pd.DataFrame, path: Path | None = None
    ) -> "PickledModel":
        """`example` is a few typed rows, which show the outputs and are not stored."""
        with path.open("wb") if path else io.BytesIO() as file:
            try:
                modules = pickle_model(model, file)
            except OSError as error:
                raise FitError(
                    f"Cannot write the final model to {path}: {error.strerror}."
                ) from None
            except Exception as error:
                raise FitError(
                    f"The final model cannot be stored: {error}. Every part of it must pickle."
                ) from error
            content = file.getvalue() if isinstance(file, io.BytesIO) else Path(file.name)
        predictor = model.predictor
        outputs = model.tabulate(predictor.predict(example)).dtypes
        thresholds = (each for each in predictor.post_processors if isinstance(each, Threshold))
        return cls(
            content,
            modules,
            predictor.features,
            dict(model.inputs.columns),
            {name: MLFLOW_TYPES.get(dtype.kind, "string") for name, dtype in outputs.items()},
            next((each.value for each in thresholds), None),
        )

    def load(self) -> FinalModel:
        content = self.content
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            return pickle.load(file)
