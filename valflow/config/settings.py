"""A whole config, and each dataset's view of it."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, field_validator, model_validator

from valflow.config.base import Count, Duration, OneOrMore, Section, UnknownKeyError, Word
from valflow.config.datasets import DatasetSettings
from valflow.config.models import ModelSettings, PreprocessSettings
from valflow.config.scoring import MetricSettings, Requirement, SelectSettings
from valflow.config.splits import SplitSettings

Explanation = Literal["importance", "learning_curve"]
Refit = Literal["all", "train", "none"]
S = TypeVar("S", bound=Section)

OVERLAID = ("split", "select")  # a dataset's own replaces only the keys that it has


class TrackingSettings(Section):
    """Where and what to log in MLflow."""

    uri: str | None = None
    """The MLflow store. Default: `MLFLOW_TRACKING_URI`, else `./mlflow.db`."""
    register_as: str | None = Field(None, alias="register")
    """Register the final model under this name. Several datasets need `{dataset}` in it."""
    alias: str | None = None
    """Point this alias at the registered version."""
    promote: Word[Literal["not_worse", "better", "always"]] = "not_worse"
    """What the new model must show against the alias's holder. If it does not, the run exits 3."""
    fold_runs: bool = True
    """Log a run for every fold."""

    @field_validator("register_as")
    @classmethod
    def _is_a_model_name(cls, name: str) -> str:
        return _model_name(name)

    def model_name(self, dataset: str) -> str | None:
        return self.register_as and _model_name(self.register_as.replace("{dataset}", dataset))

    @field_validator("alias")
    @classmethod
    def _is_an_alias(cls, alias: str) -> str:
        if not re.fullmatch(r"(?!latest$|v\d+$)[\w-]{1,255}", alias, re.IGNORECASE):
            raise ValueError(
                f"{alias!r} cannot be an alias. Use letters, digits, `_` and `-`; "
                "MLflow reserves `latest` and `v1`, `v2` and so on."
            )
        return alias

    @model_validator(mode="after")
    def _alias_has_a_model(self) -> "TrackingSettings":
        if self.alias and not self.register_as:
            raise UnknownKeyError("alias", "`alias` needs `register`, the model's name.")
        if "promote" in self.model_fields_set and not self.alias:
            raise UnknownKeyError("promote", "`promote` needs `alias`, which it is to guard.")
        return self


def _model_name(name: str) -> str:
    if not name.strip() or set(name) & set("/:@") or set(name) >= set("'\""):
        raise ValueError(f"{name!r} cannot name a model: leave out `/`, `:`, `@` and quotes.")
    return name


class ExecutionSettings(Section):
    """Where fits run, and their limits."""

    jobs: Count | None = None
    """The number of fits at once. Default: all cores."""
    timeout: Duration | None = None
    """The time allowed for one fit. The test fit and the refit get ten times as long."""
    budget: Duration | None = None
    """The time allowed for the search, as in `90s`, `10m` or `2h`. Candidates left are skipped."""
    cluster: str | None = None
    """The address of a Dask scheduler."""
    cache_gb: Annotated[float, Field(ge=0)] = 5.0
    """The size that the cache is cut back to after a run."""

    @field_validator("jobs", mode="before")
    @classmethod
    def _minus_one_is_all(cls, jobs: Any) -> Any:
        return None if jobs == -1 else jobs


@dataclass(frozen=True)
class StudySettings:
    """One dataset with the shared sections and its own laid over them."""

    name: str
    dataset: DatasetSettings
    seed: int
    split: SplitSettings
    preprocess: PreprocessSettings | None
    models: dict[str, ModelSettings]
    metrics: list[MetricSettings] | None
    select: SelectSettings
    require: dict[str, Requirement]
    refit: Refit
    explain: list[Explanation]
    prediction_interval: float | None


class Settings(Section):
    """A whole config."""

    extends: OneOrMore[str] = []
    """Configs to start from. Mappings merge, lists replace, and `null` removes a key."""
    name: Annotated[str, Field(min_length=1, max_length=240)] = "valflow"
    """The MLflow experiment. Default: `MLFLOW_EXPERIMENT_NAME`, else the file's stem."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds the splits and every `random_state` left unset."""
    datasets: Annotated[dict[str, DatasetSettings], Field(min_length=1)]
    """One study is run for each."""
    split: SplitSettings = SplitSettings()
    """The test and validation splits."""
    preprocess: PreprocessSettings | None = None
    """`auto` (the default), `none`, or steps by column type."""
    models: dict[str, ModelSettings] = {}
    """The models to compare, simplest first."""
    metrics: Annotated[OneOrMore[MetricSettings], Field(min_length=1)] | None = None
    """Default: all built-in metrics for the task."""
    select: SelectSettings = SelectSettings()
    """How one candidate is chosen."""
    refit: Word[Refit] = "all"
    """The rows that the final model is fitted on, or `none` for no final model."""
    require: dict[str, Requirement] = {}
    """Bounds on the estimates. A miss exits 3 and registers nothing."""
    explain: OneOrMore[Word[Explanation]] = []
    """What more to find out about the chosen candidate: `importance`, `learning_curve`."""
    prediction_interval: float | None = None
    """For a regression: the share of new rows that the model's bounds are to cover, such as 0.9."""
    tracking: TrackingSettings = TrackingSettings()
    """Where runs and models go."""
    execution: ExecutionSettings = ExecutionSettings()
    """Where and how fits run."""

    @field_validator("prediction_interval")
    @classmethod
    def _is_a_share(cls, level: float | None) -> float | None:
        if level is not None and not 0 < level < 1:
            raise ValueError("Give a share between 0 and 1, such as 0.9 for 90%.")
        return level

    @model_validator(mode="after")
    def _sections_agree(self) -> "Settings":
        for name, dataset in self.datasets.items():
            if not (dataset.models or self.models):
                raise UnknownKeyError(
                    "models", f"There is no model for {name!r}. Add `models: {{ridge: Ridge}}`."
                )
        if registered := self.tracking.register_as:
            if len(self.datasets) > 1 and "{dataset}" not in registered:
                raise UnknownKeyError(
                    "tracking",
                    "With several datasets, `register` needs {dataset} in it, "
                    'as in "{dataset}-model".',
                )
            for name in self.datasets:
                try:
                    self.tracking.model_name(name)
                except ValueError as error:
                    raise UnknownKeyError("tracking", f"{error} Rename the dataset.") from None
            if self.refit == "none":
                raise UnknownKeyError("refit", "`refit: none` leaves no model to register.")
        return self

    def study(self, name: str) -> StudySettings:
        dataset = self.datasets[name]
        return StudySettings(
            name=name,
            dataset=dataset,
            seed=self.seed,
            split=_overlaid(self.split, dataset.split),
            preprocess=self.preprocess,
            models=dataset.models or self.models,
            metrics=dataset.metrics or self.metrics,
            select=_overlaid(self.select, dataset.select),
            require=self.require if dataset.require is None else dataset.require,
            refit=self.refit,
            explain=self.explain,
            prediction_interval=self.prediction_interval,
        )


def _overlaid(shared: S, own: S | None) -> S:
    if own is None:
        return shared
    return shared.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
