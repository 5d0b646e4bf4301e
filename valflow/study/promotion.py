"""Whether a study's model takes the alias from its holder.

A holder that was refitted has seen most of the rows that are held out here. For those, it is
judged by the predictions that its own study held out; for newer rows, the stored model is asked.
"""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from valflow.config.settings import TrackingSettings
from valflow.data.row_keys import RowKeys
from valflow.errors import ValflowError
from valflow.report.held_out_table import predictions_from
from valflow.report.sentences import promotion_in_words
from valflow.results.study import Comparison, Promotion, StudyResult
from valflow.runtime.predictions import Predictions
from valflow.serving.stored_model import StoredModel
from valflow.stats.challenge import on_paired_rows, shown_to_be
from valflow.stats.level import Folds, levels_of
from valflow.stats.paired import unpaired
from valflow.stats.pooling import Pooled
from valflow.study.plan import StudyPlan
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
        method, versus, rows = self._compared(holder)
        shown = shown_to_be(versus, self._result.sign)
        moved = shown == "better" if promotion.rule == "better" else shown != "worse"
        evidence = versus.model_dump(include={"difference", "low", "high", "note"})
        return promotion.model_copy(
            update={"moved": moved, "method": method, "rows": rows, **evidence}
        )

    def _compared(self, holder: Holder) -> tuple[str, Comparison, int]:
        ours, file = self._result, holder.study_folder / "result.json"
        if not file.is_file():
            return "none", Comparison(difference=None, note="the store has no study for it"), 0
        theirs = StudyResult.model_validate_json(file.read_bytes())
        if (theirs.task, theirs.target) != (ours.task, ours.target):
            return "none", Comparison(difference=None, note="it predicts another target"), 0
        try:
            paired, rows = self._paired(holder, theirs)
        except ValflowError as error:
            paired, rows = Comparison(difference=None, note=str(error).rstrip(".")), 0
        if paired.difference is not None:
            return "paired", paired, rows
        if ours.metric not in theirs.estimates or theirs.positive != ours.positive:
            note = f"{paired.note}, and its study has no {ours.metric} that means the same"
            return "none", Comparison(difference=None, note=note), 0
        versus = unpaired(ours.estimates[ours.metric], theirs.estimates[ours.metric])
        versus.note = "; ".join(filter(None, [paired.note, versus.note]))
        return "none" if versus.difference is None else "estimates", versus, 0

    def _paired(self, holder: Holder, theirs: StudyResult) -> tuple[Comparison, int]:
        ours, plan, keys_file = self._result, self._plan, holder.study_folder / "rows.parquet"
        estimate = ours.estimates[ours.metric]
        if estimate.value is None:
            raise UnpairedError(f"this study has no estimate: {estimate.note}")
        if holder.model_folder is None:
            raise UnpairedError("its files cannot be read")
        if not keys_file.is_file():
            raise UnpairedError("it was stored without the keys of its rows")
        if not set(theirs.classes or ()) <= set(ours.classes or ()):
            raise UnpairedError("it has classes that these rows lack")
        model, keys = StoredModel(holder.model_folder), RowKeys.from_parquet(keys_file.read_bytes())
        typed = plan.raw.typed(model.inputs)
        positions, is_sure = keys.find(model.features(typed, "these rows"), plan.raw)
        if not is_sure and np.mean(positions >= 0) < 0.5:
            raise UnpairedError("its features are too coarse to tell which rows it trained on")

        stored = pd.read_parquet(
            io.BytesIO((holder.study_folder / "predictions.parquet").read_bytes())
        )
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
        joined = Predictions.joined([predictions_from(ours.classes, t) for t in tables if len(t)])
        by_row = np.full(len(typed), -1)
        by_row[order] = np.arange(len(order))
        return on_paired_rows(
            self._held_out, joined.take(by_row), by_row >= 0, plan.metric, estimate.correction
        )
