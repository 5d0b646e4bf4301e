"""A finished study's report, from what the store holds."""

import io

import pandas as pd

from valflow.report.html.page import render_report
from valflow.results.study import Ranking
from valflow.tracking.store.stored import read_study


def stored_report(run: str, tracking_uri: str | None, has_identifiers: bool = False) -> str:
    study = read_study(run, tracking_uri)
    predictions = pd.read_parquet(io.BytesIO(study.artifact("predictions.parquet")))
    config = study.artifact("config.yaml").decode()
    ranking = None
    if study.has_artifact("ranking.json"):
        ranking = Ranking.model_validate_json(study.artifact("ranking.json"))
    return render_report(
        study.experiment, study.result, predictions, config, ranking, has_identifiers
    )
