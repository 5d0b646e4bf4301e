"""The `datasets` section."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator, model_validator

from valflow.config.base import OneOrMore, Scalar, Section, Word
from valflow.config.models import ModelSettings
from valflow.config.scoring import MetricSettings, Requirement, SelectSettings
from valflow.config.splits import SplitSettings
from valflow.errors import nearest

Task = Literal["classification", "regression"]
ColumnType = Literal["numeric", "categorical", "datetime", "text"]
Leak = Literal["target-leak", "undeclared-groups", "undeclared-time", "duplicate-rows"]


class ReadSettings(Section):
    """How a data file is read."""

    sep: str | None = None
    """The separator between fields."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: str | None = None
    """The text encoding. Default: UTF-8."""
    sheet: int | str | None = None
    """The sheet of a workbook."""
    skip: Annotated[int, Field(ge=0)] | None = None
    """The number of lines above the header."""
    columns: list[str] | None = None
    """Names for a file with no header."""
    missing: OneOrMore[Scalar] = []
    """More values that mean missing."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`."""


class Interval(Section):
    """A range of values that a filter keeps."""

    min: int | float | str | None = None
    """The lowest number or earliest date kept."""
    max: int | float | str | None = None
    """The highest number or latest date kept."""


class DeriveSettings(Section):
    """The user's function that adds columns, row by row."""

    function: Any = Field(alias="import")
    """The import path of a function from a DataFrame to a DataFrame, row by row."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"import": value}


class SqlSettings(Section):
    """A query whose result is the dataset."""

    uri: str
    """A SQLAlchemy URL, such as `sqlite:///shop.db`. Keep a password in a `${NAME}`."""
    query: str
    """The query. End it with `order by`, since the splits follow the order of the rows."""


class BaselineSettings(Section):
    """Today's rule or system, as the thing to beat."""

    column: str
    """The column of its predictions: numbers, labels, probabilities or risk scores."""

    @classmethod
    def shorthand(cls, value: Any) -> Any:
        return {"column": value}


RowFilter = dict[str, Interval | OneOrMore[Scalar | None]]


class DatasetSettings(Section):
    """One entry of `datasets`."""

    path: str | None = None
    """A file, folder, pattern or URL, or a bundled set such as `sklearn:diabetes`."""
    sql: SqlSettings | None = None
    """A database and a query, in place of `path`."""
    target: Annotated[OneOrMore[str], Field(min_length=1)]
    """The column to predict, or a list for a vector target."""
    task: Word[Task] | None = None
    """Default: follows from the estimators."""
    positive: Scalar | None = None
    """The positive class. Default: by the labels' words, as `yes` or `case`; else the rarer."""
    features: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    """Default: every column with no other role, but for identifiers and row numbers."""
    exclude: OneOrMore[str] = []
    """Columns that are not features."""
    group: str | None = None
    """Rows that share a value of this column never straddle a split."""
    time: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    """Training rows precede scored rows in this column; or in a list of parts, or `row_order`."""
    series: str | None = None
    """With `time`: the rows with one value of this column form a series. It stays a feature."""
    baseline: BaselineSettings | None = None
    """What to beat. Default: the mean or the class shares; with `time`, the best naive forecast."""
    weight: str | None = None
    """The column of sample weights, for fitting and scoring."""
    accept: dict[Word[Leak], OneOrMore[str] | None] = {}
    """Findings that you vouch for, each with its columns. A list of codes covers any column."""
    segments: OneOrMore[str] = []
    """Scores are also reported for each value of these columns."""
    where: RowFilter = {}
    """Keep only these rows: values, or `min` and `max`, for each column."""
    train_where: RowFilter = {}
    """Train only on these rows. Scored rows are left alone."""
    derive: DeriveSettings | None = None
    """A function that adds columns. It ships inside the final model."""
    types: dict[str, Word[ColumnType]] = {}
    """The type of a column, where the inferred one is wrong."""
    read: ReadSettings = ReadSettings()
    """How to read a file that is ambiguous."""
    split: SplitSettings | None = None
    """This dataset's own splits, level by level."""
    models: dict[str, ModelSettings] | None = None
    """This dataset's own models, in place of the shared ones."""
    metrics: OneOrMore[MetricSettings] | None = None
    """This dataset's own metrics."""
    select: SelectSettings | None = None
    """This dataset's own way of choosing, key by key."""
    require: dict[str, Requirement] | None = None
    """This dataset's own requirements."""

    @model_validator(mode="after")
    def _has_one_source(self) -> "DatasetSettings":
        if self.path is not None and self.sql is not None:
            raise ValueError("Give `path` or `sql`, not both.")
        return self

    @field_validator("accept", mode="before")
    @classmethod
    def _codes_alone_cover_any_column(cls, value: Any) -> Any:
        listed = [value] if isinstance(value, str) else value
        is_codes = isinstance(listed, list | tuple) and all(
            isinstance(each, str) for each in listed
        )
        accepted = dict.fromkeys(listed) if is_codes else value
        for code, columns in accepted.items() if isinstance(accepted, dict) else ():
            if str(code).strip().lower() not in get_args(Leak):
                raise ValueError(
                    f"{code!r} is no finding that stops a run. {nearest(code, get_args(Leak))}"
                )
            if columns is None and not is_codes:
                raise ValueError(f"List the columns that {code!r} is accepted for.")
        return accepted
