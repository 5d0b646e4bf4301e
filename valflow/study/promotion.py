"""Whether a study's model takes the alias from its holder.

A holder that was refitted has seen most of the rows that are held out here. For those, it is
judged by the predictions that its own study held out; for newer rows, the stored model is asked.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from valflow.config.settings import TrackingSettings
from valflow.data.filters import same_labels
from valflow.data.row_keys import RowKeys
from valflow.errors import ValflowError
from valflow.report.held_out_table import predictions_from
from valflow.report.sentences import promotion_in_words
from valflow.results.records import Comparison
from valflow.results.study import Finding, Promotion, StudyResult
from valflow.runtime.predictions import Predictions
from valflow.serving.stored_model import StoredModel
from valflow.stats.challenge import doubt_about, on_paired_rows, shown_to_be
from valflow.stats.level import Folds, levels_of
from valflow.stats.paired import unpaired
from valflow.stats.pooling import Pooled
from valflow.study.plan import StudyPlan
from valflow.support.phrases import quoted
from valflow.tracking.messages import Holder
from valflow.tracking.tracker import TrackedStudy


class UnpairedError(ValflowError):
    """Why the holder cannot be scored on the new study's rows."""


class Challenge:
    """One study's claim to an alias."""

    def __init__(self, plan: StudyPlan, result: StudyResult, held_out: Folds) -> None:
        """`held_out` are the folds that the study's estimates are of."""
        validation, test = levels_of(plan.dataset, plan.splits)
        self._plan, self._result = plan, result
        self._held_out = Pooled(test if test.splits else validation, held_out)

    def settle(
        self, tracked: TrackedStudy, name: str, version: int, settings: TrackingSettings
    ) -> Promotion:
        assert settings.alias
        promotion = Promotion(
            alias=settings.alias,
            rule=settings.promote,
            moved=True,
            to_version=version,
            metric=self._result.metric,
        )
        while True:  # another study may take the alias while this one compares
            with tempfile.TemporaryDirectory() as folder:
                decided = self._decided(
                    promotion, tracked.holder(name, settings.alias, Path(folder))
                )
            decided.sentence = promotion_in_words(self._result, decided)
            if tracked.settle(name, decided):
                return decided

    def _decided(self, promotion: Promotion, holder: Holder | None) -> Promotion:
        promotion = promotion.model_copy(update={"from_version": holder and holder.version})
        if holder is None or holder.version == promotion.to_version or promotion.rule == "always":
            return promotion
        file = holder.study_folder / "result.json"
        theirs = StudyResult.model_validate_json(file.read_bytes()) if file.is_file() else None
        method, versus, rows = self._compared(holder, theirs)
        shown, doubt = shown_to_be(versus, self._result.sign), None
        if theirs and theirs.target == self._result.target and shown != "worse":
            doubt = doubt_about(self._result, theirs, versus)
        moved = shown == "better" if promotion.rule == "better" else shown != "worse"
        evidence = versus.model_dump(include={"difference", "low", "high", "note"})
        evidence |= {"method": method, "rows": rows, "doubt": doubt}
        return promotion.model_copy(update={"moved": moved and not doubt, **evidence})

    def _compared(self, holder: Holder, theirs: StudyResult | None) -> tuple[str, Comparison, int]:
        ours = self._result
        if theirs is None:
            return "none", Comparison(difference=None, note="the store has no study for it"), 0
        if (theirs.task, theirs.target) != (ours.task, ours.target):
            return "none", Comparison(difference=None, note="it predicts another target"), 0
        try:
            paired, rows, drift = self._paired(holder, theirs)
        except ValflowError as error:
            paired, rows, drift = Comparison(difference=None, note=str(error).rstrip(".")), 0, None
        by_estimates = _by_estimates(ours, theirs)
        if paired.difference is not None:
            # Units or codes that changed in the export would lame the holder alone.
            if not (drift and shown_to_be(by_estimates, ours.sign) == "worse"):
                return "paired", paired, rows
            paired.note = f"{quoted(drift.columns)} moved far from its training rows"
        by_estimates.note = "; ".join(filter(None, [paired.note, by_estimates.note]))
        return "none" if by_estimates.difference is None else "estimates", by_estimates, 0

    def _paired(
        self, holder: Holder, theirs: StudyResult
    ) -> tuple[Comparison, int, Finding | None]:
        ours, plan, keys_file = self._result, self._plan, holder.study_folder / "rows.parquet"
        estimate = ours.estimates[ours.metric]
        if estimate.value is None:
            raise UnpairedError(f"this study has no estimate: {estimate.note}")
        if holder.model_folder is None:
            raise UnpairedError("its files cannot be read")
        if not keys_file.is_file():
            raise UnpairedError("it was stored without the keys of its rows")
        classes, y = _as_they_spell(ours, theirs), plan.dataset.y
        if not set(theirs.classes or ()) <= set(classes or ()):
            raise UnpairedError("it has classes that these rows lack")
        model, keys = StoredModel(holder.model_folder), RowKeys.from_parquet(keys_file.read_bytes())
        typed = plan.raw.typed(model.inputs)
        if classes:
            y = pd.Index(theirs.classes or []).get_indexer(pd.Index(classes))[y]
        positions, is_sure = keys.find(model.features(typed, "these rows"), plan.raw, y)
        if not is_sure and np.mean(positions >= 0) < 0.5:
            raise UnpairedError("its features are too coarse to tell which rows it trained on")

        stored = pd.read_parquet(holder.study_folder / "predictions.parquet")
        stored = stored.sort_values("level", ascending=False, kind="stable").drop_duplicates(
            "position"
        )
        place = pd.Index(stored["position"]).get_indexer(pd.Index(positions))
        is_trained = (positions >= 0) & keys.trained[positions]
        wanted = np.zeros(len(typed), dtype=bool)
        wanted[np.concatenate([each.scored for each in self._held_out.level.splits])] = True
        # A new row of a subject that it knows would flatter it, as the subject's old rows would.
        asked = np.flatnonzero(wanted & ~is_trained & ~keys.in_trained_groups(plan.raw))
        recalled = np.flatnonzero(wanted & is_trained & (place >= 0))
        tables = [stored.iloc[place[recalled]], model.table(typed.iloc[asked], "these rows")]
        order = np.concatenate([recalled, asked])
        if not len(order):
            raise UnpairedError("it trained on the rows that are held out here")
        joined = Predictions.joined([predictions_from(classes, t) for t in tables if len(t)])
        by_row = np.full(len(typed), -1)
        by_row[order] = np.arange(len(order))
        correction = estimate.correction
        if own := theirs.estimates.get(
            ours.metric
        ):  # the rows that chose the holder flatter it too
            correction -= own.correction * len(recalled) / len(order)
        versus, rows = on_paired_rows(
            self._held_out, joined.take(by_row), by_row >= 0, plan.metric, correction
        )
        return versus, rows, model.drift(typed.iloc[asked], "these rows")


def _as_they_spell(ours: StudyResult, theirs: StudyResult) -> list[Any] | None:
    """Our classes, each as the other study wrote it if it had it."""
    if ours.classes is None:
        return None
    spelled = [(same_labels(each, theirs.classes or []) or [each])[0] for each in ours.classes]
    return spelled if len(set(spelled)) == len(spelled) else ours.classes


def _by_estimates(ours: StudyResult, theirs: StudyResult) -> Comparison:
    others = [each for each in ours.classes or [] if each != ours.positive]
    is_swapped = theirs.positive is not None and same_labels(theirs.positive, others)
    if ours.metric not in theirs.estimates or (is_swapped and ours.metric != "roc_auc"):
        return Comparison(difference=None, note=f"its study has no {ours.metric} to match")
    return unpaired(ours.estimates[ours.metric], theirs.estimates[ours.metric])
