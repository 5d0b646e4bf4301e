"""Saved views and deep links for MLflow's UI, whose default table shows no metric or parameter.

MLflow documents neither format, so a test drives both in a browser.
"""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from valflow.results.study import StudyResult
from valflow.tracking.keys import param_key, safe_key

VIEW_TAG = "mlflow.sharedViewState."
STUDIES, OF_STUDY = "studies", "study-"
STANDING_TAG, OUTCOME_TAG = "valflow.standing", "valflow.outcome"
ESTIMATE_TAG = "valflow.estimate"  # of the study's own metric, as text
ORDER = "leaderboard_order"
MOST_PARAMS, LONGEST_PARAM = 20, 80  # MLflow refuses a tag of over 20,000 characters
MOST_METRICS = 6
MOST_LINES = 30  # past this many candidates, charts start with the first 20
MOST_POINTS = 320  # that the UI asks for, of one line
NAME_COLUMN = "attributes.`Run Name`"
NARROWEST_NAME, WIDEST_NAME = 190, 400  # pixels

_UNSMOOTHED_STEPS: dict[str, Any] = {"xAxisKey": "step", "lineSmoothness": 0}


def view_key(run_id: str | None) -> str:
    """Each study has its own, so that a page left open never shows one under another's name."""
    return f"{OF_STUDY}{run_id}"


def leaderboard_view(result: StudyResult, study_name: str) -> dict[str, str]:
    metric = result.metric
    columns = [
        _column("tags", STANDING_TAG),
        *(_column("metrics", key) for key in ("rank", f"val_{metric}_mean", f"val_{metric}_std")),
        *(_column("params", name) for name in _hyperparameters(result)),
        _column("metrics", f"train_{metric}_mean"),
        *(_column("metrics", f"val_{name}_mean") for name in _metrics(result)[1:]),
    ]
    table = _table(columns, (each.name for each in result.candidates))
    is_raced = any(each.status == "dropped" for each in result.candidates)
    table["columnWidths"][columns[0]] = 230 if is_raced else 150
    state = {**candidates_search(result), **table, **_charts(result)}
    return _view(view_key(result.run_id), f"Leaderboard: {study_name}", state)


def folds_view(result: StudyResult, study_name: str) -> dict[str, str]:
    sides = ["val", "train", *(["test"] if result.test else [])]
    places = ["fold", *(["test_split"] if len(result.protocol.test) > 1 else [])]
    columns = [
        *(_column("metrics", f"{side}_{result.metric}") for side in sides),
        *(_column("params", name) for name in [*places, *_hyperparameters(result)]),
    ]
    names = (f"{each.name} / fold 100" for each in result.candidates)
    state = {**folds_search(result), **_table(columns, names)}
    return _view(view_key(result.run_id), f"Folds: {study_name}", state)


def studies_view(result: StudyResult, tags: Mapping[str, str]) -> dict[str, str]:
    """It keeps the estimates that the experiment's view has, for the studies that went by those."""
    own = [_column("metrics", f"estimate_{result.metric}{part}") for part in ("", "_low", "_high")]
    earlier = state_of(tags, STUDIES).get("selectedColumns", [])
    scores = list(dict.fromkeys([*own, *(each for each in earlier if each.startswith("metrics."))]))
    columns = [
        _column("tags", OUTCOME_TAG),
        _column("tags", ESTIMATE_TAG),
        *scores[: 3 * MOST_METRICS],
        *(_column("params", name) for name in ("chosen", "protocol", "rows")),
        "attributes.`Models`",
    ]
    table = _table(columns)
    table["columnWidths"] |= {
        NAME_COLUMN: WIDEST_NAME,
        columns[0]: 160,
        columns[1]: 270,
        "params.`chosen`": 240,
        "params.`protocol`": 340,
    }
    return _view(STUDIES, "Studies", {"searchFilter": "tags.`valflow.kind` = 'study'", **table})


def state_of(tags: Mapping[str, str], key: str) -> dict[str, Any]:
    """Empty if there is no such view, or the UI has compressed it in saving it again."""
    state = json.loads(tags.get(VIEW_TAG + key, "{}")).get("state", "")
    return dict(json.loads(state)) if state.startswith("{") else {}


def viewed_studies(tags: Mapping[str, str]) -> list[str]:
    """The run ids of the studies that have a view in an experiment, the newest first."""
    keys = [key for key in tags if key.startswith(VIEW_TAG + OF_STUDY)]
    keys.sort(key=lambda key: -json.loads(tags[key])["createdAt"])
    return [key.removeprefix(VIEW_TAG + OF_STUDY) for key in keys]


def link(page: str, **query: Any) -> str:
    """An address within the UI, relative so that it holds on any host and port."""
    values = {
        key: each if isinstance(each, str) else _json(each)
        for key, each in {**query, "workflowType": "machine_learning"}.items()
    }
    return f"#/{page}?{urlencode(values, quote_via=quote)}"


def view_link(experiment_id: str, key: str, **search: Any) -> str:
    """With a `search`, MLflow itself passes the view over; `valflow ui` still shows its columns."""
    return link(f"experiments/{experiment_id}/runs", viewStateShareKey=key, **search)


def candidates_search(result: StudyResult) -> dict[str, Any]:
    """A study's candidates and baseline: the chosen one, then the best first."""
    wanted = f"tags.`mlflow.parentRunId` = '{result.run_id}'"
    return _sorted(wanted, ORDER, ascending=True)


def folds_search(
    result: StudyResult, kind: str = "fold", candidate_run_id: str | None = None
) -> dict[str, Any]:
    """The fold runs of one kind of a study, or of one of its candidates, best first."""
    if candidate_run_id is None:
        owner = f"tags.`valflow.study` = '{result.run_id}'"
    else:
        owner = f"tags.`mlflow.parentRunId` = '{candidate_run_id}'"
    metric = f"{'test' if kind == 'test_fold' else 'val'}_{result.metric}"
    return _sorted(f"{owner} and tags.`valflow.kind` = '{kind}'", metric, result.sign < 0)


def _sorted(wanted: str, metric: str, ascending: bool) -> dict[str, Any]:
    # Unless runs are sorted by a metric, the UI folds them away under their parents.
    return {
        "searchFilter": wanted,
        "orderByKey": _column("metrics", metric),
        "orderByAsc": ascending,
    }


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
    own, rest, folds = "Fold by fold", "Model metrics", len(result.protocol.validation)
    if folds > MOST_POINTS:
        own += f": {MOST_POINTS} of {folds:,} drawn"
    charts = [{"type": "BAR", "metricKey": safe_key(f"val_{result.metric}_mean")}]
    if folds > 1:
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
