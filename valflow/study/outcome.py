"""What `valflow.run` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from valflow.report.tables import candidates_table
from valflow.results.study import RunResult, StudyResult
from valflow.runtime.model import FinalModel
from valflow.study.kept_model import KeptModel


@dataclass(repr=False, eq=False)
class Study:
    """One dataset's results. Every other key of the JSON is an attribute too."""

    result: StudyResult
    folds: pd.DataFrame
    predictions: pd.DataFrame  # the chosen candidate's, for held-out rows
    kept: KeptModel | None = None

    @property
    def model(self) -> FinalModel | None:
        return self.kept.model() if self.kept else None

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return candidates_table(self.result)

    def __getattr__(self, name: str) -> Any:
        if name not in StudyResult.model_fields:
            raise AttributeError(f"A study has no {name!r}.")
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *StudyResult.model_fields]

    def __repr__(self) -> str:
        return f"Study({self.result.dataset}: chose {self.result.chosen}. {self.result.verdict})"

    def _repr_html_(self) -> str:
        from valflow.report.html.templating import study_html

        return study_html(self.result)


@dataclass(repr=False, eq=False)
class Run:
    """A study for each dataset. `name`, `tracking_uri` and `ranking` are attributes too."""

    result: RunResult
    studies: list[Study]

    def to_json(self) -> str:
        """The document that `valflow run --json` prints."""
        return self.result.model_dump_json()

    def __getattr__(self, name: str) -> Any:
        if name not in RunResult.model_fields:
            raise AttributeError(f"A run has no {name!r}. Did you mean `.studies[0].{name}`?")
        return getattr(self.result, name)

    def __repr__(self) -> str:
        return f"Run({self.studies})"

    def _repr_html_(self) -> str:
        return "".join(study._repr_html_() for study in self.studies)
