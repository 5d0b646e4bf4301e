"""A stored model of any release, as the installed valflow uses it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from valflow.data.drift import SUMMARIES, drift_in, sampled
from valflow.errors import InputError, ValflowError
from valflow.results.study import Finding
from valflow.runtime.casting import ColumnRule
from valflow.runtime.inputs import InputSchema
from valflow.serving.folder import SUMMARY, load_model


class StoredModel:
    """Its folder must stay while it is used, since shipped code may import more of itself."""

    def __init__(self, folder: Path) -> None:
        self.fitted = load_model(folder)
        self.inputs = _for_reading(self.fitted.inputs)
        self.about = yaml.safe_load((folder / "MLmodel").read_text(encoding="utf-8"))
        summary = folder / SUMMARY
        self.summaries = (
            SUMMARIES.validate_json(summary.read_bytes()) if summary.is_file() else None
        )

    @property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.fitted, "classes_", None)
        return None if classes is None else classes.tolist()

    def features(self, rows: pd.DataFrame, source: str) -> pd.DataFrame:
        return _explained(self.fitted.inputs.prepare, rows, source)

    def table(self, rows: pd.DataFrame, source: str) -> pd.DataFrame:
        return _explained(self.fitted.table, rows, source)

    def drift(self, rows: pd.DataFrame, source: str) -> Finding | None:
        if not (self.summaries and len(rows)):
            return None
        return drift_in(self.features(sampled(rows), source), self.summaries)


def _for_reading(shipped: Any) -> InputSchema:
    """The installed reader takes only data from a model, whose code may be of any release."""
    usual: dict[str, Any] = {"in_utc": True}  # for a model whose rules say nothing of zones
    try:
        rules = {name: ColumnRule(**usual | asdict(rule)) for name, rule in shipped.rules.items()}
    except TypeError:
        raise InputError(
            "This model reads its columns by rules that this valflow lacks. "
            "Upgrade valflow, or use: mlflow models predict"
        ) from None
    return InputSchema(rules, read=shipped.read, target=shipped.target)


def _explained(function: Any, rows: pd.DataFrame, source: str) -> pd.DataFrame:
    try:
        return function(rows)
    except ValueError as error:
        raise InputError(f"Cannot predict for {source}: {error}") from None
    except Exception as error:
        raise ValflowError(
            f"The model raised {type(error).__name__} on {source}: {error}"
        ) from error
