"""Saved views and deep links for MLflow's UI, whose default table shows no metric or parameter."""

import json
import time
from typing import Any
from urllib.parse import quote, urlencode

from valflow.results.study import StudyResult
from valflow.tracking.keys import safe_key

VIEW_TAG = "mlflow.sharedViewState."
LEADERBOARD = "leaderboard"


def saved_views(result: StudyResult, folds_experiment: bool) -> dict[str, str]:
    """The experiment tags to set when a study ends. Each study replaces those of the last."""
    if folds_experiment:
        return _view("folds", "Folds", _runs(result, "fold", f"val_{result.metric}"))
    return _view(
        LEADERBOARD, "Leaderboard", _runs(result, "candidate", f"val_{result.metric}_mean")
    )


def link(page: str, **query: Any) -> str:
    """An address within the UI, relative so that it holds on any host and port."""
    values = {
        key: each if isinstance(each, str) else json.dumps(each) for key, each in query.items()
    }
    return f"#/{page}?{urlencode({**values, 'workflowType': 'machine_learning'}, quote_via=quote)}"


def _runs(result: StudyResult, kind: str, metric: str) -> dict[str, Any]:
    column = f"metrics.`{safe_key(metric)}`"
    return {
        "searchFilter": f"tags.`valflow.study` = '{result.run_id}' and tags.`valflow.kind` = '{kind}'",
        "orderByKey": column,
        "orderByAsc": result.directions[result.metric] == "min",
        "selectedColumns": [column],
    }


def _view(key: str, name: str, state: dict[str, Any]) -> dict[str, str]:
    view = {"name": name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    return {VIEW_TAG + key: json.dumps(view)}
