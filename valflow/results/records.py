"""The small records that results are made of."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A part of the stored result."""

    model_config = ConfigDict(protected_namespaces=(), defer_build=True)


class Series(Record):
    """One number for each fold."""

    mean: float | None
    std: float | None
    folds: list[float | None]
    undefined: str | None = None  # why some or all of the values are null


Scores = dict[str, Series]


class Estimate(Record):
    """A value with its 95% interval."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str
    note: str | None = None  # why a value or a bound is null
    correction: float = 0.0  # what was added to the value for the luck of choosing


class Comparison(Record):
    """A candidate minus the chosen one, on paired folds."""

    difference: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    tied: bool = False  # it is not shown to be worse than the best candidate
    note: str | None = None  # why there is no interval
