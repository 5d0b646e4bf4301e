"""The `models` and `preprocess` sections."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from valflow.config.base import Bounds, Count, OneOrMore, Section, Word


class PreprocessSettings(Section):
    """The steps for each type of column, or `auto` or `none`."""

    numeric: OneOrMore[Any] = []
    """Steps for numbers and booleans."""
    categorical: OneOrMore[Any] = []
    """Steps for categories."""
    datetime: OneOrMore[Any] = []
    """Steps for dates."""
    text: OneOrMore[Any] = []
    """Steps for free text, run on each column by itself."""
    columns: dict[str, OneOrMore[Any]] = {}
    """Steps for a named column, which leaves its type's block and comes last."""
    mode: Word[Literal["auto", "none", "steps"]] = "steps"
    """What the short forms set. With `auto`, it covers each column that is given no steps."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"mode": value} if isinstance(value, str) else value

    @property
    def has_steps(self) -> bool:
        return bool(self.model_fields_set - {"mode"})

    @model_validator(mode="after")
    def _steps_are_used(self) -> "PreprocessSettings":
        if self.mode == "none" and self.has_steps:
            raise ValueError("Give `none` or steps, not both.")
        return self


class Range(Section):
    """A range of a parameter's values."""

    start: int | float = Field(alias="from")
    """The first value."""
    stop: int | float = Field(alias="to")
    """The last value, included."""
    num: Count | None = None
    """How many values, evenly spaced."""
    step: Annotated[int | float, Field(gt=0)] | None = None
    """The distance between values. Default: 1 between whole numbers."""
    log: bool = False
    """Space the values evenly on a log scale."""

    @property
    def is_whole(self) -> bool:
        return isinstance(self.start, int) and isinstance(self.stop, int)

    @model_validator(mode="after")
    def _is_consistent(self) -> "Range":
        if not -1e300 < self.start <= self.stop < 1e300:
            raise ValueError(
                f"`from` ({self.start}) must be finite and at most `to` ({self.stop})."
            )
        if self.log and self.start <= 0:
            raise ValueError("A range with `log` must start above 0.")
        if self.step is not None and (self.log or self.num is not None):
            raise ValueError("`step` goes with neither `num` nor `log`.")
        return self


class SearchSettings(Section):
    """A random or TPE search."""

    method: Word[Literal["random", "tpe"]] = "random"
    """Draw settings at random, or learn from earlier trials (needs the `tpe` extra)."""
    trials: Count = 20
    """How many settings to try."""
    space: Annotated[dict[str, Any], Field(min_length=1)]
    """A list or a range for each parameter."""


class ThresholdSettings(Section):
    """A fixed threshold, or the metric to tune one for."""

    value: Annotated[float, Field(ge=0, le=1)] | None = None
    """A fixed probability. `threshold: 0.3` is short for this."""
    metric: str | None = None
    """The metric that the threshold is tuned for, on training rows."""
    subject_to: dict[str, Bounds] = {}
    """Bounds on other metrics that a tuned threshold must meet."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"metric": value} if isinstance(value, str) else {"value": value}

    @model_validator(mode="after")
    def _is_fixed_or_tuned(self) -> "ThresholdSettings":
        if (self.value is None) == (self.metric is None) or (self.subject_to and not self.metric):
            raise ValueError("Give a number, or a `metric` to tune the threshold for.")
        return self


class EarlyStoppingSettings(Section):
    """Early stopping of a boosting model."""

    rounds: Count = 50
    """Stop after this many rounds without improvement."""
    size: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of the training rows that is watched instead of fitted."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {} if value is True else {"rounds": value}


class ModelSettings(Section):
    """One entry of `models`."""

    other_keys: ClassVar[str] = "The estimator's own arguments go under `params`."

    estimator: Any
    """A scikit-learn class or an import path; or one each for `classification`, `regression`."""
    params: dict[str, Any] = {}
    """Fixed parameters."""
    grid: dict[str, Any] = {}
    """A list or a range for each parameter. Every combination is a candidate."""
    search: SearchSettings | None = None
    """Sample settings instead of listing them."""
    features: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    """This model's own columns."""
    preprocess: PreprocessSettings | None = None
    """This model's own preprocessing."""
    steps: OneOrMore[Any] = []
    """Transformers and samplers that run after `preprocess`."""
    threshold: ThresholdSettings | None = None
    """Two classes: the score from which a row is called positive."""
    calibrate: Word[Literal["sigmoid", "isotonic"]] | None = None
    """Calibrate probabilities on training rows."""
    early_stopping: EarlyStoppingSettings | None = None
    """Boosting: stop when rows carved from the training rows stop improving."""
    target_transform: Word[Literal["log", "log1p", "sqrt"]] | None = None
    """Regression: fit on this scale, and score on the original one."""
    simpler: dict[str, Word[Literal["low", "high"]]] = {}
    """Which end of a parameter is simpler, for `one_se` and `within`."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"estimator": value}

    @model_validator(mode="after")
    def _has_one_source_of_settings(self) -> "ModelSettings":
        if self.grid and self.search:
            raise ValueError("Give `grid` or `search`, not both. A search's space takes lists too.")
        return self
