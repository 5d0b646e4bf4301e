"""What a result says of its model beyond the scores."""

from valflow.results.records import Estimate, Record, Series


class StandIns(Record):
    """Columns that are so alike that each can stand in for another."""

    columns: list[str]
    together: Series  # how much worse the selection metric gets when all are shuffled at once


class ErrorRange(Record):
    """The validation errors in one range, or at one level, of a column."""

    column: str
    value: str
    rows: int
    error: float  # the mean absolute error, or the share of rows that are misclassified
    bias: float | None = None  # predicted minus actual: the target, or the share of positives


class CurvePoint(Record):
    """The selection metric on one size of training set."""

    rows: int  # the mean over the folds
    train: Series
    val: Series


class StepScore(Record):
    """A forecast's mean absolute error at some steps ahead of its origin, in validation."""

    first: int
    last: int
    rows: int
    mae: float
    baseline_mae: float | None


class SegmentCoverage(Record):
    """How often a prediction interval held in one segment."""

    column: str
    value: str
    rows: int
    coverage: Estimate
    width: float


class Coverage(Record):
    """A prediction interval, and how it fared on rows that played no part in making it."""

    level: float
    margin: float  # to each side of the prediction, on the scale of `target_transform`
    transform: str | None = None
    rows: int = 0
    coverage: float | None = None
    low: float | None = None  # the 95% interval of `coverage`
    high: float | None = None
    width: float | None = None
    segments: list[SegmentCoverage] = []


class DecisionCurve(Record):
    """The net benefit of acting on rows whose probability reaches each threshold."""

    thresholds: list[float]
    model: list[float]
    everyone: list[float]  # of acting on every row. Acting on none has 0


class Term(Record):
    """One term of an equation: a number times a column, or a number added at one level."""

    column: str
    level: str | None = None
    coefficient: float
    gap: float | None = None  # the value that a gap in a numeric column counts as


class Equation(Record):
    """A linear final model, in the units of its columns."""

    outcome: str  # what the sum is, such as "log(price)"
    intercept: float
    terms: list[Term]
    digits: int = 8  # that each number needs
