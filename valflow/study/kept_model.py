"""Brings the final model back from its worker."""

import shutil
import tempfile
import weakref
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from valflow.fitting.fit import Fit
from valflow.fitting.transform_cache import column_names
from valflow.results.explanations import Equation
from valflow.results.folds import Split
from valflow.runtime.model import FinalModel
from valflow.runtime.predictions import PredictionInterval
from valflow.serving.loader import PICKLE
from valflow.serving.pickled_model import PickledModel
from valflow.support.pickled import Pickled

_LOADED_AT_ONCE_BYTES = 50_000_000


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """The extra output of a fit that is kept."""

    inputs: Pickled
    target: list[str]
    path: Path | None  # None where the worker is on another machine
    interval: PredictionInterval | None = None

    def __call__(self, fit: Fit, split: Split) -> PickledModel:
        predictor = replace(
            fit.predictor,
            encoded_names=column_names(fit.data),
            post_processors=[*fit.predictor.post_processors, *filter(None, [self.interval])],
        )
        model = FinalModel(self.inputs.load().narrowed(predictor.features), predictor, self.target)
        return PickledModel.of(model, fit.data.source.head(), self.path)


class KeptModel:
    """A study's final model, in a temporary file until it is used."""

    pickled: PickledModel
    equation: Equation | None = None
    stored_as: tuple[str, str] | None = None  # its URI and its store's

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="valflow-"), PICKLE)
        weakref.finalize(self, shutil.rmtree, self.path.parent, ignore_errors=True)

    @cached_property
    def loaded(self) -> FinalModel:
        return self.pickled.load()

    def receive(self, pickled: PickledModel, equation: Equation | None) -> None:
        """A small one is loaded at once, which shows that it can be."""
        self.pickled, self.equation = pickled, equation
        if not self.path.exists() or self.path.stat().st_size < _LOADED_AT_ONCE_BYTES:
            _ = self.loaded

    def model(self) -> FinalModel:
        self.loaded.stored_as = self.stored_as
        return self.loaded

    def __getstate__(self) -> dict[str, Any]:
        return {"loaded": self.loaded}  # the file lasts only as long as this object
