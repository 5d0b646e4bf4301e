"""The Markdown that MLflow's UI shows on a run's page."""

from collections.abc import Mapping

from valflow.results.study import StudyResult
from valflow.tracking.views import link


def study_description(
    result: StudyResult,
    experiment_id: str,
    folds_experiment_id: str | None,
    fold_run_ids: Mapping[str, list[str]],
) -> str:
    return f"[Report]({link(f'experiments/{experiment_id}/runs/{result.run_id}/artifacts/report.html')})"


def candidate_description(
    result: StudyResult,
    name: str,
    experiment_id: str,
    folds_experiment_id: str | None,
    fold_run_ids: list[str],
) -> str:
    return f"[Study]({link(f'experiments/{experiment_id}/runs/{result.run_id}')})"
