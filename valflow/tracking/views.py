"""Saved views and deep links for MLflow's UI, whose default table shows no metric or parameter.

MLflow documents neither format, so a test drives both in a browser.
"""

import json
import time
from typing import Any
from urllib.parse import quote, urlencode

from valflow.results.study import StudyResult
from valflow.tracking.keys import param_key, safe_key, short_digest

VIEW_TAG = "mlflow.sharedViewState."
STUDIES = "studies"
MOST_PARAMS = 20
MOST_METRICS = 6
NAME_COLUMN = "attributes.`Run Name`"


def saved_views(result: StudyResult, folds_experiment: bool) -> dict[str, str]:
    """The experiment tags to set when a study ends. It replaces the views of its dataset."""
    key, dataset = view_key(result.dataset), result.dataset[:100]
    if folds_experiment:
        return _view(key, f"Folds: {dataset}", _folds(result))
    return {
        **_view(STUDIES, "Studies", _studies(result)),
        **_view(key, f"Leaderboard: {dataset}", _leaderboard(result)),
    }


def view_key(dataset: str) -> str:
    return "latest-" + short_digest(dataset)


def link(page: str, **query: Any) -> str:
    """An address within the UI, relative so that it holds on any host and port."""
    values = {
        key: each if isinstance(each, str) else json.dumps(each, separators=(",", ":"))
        for key, each in {**query, "workflowType": "machine_learning"}.items()
    }
    return f"#/{page}?{urlencode(values, quote_via=quote)}"


def view_link(experiment_id: str, key: str) -> str:
    return link(f"experiments/{experiment_id}/runs", viewStateShareKey=key)


def candidates_search(result: StudyResult) -> dict[str, Any]:
    """A study's candidates and baseline, best first."""
    wanted = f"tags.`mlflow.parentRunId` = '{result.run_id}'"
    return _sorted(result, wanted, f"val_{result.metric}_mean")


def folds_search(result: StudyResult, candidate_run_id: str | None = None) -> dict[str, Any]:
    """The validation folds of a study, or of one of its candidates, best first."""
    if candidate_run_id is None:
        owner = f"tags.`valflow.study` = '{result.run_id}'"
    else:
        owner = f"tags.`mlflow.parentRunId` = '{candidate_run_id}'"
    return _sorted(result, f"{owner} and tags.`valflow.kind` = 'fold'", f"val_{result.metric}")


def _sorted(result: StudyResult, wanted: str, metric: str) -> dict[str, Any]:
    # Unless runs are sorted by a metric, the UI folds them away under their parents.
    return {
        "searchFilter": wanted,
        "orderByKey": _column("metrics", metric),
        "orderByAsc": result.directions[result.metric] == "min",
    }


def _leaderboard(result: StudyResult) -> dict[str, Any]:
    metric = result.metric
    scores = [f"val_{metric}_mean", f"val_{metric}_std", f"train_{metric}_mean"]
    columns = [
        *(_column("metrics", name) for name in scores),
        "tags.`valflow.chosen`",
        *(_column("params", name) for name in ["model", *_hyperparameters(result)]),
        *(_column("metrics", f"val_{name}_mean") for name in _metrics(result)[1:]),
    ]
    charts = {f"val_{metric}_by_fold": "LINE", f"val_{metric}_mean": "BAR"}
    return {**candidates_search(result), **_table(columns), **_charts(charts)}


def _folds(result: StudyResult) -> dict[str, Any]:
    columns = [
        *(_column("metrics", f"{side}_{result.metric}") for side in ("val", "train")),
        *(_column("params", name) for name in ["candidate", "fold", *_hyperparameters(result)]),
    ]
    return {**folds_search(result), **_table(columns)}


def _studies(result: StudyResult) -> dict[str, Any]:
    scores = [f"estimate_{result.metric}{part}" for part in ("", "_low", "_high")]
    columns = [
        *(_column("metrics", name) for name in scores),
        "tags.`valflow.choice`",
        *(_column("params", name) for name in ("protocol", "rows")),
        "attributes.`Models`",
    ]
    return {"searchFilter": "tags.`valflow.kind` = 'study'", **_table(columns)}


def _metrics(result: StudyResult) -> list[str]:
    return list(dict.fromkeys([result.metric, *result.directions]))[:MOST_METRICS]


def _hyperparameters(result: StudyResult) -> list[str]:
    names = dict.fromkeys(param_key(name) for each in result.candidates for name in each.params)
    return list(names)[:MOST_PARAMS]


def _column(kind: str, key: str) -> str:
    return f"{kind}.`{safe_key(key)}`"


def _table(columns: list[str]) -> dict[str, Any]:
    return {"selectedColumns": list(dict.fromkeys(columns)), "runsHiddenMode": "SHOW_ALL"}


def _charts(kinds: dict[str, str]) -> dict[str, Any]:
    """The charts to show above those that the UI draws, in alphabetical order, of every metric."""
    sections = ["Fold by fold", "Model metrics"]
    charts = [
        {"uuid": key, "type": kind, "metricKey": safe_key(key), "metricSectionId": sections[0]}
        for key, kind in kinds.items()
    ]
    return {
        "compareRunCharts": charts,
        "compareRunSections": [{"uuid": name, "name": name, "display": True} for name in sections],
    }


def _view(key: str, name: str, state: dict[str, Any]) -> dict[str, str]:
    view = {"name": name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    return {VIEW_TAG + key: json.dumps(view)}
