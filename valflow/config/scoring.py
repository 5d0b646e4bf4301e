"""The `metrics`, `select` and `require` sections."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from valflow.config.base import Bounds, Section, Word


class MetricSettings(Section):
    """One entry of `metrics`."""

    name: str
    """A built-in metric, a scikit-learn scorer, or the name of a metric defined here."""
    costs: dict[Word[Literal["tp", "fp", "fn", "tn"]], float] | None = None
    """The cost of each outcome. The metric is the mean cost of a row."""
    function: Any = Field(None, alias="import")
    """The import path of a function, called as `function(y_true, y_pred)`."""
    direction: Word[Literal["min", "max"]] | None = None
    """Whether an imported metric is best when low or when high."""
    response: Word[Literal["label", "proba"]] = "label"
    """What an imported metric gets as `y_pred`."""
    params: dict[str, Any] = {}
    """Keyword arguments for an imported metric."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> "MetricSettings":
        if self.function is not None and self.costs is not None:
            raise ValueError("Give `import` or `costs`, not both.")
        if self.function is not None and self.direction is None:
            raise ValueError("An imported metric needs `direction: min` or `direction: max`.")
        if self.function is None and self.model_fields_set & {"direction", "response", "params"}:
            raise ValueError(
                "`direction`, `response` and `params` belong to a metric with `import`."
            )
        return self


class SelectSettings(Section):
    """How a candidate is chosen."""

    metric: str | None = None
    """The metric that chooses. Default: the first of `metrics`, else `rmse`, `roc_auc` or `f1`."""
    rule: Word[Literal["best", "one_se", "within"]] = "best"
    """The best score, or the simplest candidate within one standard error or `tolerance` of it."""
    tolerance: Annotated[float, Field(ge=0)] = 0.01
    """`within`: the loss accepted, as a share of the best score."""
    race: bool = False
    """Drop hopeless candidates between folds."""
    per: Word[Literal["study", "model"]] = "study"
    """`model` also tests each model's own best candidate."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"metric": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _tolerance_is_used(self) -> "SelectSettings":
        if "tolerance" in self.model_fields_set and self.rule != "within":
            raise ValueError("`tolerance` belongs to `rule: within`.")
        return self


class Requirement(Bounds):
    """One entry of `require`."""

    confident: bool = False
    """The whole 95% interval must meet the bounds, not only the estimate."""
