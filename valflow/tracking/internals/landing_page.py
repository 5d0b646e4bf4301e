"""What `valflow ui` adds to MLflow's page, so that a view outlasts Back and a reload.

MLflow applies a saved view once, moves its search into the address, and from then on takes the
columns and charts from the browser's storage. The script answers that reading with the view's.
"""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from mlflow.exceptions import MlflowException

from valflow.tracking.internals import views
from valflow.tracking.store.store import Store
from valflow.tracking.store.stored import latest_study
from valflow.tracking.writer import front_page

LANDING_PATH, STATE_PATH = "/valflow", "/valflow/state"

_SCRIPT = """<script>(() => {
const { latest, landing, statePath } = SETTINGS;
const keyInAddress = () =>
  new URLSearchParams(location.hash.split("?")[1]).get("viewStateShareKey") ?? "";
// This tab came for the latest study, still lists its runs, and there is a later one now.
const cameFor = new URLSearchParams(location.search).get("latest");
const listed = location.hash.split("/runs?")[1] ?? "";
if (cameFor && listed.includes(cameFor) && cameFor !== latest) location.replace(landing);

// A new browser starts in the GenAI view, with an assistant over half the window.
localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");

const read = Storage.prototype.getItem;
Storage.prototype.getItem = function (name) {
  const stored = read.call(this, name);
  const experiment = /-ExperimentPage-\\["(\\d+)"\\]-/.exec(name)?.[1];
  const own = experiment ? JSON.parse(stored) : null;
  const hasScores = own?.selectedColumns?.some((column) => column.startsWith("metrics."));
  if (!experiment || (hasScores && !keyInAddress())) return stored;
  const request = new XMLHttpRequest();  // MLflow reads its state synchronously
  const query = new URLSearchParams({ experiment, key: keyInAddress() });
  request.open("GET", `${statePath}?${query}`, false);
  try {
    request.send();
    return JSON.stringify({ ...own, ...JSON.parse(request.responseText) });
  } catch {
    return stored;
  }
};

// Between two views of one experiment, MLflow does not read its state again.
let shown = keyInAddress();
for (const method of ["pushState", "replaceState"]) {
  const change = history[method];
  history[method] = function (...given) {
    change.apply(this, given);
    shown = keyInAddress();
  };
}
addEventListener("popstate", () => {
  if (shown && shown !== keyInAddress() && /\\/runs\\?/.test(location.hash)) location.reload();
  shown = keyInAddress();
});
})()</script>"""


def with_script(index: str, store: Store) -> str:
    """MLflow's page, with the script ahead of its own."""
    settings = {"latest": _latest_id(store), "landing": LANDING_PATH, "statePath": STATE_PATH}
    return index.replace("<head>", "<head>" + _SCRIPT.replace("SETTINGS", json.dumps(settings)), 1)


def landing_address(store: Store) -> str:
    """Where the printed link leads. On the way, the views of deleted studies go."""
    if study := latest_study(store):
        client = store.client
        experiment = client.get_experiment(study.info.experiment_id)
        folds = client.get_experiment_by_name(f"{experiment.name}-folds")
        with contextlib.suppress(MlflowException):  # a store that may only be read
            front_page.tidy(client, experiment.experiment_id, folds and folds.experiment_id)
    return f"/?latest={_latest_id(store)}{latest_page(store)}"


def latest_page(store: Store) -> str:
    """The leaderboard of this project's latest study; without one, the list of experiments."""
    latest = latest_study(store)
    if latest is None:
        return views.link("experiments")
    study = latest.info
    tags = store.client.get_experiment(study.experiment_id).tags
    for key in sorted(tags, key=lambda each: study.run_id not in each):  # its own first
        if key.startswith(views.VIEW_TAG) and f"'{study.run_id}'" in tags[key]:
            return views.view_link(study.experiment_id, key.removeprefix(views.VIEW_TAG))
    return views.link(f"experiments/{study.experiment_id}/runs/{study.run_id}")


def page_state(tags: Mapping[str, str], key: str) -> dict[str, Any]:
    """A view's state. A page that names no view gets the list of studies, or the latest folds."""
    if key:
        return views.state_of(tags, key)
    latest = views.view_key(next(iter(views.viewed_studies(tags)), None))
    return views.state_of(tags, views.STUDIES) or views.state_of(tags, latest)


def _latest_id(store: Store) -> str:
    latest = latest_study(store)
    return str(latest.info.run_id) if latest else ""
