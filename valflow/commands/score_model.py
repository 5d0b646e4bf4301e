"""`valflow score`: a stored model and labelled rows in, their scores and a logged run out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from valflow.config.datasets import DatasetSettings, ReadSettings
from valflow.data.new_rows import read_like_training
from valflow.data.read.frames import table_of_frame
from valflow.data.read.table import Table
from valflow.report.html.score_page import render_score
from valflow.report.tables import as_parquet
from valflow.results.later_score import ScoreResult
from valflow.serving.stored_model import StoredModel
from valflow.study.origin import Origin
from valflow.study.scoring_later import score_rows_of
from valflow.support.secrets import redact
from valflow.support.snapshot import importing_from
from valflow.tracking.autolog import without_autologging
from valflow.tracking.store.stored import explained, model_folder, open_store, study_behind

NO_STUDY = "valflow-scores"  # the experiment, for a model whose study is not in the store


@dataclass(repr=False, eq=False)
class Score:
    """What `valflow.score` returns. Every key of the JSON is an attribute too."""

    result: ScoreResult
    predictions: pd.DataFrame  # for the rows that were scored

    def to_json(self) -> str:
        return self.result.model_dump_json()

    def __getattr__(self, name: str) -> Any:
        if name not in ScoreResult.model_fields:
            raise AttributeError(f"A score has no {name!r}.")
        return getattr(self.result, name)

    def __repr__(self) -> str:
        return f"Score({self.result.verdict})"


def score_data(
    model: str, data: str | pd.DataFrame, tracking_uri: str | None, read: ReadSettings | None
) -> Score:
    with (
        model_folder(model, tracking_uri) as folder,
        importing_from([Path.cwd()]),
        without_autologging(),
    ):
        stored, store = StoredModel(folder), open_store(tracking_uri, may_be_new=True)
        origin = Origin(stored, study_behind(store, stored.about.get("run_id")))
        # Its markers and formats are the training file's, unless others are given.
        trained = ReadSettings(**stored.inputs.read)
        given = (read or ReadSettings()).model_dump(exclude_defaults=True)
        cells = trained.model_dump(include={"missing", "date_format"}) | given
        settings = origin.settings(ReadSettings(**cells))
        table = _table(data, stored, settings, read or ReadSettings())
        uri = origin.result.model_uri if origin.result else None
        result, predictions = score_rows_of(table, settings, stored, origin, uri or redact(model))
    if isinstance(data, pd.DataFrame):
        predictions["row"] = data.index.to_flat_index().take(predictions["row"])

    from valflow.tracking.writer.score_run import ScoreRun

    experiment = origin.study.experiment if origin.study else NO_STUDY
    with explained(store):
        run = ScoreRun(store, experiment, result)
        result = result.model_copy(update={"run_id": run.info.run_id})
        files = {
            "score.json": result.model_dump_json().encode(),
            "predictions.parquet": as_parquet(predictions),
            "report.html": render_score(experiment, result, predictions).encode(),
        }
        run.finish(result, files)
    return Score(result, predictions)


def _table(
    data: str | pd.DataFrame, model: StoredModel, settings: DatasetSettings, read: ReadSettings
) -> Table:
    roles = [*filter(None, [settings.group, settings.weight]), *(settings.time or [])]
    if not isinstance(data, str):
        return table_of_frame(
            data, [*model.inputs.rules, *settings.target, *roles, *settings.segments]
        )
    as_written = [name for name, kind in settings.types.items() if kind != "numeric"]
    return read_like_training(data, model.inputs, as_written, read)
