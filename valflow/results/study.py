"""A finished study, as `--json` prints it and `result.json` stores it."""

import math
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict

from valflow.results.explanations import (
    Coverage,
    CurvePoint,
    DecisionCurve,
    Equation,
    ErrorRange,
    StandIns,
    StepScore,
)
from valflow.results.records import Comparison, Estimate, Record, Scores, Series

SCHEMA_VERSION = 1
SIGNS = {"max": 1, "min": -1, "neither": 0}

Direction = Literal["min", "max", "neither"]  # a calibration slope is best at 1


class Finding(Record):
    """What a check found, and its cure."""

    code: str
    message: str  # the evidence
    cure: str | None = None  # a line of config
    level: Literal["error", "warning", "note"] = "warning"
    columns: list[str] = []  # that `accept` must name
    accepted: bool = False

    @property
    def stops(self) -> bool:
        return self.level == "error"


class CandidateResult(Record):
    """One candidate's scores over the folds."""

    name: str
    model: str
    estimator: str = ""
    params: dict[str, Any] = {}
    status: Literal["ok", "failed", "timeout", "dropped", "skipped"] = "ok"
    error: str | None = None
    run_id: str | None = None
    train: Scores
    val: Scores
    interval: Estimate | None = None  # of the selection metric's validation mean
    versus_chosen: Comparison | None = None
    seconds: float = 0.0

    @property
    def folds_run(self) -> int:
        """Those with a training score: fewer than all once it has left a race."""
        return sum(
            any(each is not None for each in fold)
            for fold in zip(*(s.folds for s in self.train.values()), strict=True)
        )


class BaselineResult(Record):
    """The baseline's scores."""

    name: str = "baseline"
    rule: str | None = None  # in words, unless it is the training mean or the class shares
    run_id: str | None = None
    train: Scores
    val: Scores
    test: Scores | None = None
    estimates: dict[str, float | None] = {}  # on the rows of the study's estimates, scored alike
    # The baseline's estimate minus the study's.
    versus_chosen: Comparison | None = None

    def estimate(self, metric: str) -> float | None:
        """A stored result may have only the mean over folds."""
        return self.estimates.get(metric, (self.test or self.val)[metric].mean)


class Coefficients(Record):
    """What the chosen candidate learned in each fold."""

    intercept: Series | None = None
    features: dict[str, Series]
    sign_changes: list[str] = []  # features that are positive in one fold and negative in another


class Period(Record):
    """The times of some rows: numbers, or dates as ISO text."""

    first: float | str
    last: float | str
    end: float | str  # the dataset's next time after `last`


class SplitSize(Record):
    """How many rows one split trains on and scores, and when they are from."""

    name: str
    repeat: int
    train: int
    scored: int
    scored_groups: int | None = None
    train_period: Period | None = None
    scored_period: Period | None = None


class FinalFit(Record):
    """What the final model was fitted on, and the threshold that it ships with."""

    rows: int
    period: Period | None = None
    threshold: float | None = None
    guess: list[float] = []  # the baseline's on those rows: each target's mean, or the class shares
    equation: Equation | None = None


class Promotion(Record):
    """Whether the new model took an alias, and on what evidence."""

    alias: str
    rule: str
    moved: bool
    from_version: int | None = None  # the alias's holder
    to_version: int | None = None  # the new model
    metric: str
    # How the two were compared: on the same rows, by their studies' estimates, or not at all.
    method: Literal["paired", "estimates", "none"] = "none"
    rows: int = 0
    difference: float | None = None  # the new model minus the holder
    low: float | None = None
    high: float | None = None
    note: str | None = None  # why the rows were not paired, or there is no interval
    doubt: str | None = None  # why the holder stays, though the new model is not shown to be worse
    sentence: str = ""


class Protocol(Record):
    """How a study split its rows and chose."""

    description: str
    test_strategy: str
    validation_strategy: str
    test: list[SplitSize]
    validation: list[SplitSize]
    pooled: bool = False
    test_drifts: bool = False  # the target's level moves between the splits, so only losses pool
    validation_drifts: bool = False
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    rule: str = "best"
    refit: str = "all"


class SegmentScore(Record):
    """The chosen candidate on the held-out rows that have one value of a segment column."""

    column: str
    value: str
    rows: int
    scores: dict[str, Estimate]
    events: int | None = None  # with two classes, the rows of the positive one
    versus_largest: Comparison | None = None  # its selection metric less the largest segment's


class ClassScore(Record):
    """The chosen candidate's held-out scores for one class."""

    label: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class Reliability(Record):
    """How well the chosen candidate's validation probabilities match what happened."""

    brier: float
    recalibrated_brier: float  # after a logistic correction of each class's probabilities
    prior_brier: float  # of always predicting the class shares
    is_significant: bool  # the correction gains more than chance would
    label: str  # the class whose probabilities are furthest off
    predicted: float  # its mean probability
    observed: float  # its share of the rows
    method: str | None = None  # the candidate's `calibrate`


class ModelBest(Record):
    """`select.per: model`: one model's own best candidate, and its score for new data."""

    model: str
    candidate: str
    test: Scores | None
    score: float | None  # the selection metric: on the test rows, else the bias-corrected estimate


class Fits(Record):
    """How many validation folds were fitted, and how many came from the cache."""

    done: int = 0
    reused: int = 0


class Evaluation(Record):
    """A model's scores on rows that it was not fitted on."""

    model_config = ConfigDict(frozen=True)

    dataset: str
    task: Literal["classification", "regression"]
    rows: int
    target: list[str]
    classes: list[bool | int | float | str] | None = None
    positive: bool | int | float | str | None = None
    metric: str
    directions: dict[str, Direction]  # every metric, in order
    estimates: dict[str, Estimate] = {}
    verdict: str = ""  # one sentence: which number to quote, and why
    by_class: list[ClassScore] = []
    segments: list[SegmentScore] = []
    prediction_interval: Coverage | None = None
    decision_curve: DecisionCurve | None = None

    @property
    def sign(self) -> int:
        """The selection metric's `Metric.sign`: times this, more is better."""
        return SIGNS[self.directions[self.metric]]

    def typical(self, metric: str) -> float:
        """The size of this metric's scores, which sets their decimals."""
        estimate = self.estimates.get(metric)
        return abs(estimate.value or 0) if estimate else 0.0


class Conclusions(Evaluation):
    """What a study's folds have shown."""

    features: dict[str, str]
    protocol: Protocol
    candidates: list[CandidateResult]
    untried: int = 0  # trials of `tpe` that the budget left no time to draw
    baseline: BaselineResult
    chosen: str
    test: Scores | None = None
    test_looks: int = 0
    test_choices: list[str] = []  # the candidate chosen for each test split
    coefficients: Coefficients | None = None
    importances: Coefficients | None = None
    threshold: Series | None = None  # the chosen candidate's, by fold
    test_threshold: Series | None = None
    threshold_costs: dict[str, float] | None = None  # if costs tuned it
    reliability: Reliability | None = None
    permutation_importance: dict[str, Series] | None = None
    stand_ins: list[StandIns] = []
    errors_by_range: list[ErrorRange] = []
    learning_curve: list[CurvePoint] | None = None
    more_rows: str | None = None  # one sentence: whether they would help
    steps_ahead: list[StepScore] = []
    per_model: list[ModelBest] = []
    unmet: list[str] = []  # the requirements that were missed, each as a sentence
    seed: int = 0
    digest: str = ""

    @property
    def chosen_candidate(self) -> CandidateResult:
        return next(each for each in self.candidates if each.name == self.chosen)

    @property
    def baseline_in_words(self) -> str:
        plain = "the training mean" if self.task == "regression" else "the class shares"
        return self.baseline.rule or f"predicting {plain}"

    def typical(self, metric: str) -> float:
        series = self.chosen_candidate.val.get(metric)
        sizes = [abs(each) for each in (series.mean, series.std) if each] if series else []
        # A perfect fit has an error of rounding noise, which is no guide to the others' size.
        return max([*sizes, min(abs(self.mean(self.baseline.val, metric) or 0) * 1e-3, 1)])

    def mean(self, scores: Scores | None, metric: str | None = None) -> float | None:
        """The mean of one metric, by default the selection metric."""
        series = (scores or {}).get(metric or self.metric)
        return None if series is None else series.mean

    def gain(self, scores: Scores | None, over: Scores | None) -> float:
        """How much better `scores` are. NaN, which fails any comparison, if one is undefined."""
        first, second = self.mean(scores), self.mean(over)
        return math.nan if first is None or second is None else self.sign * (first - second)


class RunIds(NamedTuple):
    """The MLflow runs of one study."""

    study: str
    baseline: str
    candidates: list[str]


class StudyResult(Conclusions):
    """A study's conclusions, with its findings and where it is stored."""

    run_id: str | None = None
    fits: Fits = Fits()
    warnings: dict[str, int] = {}  # what estimators warned of, and in how many fits
    findings: list[Finding] = []
    named_metrics: list[str] | None = None  # those that the config names, if it lists none
    final: FinalFit | None = None
    model_uri: str | None = None
    registered: str | None = None  # models:/NAME/VERSION
    promotion: Promotion | None = None
    versions: dict[str, str] = {}
    steps: list[str] = []  # before the chosen candidate's estimator, in words
    settings: dict[str, Any] = {}  # its fixed parameters and options
    methods: str = ""  # a paragraph for a paper

    @classmethod
    def of(cls, conclusions: Conclusions, run_ids: RunIds, **more: Any) -> "StudyResult":
        pairs = zip(conclusions.candidates, run_ids.candidates, strict=True)
        stored = {
            "run_id": run_ids.study,
            "candidates": [each.model_copy(update={"run_id": run}) for each, run in pairs],
            "baseline": conclusions.baseline.model_copy(update={"run_id": run_ids.baseline}),
        }
        return cls(**dict(conclusions) | stored | more)


class RankPair(Record):
    """The test of two models' mean ranks."""

    first: str
    second: str
    p: float
    p_adjusted: float


class Ranking(Record):
    """Models compared over several datasets."""

    metrics: dict[str, str]  # dataset -> the metric that ranks it
    scores: dict[str, dict[str, float]]  # dataset -> model -> score
    mean_ranks: dict[str, float]
    friedman_chi2: float | None
    friedman_f: float | None
    p: float | None
    critical_difference: float
    pairs: list[RankPair]
    left_out: dict[str, list[str]] = {}  # model -> the datasets on which it has no score


class RunResult(Record):
    """A run's studies, as `--json` prints them."""

    schema_version: int = SCHEMA_VERSION
    name: str
    tracking_uri: str
    studies: list[StudyResult]
    ranking: Ranking | None = None
