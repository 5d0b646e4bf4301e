"""The difference between two stored studies, on the rows that both held out."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd

from valflow.config.scoring import MetricSettings
from valflow.data.dataset import Dataset
from valflow.errors import InputError
from valflow.metrics.metric import Metric
from valflow.metrics.resolve import resolve_metrics
from valflow.report.held_out_table import level_from, predictions_from
from valflow.results.folds import Undefined
from valflow.results.records import Comparison
from valflow.results.study import StudyResult
from valflow.runtime.cells import TEXT
from valflow.stats.level import Level
from valflow.stats.paired import Paired, compared
from valflow.stats.pooling import Pooled
from valflow.tracking.store.stored import StoredStudy


def why_unpaired(study: StoredStudy, reference: StoredStudy, level: str) -> str | None:
    for artifact, columns, reason in (
        ("splits.parquet", "^(fold|role|position|count)$", "their splits differ"),
        ("predictions.parquet", "^(actual.*|weight)$", "their data differ"),
    ):
        ours, theirs = (
            _rows(each, artifact, level).filter(regex=columns) for each in (study, reference)
        )
        if not ours.equals(theirs):
            return reason
    return None


@np.errstate(all="ignore")
def difference(study: StoredStudy, reference: StoredStudy, level_name: str) -> Comparison:
    """The study minus the reference, on the reference's selection metric."""
    results, name = (study.result, reference.result), reference.result.metric
    tables = [_rows(each, "predictions.parquet", level_name) for each in (study, reference)]
    # Rows go together if either study says that they do.
    owner = int("unit" in tables[1] or "unit" not in tables[0])
    level = level_from(results[owner], tables[owner])
    has_roles = any(each.protocol.group or each.protocol.time for each in results)
    metric = _metric_of(reference, level.dataset)
    if metric is None or (has_roles and level.dataset.groups is None):
        return _over_folds(results, name, level, level_name)

    ours, theirs = (_pooled(level, metric, *each) for each in zip(results, tables, strict=True))
    scores = []
    for result, pooled in zip(results, (ours, theirs), strict=True):
        if isinstance(value := pooled.score(metric), Undefined):
            return Comparison(difference=None, note=value.reason)
        # The estimate has its corrections. Without the baseline's, it is a mean over folds.
        if (level_name == "test") == bool(result.test) and result.baseline.estimates:
            estimate = result.estimates[name]
            if estimate.value is None:
                return Comparison(difference=None, note=estimate.note)
            value = estimate.value
        scores.append(value)
    return compared(ours, theirs, metric, scores[0] - scores[1])


def _rows(study: StoredStudy, artifact: str, level: str) -> pd.DataFrame:
    table = pd.read_parquet(io.BytesIO(study.artifact(artifact)))
    kept = table[table["level"] == level].reset_index(drop=True)
    return kept.astype(dict.fromkeys(kept.select_dtypes("category"), TEXT))


def _metric_of(study: StoredStudy, dataset: Dataset) -> Metric | None:
    """None for an imported one: reading a store runs no code that it names."""
    try:
        settings = MetricSettings.model_validate(study.metric_config(study.result.metric))
        return None if settings.function else resolve_metrics([settings], dataset)[0]
    except (ValueError, InputError):  # part of its definition was a secret
        return None


def _pooled(level: Level, metric: Metric, result: StudyResult, rows: pd.DataFrame) -> Pooled:
    predictions = predictions_from(result.classes, rows)
    return Pooled.of(
        level, list(map(predictions.take, rows.groupby("fold").indices.values())), [metric]
    )


def _over_folds(
    results: tuple[StudyResult, StudyResult], name: str, level: Level, level_name: str
) -> Comparison:
    """From the stored fold scores alone, where the rows cannot be scored again or grouped."""
    ours, theirs = (
        ((each.test or {}) if level_name == "test" else each.chosen_candidate.val)[name]
        for each in results
    )
    if ours.mean is None or theirs.mean is None:
        return Comparison(difference=None, note=ours.undefined or theirs.undefined)
    if level.is_one_sample:
        return Comparison(difference=ours.mean - theirs.mean)
    paired = Paired.over_splits(np.array([ours.folds, theirs.folds], dtype=float), level.overlap)
    return replace(paired, means=np.array([ours.mean, theirs.mean])).versus(1)[0]
