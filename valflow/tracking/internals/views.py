"""Saved views and deep links for MLflow's UI, whose default table shows no metric or parameter.

MLflow documents neither format, so a test drives both in a browser.
"""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from valflow.results.study import StudyResult
from valflow.support.digests import short_digest
from valflow.tracking.keys import param_key, safe_key

VIEW_TAG = "mlflow.sharedViewState."
STUDIES = "studies"
_LATEST = "latest-"
MOST_PARAMS, LONGEST_PARAM = 20, 80  # MLflow refuses a tag of over 20,000 characters
MOST_METRICS = 6
MOST_LINES = 30  # past this many candidates, charts start with the best 20
NAME_COLUMN = "attributes.`Run Name`"
NARROWEST_NAME, WIDEST_NAME = 190, 400  # pixels

_UNSMOOTHED_STEPS: dict[str, Any] = {"xAxisKey": "step", "lineSmoothness": 0}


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
    return _LATEST + short_digest(dataset)


def tables_of(tags: Mapping[str, str]) -> dict[str, Any]:
    """The columns of all of valflow's views in an experiment, for its pages that use no view."""
    ours = (VIEW_TAG + STUDIES, VIEW_TAG + _LATEST)
    views = [json.loads(tags[key]) for key in sorted(tags) if key.startswith(ours)]
    # The UI compresses the state of a view that someone has saved again.
    states = [json.loads(each["state"]) for each in views if each["state"].startswith("{")]
    if not states:
        return {}
    table = _table([column for state in states for column in state["selectedColumns"]])
    widths = table["columnWidths"]
    for state in states:
        widths |= {
            key: max(each, widths.get(key, 0)) for key, each in state["columnWidths"].items()
        }
    return table


def link(page: str, **query: Any) -> str:
    """An address within the UI, relative so that it holds on any host and port."""
    values = {
        key: each if isinstance(each, str) else _json(each)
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
        "orderByAsc": result.sign < 0,
    }


def _leaderboard(result: StudyResult) -> dict[str, Any]:
    metric = result.metric
    columns = [
        *(_column("metrics", f"val_{metric}_{part}") for part in ("mean", "std")),
        "tags.`valflow.chosen`",
        *(_column("params", name) for name in _hyperparameters(result)),
        _column("metrics", f"train_{metric}_mean"),
        *(_column("metrics", f"val_{name}_mean") for name in _metrics(result)[1:]),
    ]
    names = (each.name for each in result.candidates)
    return {**candidates_search(result), **_table(columns, names), **_charts(result)}


def _folds(result: StudyResult) -> dict[str, Any]:
    columns = [
        *(_column("metrics", f"{side}_{result.metric}") for side in ("val", "train")),
        *(_column("params", name) for name in ["fold", *_hyperparameters(result)]),
    ]
    names = (f"{each.name} / fold 100" for each in result.candidates)
    return {**folds_search(result), **_table(columns, names)}


def _studies(result: StudyResult) -> dict[str, Any]:
    scores = [f"estimate_{result.metric}{part}" for part in ("", "_low", "_high")]
    columns = [
        *(_column("metrics", name) for name in scores),
        *(_column("params", name) for name in ("chosen", "protocol", "rows")),
        "attributes.`Models`",
    ]
    table = _table(columns, [result.dataset])
    table["columnWidths"] |= {"params.`chosen`": 240, "params.`protocol`": 340}
    return {"searchFilter": "tags.`valflow.kind` = 'study'", **table}


def _metrics(result: StudyResult) -> list[str]:
    return list(dict.fromkeys([result.metric, *result.directions]))[:MOST_METRICS]


def _hyperparameters(result: StudyResult) -> list[str]:
    names = dict.fromkeys(param_key(name) for each in result.candidates for name in each.params)
    return [name for name in names if len(name) <= LONGEST_PARAM][:MOST_PARAMS]


def _column(kind: str, key: str) -> str:
    return f"{kind}.`{safe_key(key)}`"


def _table(columns: list[str], names: Iterable[str] = ()) -> dict[str, Any]:
    """Columns in this order, wide enough for their headings and for runs of these names."""
    columns = list(dict.fromkeys(columns))
    widths = {each: _width(each.split("`")[1]) for each in columns}
    widths[NAME_COLUMN] = min(max([NARROWEST_NAME, *map(_width, names)]), WIDEST_NAME)
    return {
        "selectedColumns": columns,
        "columnOrder": ["0", NAME_COLUMN, "runDateAndNestInfo", *columns, "duration"],
        "columnWidths": widths,
    }


def _width(text: str) -> int:
    return max(80, 36 + 7 * len(text))


def _charts(result: StudyResult) -> dict[str, Any]:
    """A section above the one where the UI draws every metric, in alphabetical order."""
    own, rest = "Fold by fold", "Model metrics"
    charts = [{"type": "BAR", "metricKey": safe_key(f"val_{result.metric}_mean")}]
    if len(result.protocol.validation) > 1:
        by_fold = {"type": "LINE", "metricKey": safe_key(f"val_{result.metric}_by_fold")}
        charts.insert(0, by_fold | _UNSMOOTHED_STEPS)
    return {
        "compareRunCharts": [
            {**each, "uuid": each["type"], "metricSectionId": own} for each in charts
        ],
        "compareRunSections": [
            {"uuid": own, "name": own, "display": True, "columns": len(charts), "cardHeight": 420},
            {"uuid": rest, "name": rest, "display": True},
        ],
        "runsHiddenMode": "SHOW_ALL" if len(result.candidates) <= MOST_LINES else "FIRST_20_RUNS",
    }


def _view(key: str, name: str, state: dict[str, Any]) -> dict[str, str]:
    view = {"name": name, "createdAt": int(time.time() * 1000), "state": _json(state)}
    return {VIEW_TAG + key: _json(view)}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
