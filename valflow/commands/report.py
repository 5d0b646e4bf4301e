"""A finished study's report, from what the store holds."""

import io
from collections.abc import Iterator

import pandas as pd

from valflow.report.html.anonymous import anonymous
from valflow.report.html.page import render_report, report_sections
from valflow.report.methods import texts_of
from valflow.results.study import Ranking
from valflow.tracking.store.stored import StoredStudy, read_study


def stored_report(run: str, tracking_uri: str | None, has_identifiers: bool = False) -> str:
    study = read_study(run, tracking_uri)
    config, (predictions, ranking) = study.artifact("config.yaml").decode(), _parts_of(study)
    return render_report(
        study.experiment, study.result, predictions, config, ranking, has_identifiers
    )


def stored_files(
    run: str, tracking_uri: str | None, has_identifiers: bool = False
) -> Iterator[tuple[str, bytes]]:
    """The report's figures, tables and texts, by name."""
    from valflow.report.html.as_files import files_of

    study = read_study(run, tracking_uri)
    result = study.result if has_identifiers else anonymous(study.result)
    yield from files_of(report_sections(result, *_parts_of(study)))
    yield from texts_of(result).items()


def _parts_of(study: StoredStudy) -> tuple[pd.DataFrame, Ranking | None]:
    predictions = pd.read_parquet(io.BytesIO(study.artifact("predictions.parquet")))
    if not study.has_artifact("ranking.json"):
        return predictions, None
    return predictions, Ranking.model_validate_json(study.artifact("ranking.json"))
