"""Which params, metrics and tags each kind of run holds."""

import contextlib
import getpass
import subprocess
from collections.abc import Mapping
from pathlib import Path

from valflow.results.digits import Digits
from valflow.results.records import Comparison, Scores
from valflow.results.study import BaselineResult, CandidateResult, Evaluation, Finding, StudyResult
from valflow.support.digests import short_digest
from valflow.tracking.internals.views import ESTIMATE_TAG, OUTCOME_TAG
from valflow.tracking.keys import safe_key
from valflow.tracking.messages import FoldEvent, StudyStart
from valflow.tracking.writer.study_names import config_params

FORMAT = 1  # of this layout and of the artifacts
FORMAT_TAG = "valflow.format"
FINGERPRINT_TAG = "valflow.fingerprint"
ERROR_TAG = "valflow.error"
DESCRIPTION_TAG = "mlflow.note.content"
MODEL_TAG = "valflow.model"
BUDGET_TAG = "valflow.has_budget"
# Set only when they apply, so those of an earlier attempt may have to go.
PASSING_TAGS = (ERROR_TAG, "valflow.undefined", "valflow.finding.", "valflow.unmet", "valflow.tied")

RUN_STATUS = {
    "ok": "FINISHED",
    "failed": "FAILED",
    "timeout": "FAILED",
    "dropped": "FINISHED",
    "skipped": "FINISHED",
}
MOST_IMPORTANCES = 100
COLOUR_TAG = "mlflow.runColor"
MISSED_COLOUR = "#d32f2f"

Metrics = dict[str, float | None]


def user_tag() -> dict[str, str]:
    try:
        return {"mlflow.user": getpass.getuser()}
    except (KeyError, OSError):  # a container's user may have no name
        return {}


def study_params(start: StudyStart) -> dict[str, str]:
    own = {"dataset": start.dataset, "task": start.task, "rows": str(start.rows)}
    own |= {"metric": start.metric, "direction": start.direction, "protocol": start.protocol}
    return config_params(start) | start.params | own


def study_tags(start: StudyStart) -> dict[str, str]:
    tags = {FORMAT_TAG: str(FORMAT), FINGERPRINT_TAG: short_digest(start.fingerprint)}
    tags |= {"valflow.digest": start.digest, "mlflow.source.name": "valflow"}
    tags |= {f"valflow.version.{name}": version for name, version in start.versions.items()}
    if start.has_budget:
        tags[BUDGET_TAG] = "true"
    if commit := _git_commit(start.folder):
        tags["mlflow.source.git.commit"] = commit
    return tags


def estimate_metrics(result: Evaluation) -> Metrics:
    metrics: Metrics = {}
    for name, estimate in result.estimates.items():
        metrics[f"estimate_{name}"] = estimate.value
        metrics[f"estimate_{name}_low"] = estimate.low
        metrics[f"estimate_{name}_high"] = estimate.high
    return metrics


def study_metrics(result: StudyResult) -> Metrics:
    metrics = _test_metrics(result.test) | estimate_metrics(result)
    for best in result.per_model:
        metrics[f"best_of_{best.model}_{result.metric}"] = best.score
    metrics["test_looks"] = result.test_looks if result.test else None
    return metrics | {"fits_done": result.fits.done, "fits_reused": result.fits.reused}


def explanation_metrics(result: StudyResult) -> Metrics:
    losses = list((result.permutation_importance or {}).items())[:MOST_IMPORTANCES]
    metrics: Metrics = {f"permutation_importance_{name}": each.mean for name, each in losses}
    if found := result.prediction_interval:
        metrics |= {
            f"prediction_interval_{each}": getattr(found, each)
            for each in ("level", "coverage", "width")
        }
    return metrics


def explanation_series(result: StudyResult) -> dict[str, dict[int, float | None]]:
    """Their steps are training rows, steps ahead, and thresholds in percent."""
    points, curve = result.learning_curve or [], result.decision_curve
    series: dict[str, Mapping[int, float | None]] = {
        f"learning_curve_train_{result.metric}": {each.rows: each.train.mean for each in points},
        f"learning_curve_val_{result.metric}": {each.rows: each.val.mean for each in points},
        "mae_by_steps_ahead": {each.last: each.mae for each in result.steps_ahead},
        "net_benefit_by_threshold": dict(enumerate(curve.model if curve else [], 1)),
    }
    return {name: dict(each) for name, each in series.items() if each}


def conclusion_tags(result: StudyResult) -> dict[str, str]:
    tags = {
        "valflow.choice": result.chosen,
        "valflow.verdict": result.verdict,
        "valflow.baseline": result.baseline.rule,
        "valflow.more_rows": result.more_rows,
        "valflow.unmet": "\n".join(result.unmet),
        OUTCOME_TAG: _outcome(result),
        ESTIMATE_TAG: f"{result.metric} {_estimate(result)}",
        COLOUR_TAG: MISSED_COLOUR if result.unmet else None,
        MODEL_TAG: result.model_uri,
        "valflow.registered": result.registered,
        "valflow.promotion": result.promotion and result.promotion.sentence,
    }
    return {key: text for key, text in tags.items() if text} | finding_tags(result.findings)


def finding_tags(findings: list[Finding]) -> dict[str, str]:
    return {
        f"valflow.finding.{code}": "\n".join(each.message for each in findings if each.code == code)
        for code in dict.fromkeys(each.code for each in findings)
    }


def _outcome(result: StudyResult) -> str:
    if result.unmet:
        return "requirement missed"
    if result.promotion:
        return "promoted" if result.promotion.moved else "not promoted"
    return "registered" if result.registered else "finished"


def summary_metrics(result: StudyResult, scored: CandidateResult | BaselineResult) -> Metrics:
    metrics = _comparison(scored.versus_chosen)
    for side, scores in (("train", scored.train), ("val", scored.val)):
        for name, series in scores.items():
            metrics |= {f"{side}_{name}_mean": series.mean, f"{side}_{name}_std": series.std}
    if isinstance(scored, BaselineResult):
        return metrics | _test_metrics(scored.test)
    if scored.interval:
        metrics[f"val_{result.metric}_low"] = scored.interval.low
        metrics[f"val_{result.metric}_high"] = scored.interval.high
    return metrics | {"seconds": scored.seconds}


def summary_series(scored: CandidateResult | BaselineResult) -> dict[str, dict[int, float | None]]:
    return {
        f"val_{name}_by_fold": dict(enumerate(series.folds)) for name, series in scored.val.items()
    }


def candidate_tags(result: StudyResult, candidate: CandidateResult) -> dict[str, str]:
    tags: dict[str, str] = {"valflow.status": candidate.status}
    tags["valflow.chosen"] = _flag(candidate.name == result.chosen)
    if candidate.versus_chosen:
        tags["valflow.tied"] = _flag(candidate.versus_chosen.tied)
    if candidate.error:
        tags[ERROR_TAG] = candidate.error
    if reasons := [
        f"val_{k}: {each.undefined}" for k, each in candidate.val.items() if each.undefined
    ]:
        tags["valflow.undefined"] = "\n".join(reasons)
    return tags


def version_tags(result: StudyResult) -> dict[str, str]:
    """The registry lists a version's tags, so these are what versions are told apart by."""
    tags = {"candidate": result.chosen[:500], "dataset": result.dataset[:500]}
    return tags | {safe_key(f"estimate_{result.metric}"): _estimate(result)}


def _estimate(result: StudyResult) -> str:
    estimate, digits = result.estimates[result.metric], Digits.of(result, result.metric)
    interval = f" ({digits.interval(estimate)})" if estimate.low is not None else ""
    return digits(estimate.value) + interval


def fold_name(fold: FoldEvent) -> str:
    place = {
        "fold": f"fold {fold.fold}",
        "inner_fold": f"test {fold.test_split}, fold {fold.fold}",
        "test_fold": f"test {fold.fold}",
    }[fold.kind]
    return f"{fold.candidate[:200]} / {place}"


def fold_params(fold: FoldEvent) -> dict[str, str]:
    params = fold.params | {"fold": str(fold.fold), "repeat": str(fold.repeat)}
    if fold.split_name != f"fold {fold.fold}":
        params["split"] = fold.split_name
    if fold.test_split is not None:
        params["test_split"] = str(fold.test_split)
    return params


def fold_tags(fold: FoldEvent) -> dict[str, str]:
    return {"valflow.undefined": fold.undefined} if fold.undefined else {}


def _test_metrics(scores: Scores | None) -> Metrics:
    metrics: Metrics = {}
    for name, series in (scores or {}).items():
        metrics |= {f"test_{name}": series.mean, f"test_{name}_std": series.std}
    return metrics


def _comparison(comparison: Comparison | None) -> Metrics:
    names = ("difference", "low", "high", "p", "p_adjusted") if comparison else ()
    return {f"versus_chosen_{name}": getattr(comparison, name) for name in names}


def _flag(is_so: bool) -> str:
    return "true" if is_so else "false"


def _git_commit(folder: Path) -> str | None:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=5, check=True)
        return done.stdout.decode("ascii").strip()
    return None
