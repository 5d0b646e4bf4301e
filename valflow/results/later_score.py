"""A stored model's scores on new rows, as `score --json` prints them."""

from valflow.results.records import Comparison, Estimate
from valflow.results.study import SCHEMA_VERSION, Evaluation, Finding


class ScoreResult(Evaluation):
    """`rows` are those that were scored."""

    schema_version: int = SCHEMA_VERSION
    model_uri: str
    source: str
    run_id: str | None = None
    study_run_id: str | None = None
    seen_rows: int | None  # left out, as the model was fitted on them; null if that is not known
    threshold: float | None = None
    promised: dict[str, Estimate] = {}  # the study's estimates
    baseline: dict[str, float | None] = {}
    versus_baseline: Comparison | None = None  # the baseline minus the model
    versus_promised: Comparison | None = None  # the estimate minus the study's
    findings: list[Finding] = []
