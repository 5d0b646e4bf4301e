"""A stored model on new rows with labels. Nothing is fitted."""

import numpy as np
import pandas as pd

from valflow.checks import undercovered
from valflow.config.datasets import DatasetSettings
from valflow.data.labelled_rows import labelled_rows
from valflow.data.new_rows import RawRows
from valflow.data.read.table import Table
from valflow.errors import InputError
from valflow.report.held_out_table import predictions_from, predictions_table
from valflow.report.later_sentences import later_verdict, versus_promised
from valflow.results.folds import Split
from valflow.results.later_score import ScoreResult
from valflow.results.study import Finding
from valflow.serving.stored_model import StoredModel
from valflow.stats.absent_classes import ABSENT, over_every_class
from valflow.stats.breakdown import by_class, by_segment
from valflow.stats.challenge import shown_to_be
from valflow.stats.conformal import coverage_of
from valflow.stats.decision_curve import decision_curve
from valflow.stats.intervals import estimates_of
from valflow.stats.lead import guess_of, guessing, lead
from valflow.stats.level import Level
from valflow.stats.paired import unpaired
from valflow.stats.pooling import Pooled
from valflow.study.origin import Origin
from valflow.support.phrases import counted


@np.errstate(all="ignore")
def score_rows_of(
    table: Table, settings: DatasetSettings, model: StoredModel, origin: Origin, model_uri: str
) -> tuple[ScoreResult, pd.DataFrame]:
    """The result, and the predictions for the rows that were scored."""
    study, source = origin.result, table.source
    dataset, raw = labelled_rows(study.dataset if study else "data", table, settings, origin.target)
    typed = raw.typed(model.inputs)
    is_seen, about_rows = _seen(origin, model.features(typed, source), raw, dataset.y)
    if not len(new := np.flatnonzero(~is_seen)):
        raise InputError(
            f"The model trained on all {counted(len(dataset), 'row')} of {source}, so their scores "
            "would flatter it. Give it rows that came after, or from elsewhere."
        )
    typed, (metrics, metric) = typed.iloc[new], origin.metrics(dataset)
    split = Split("new rows", new, np.arange(len(dataset)))
    level = Level(dataset, [split])
    predictions = predictions_from(model.classes, model.table(typed, source))
    scored = Pooled.of(level, [predictions], metrics)
    seed = study.seed if study else 0
    estimates = estimates_of(scored, metrics, seed)
    segments = by_segment(scored, metrics, estimates, seed, metric)

    final = study and study.final
    guess = final.guess if final and final.guess else guess_of(dataset, new)
    if not (final and final.guess):
        origin.unknown.append("the baseline's guess in training, so it guesses from these rows")
    guessed = (
        dataset.baseline.take(new)
        if dataset.baseline
        else guessing(dataset, guess, len(new), metric)
    )
    if study and study.baseline.rule and not dataset.baseline:
        origin.unknown.append(
            f"its study's baseline, {study.baseline.rule}, so a constant guess stands in, which is "
            "easier to beat"
        )
    baseline = Pooled.of(level, [guessed], metrics)
    bounded = study.prediction_interval if study and predictions.bounds is not None else None
    coverage = bounded and coverage_of(bounded, scored, seed)
    estimates = {m.name: over_every_class(estimates[m.name], m, scored, None) for m in metrics}
    of_baseline, versus = lead(baseline, scored, estimates, metrics, metric)
    promised = {n: e for n, e in (study.estimates if study else {}).items() if n in estimates}
    is_comparable = metric.name in promised and not metric.formula.is_total(scored.rows)
    is_comparable &= ABSENT not in (estimates[metric.name].note or "")
    result = ScoreResult(
        model_uri=model_uri,
        source=source,
        study_run_id=study and study.run_id,
        dataset=dataset.name,
        task=dataset.task,
        rows=len(new),
        seen_rows=None if origin.keys is None else int(is_seen.sum()),
        target=dataset.target,
        classes=model.classes,
        positive=None if dataset.positive is None else (model.classes or [])[dataset.positive],
        metric=metric.name,
        directions={each.name: each.direction for each in metrics},
        estimates=estimates,
        promised=promised,
        baseline=of_baseline,
        versus_baseline=versus,
        versus_promised=unpaired(estimates[metric.name], promised[metric.name])
        if is_comparable
        else None,
        threshold=final.threshold if final else None,
        by_class=by_class(scored),
        segments=segments,
        prediction_interval=coverage,
        decision_curve=decision_curve(scored),
        findings=[
            *filter(None, [model.drift(typed, source)]),
            *origin.findings,
            *about_rows,
            *dataset.findings,
        ],
    )
    result.findings[:0] = filter(None, [undercovered.check(result)])
    shown = result.versus_promised and shown_to_be(result.versus_promised, metric.sign)
    if shown == "worse":
        result.findings.insert(0, Finding(code="below-promise", message=versus_promised(result)))
    elif shown == "better":
        message = (
            "The score is better than the study promised by more than chance. Check that these are "
            "not its training rows with changed values, and that no column gives the target away."
        )
        result.findings.insert(0, Finding(code="above-promise", message=message))
    result = result.model_copy(update={"verdict": later_verdict(result)})
    return result, predictions_table(dataset, [("test", 0, split, predictions)])


def _seen(
    origin: Origin, features: pd.DataFrame, raw: RawRows, y: np.ndarray
) -> tuple[np.ndarray, list[Finding]]:
    """Which rows the model trained on."""
    if (keys := origin.keys) is None:
        return np.zeros(len(features), dtype=bool), []
    positions, is_sure = keys.find(features, raw, y)
    is_seen, findings = (positions >= 0) & keys.trained[positions], []
    if not is_sure:
        origin.unknown.append(
            "which rows it trained on, but for those in their old order, as its features are too "
            "coarse to tell rows apart"
        )
    if keys.group and (known := np.count_nonzero(keys.in_trained_groups(raw) & ~is_seen)):
        message = (
            f"{known:,} of the new rows are of a `{keys.group[0]}` that the model trained on. They "
            "are scored, though its study promised scores for new ones."
        )
        findings.append(Finding(code="known-groups", message=message))
    return is_seen, findings
