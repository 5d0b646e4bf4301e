"""The page that `valflow ui` opens: it sets up the browser, then goes to the latest leaderboard.

A new browser starts in MLflow's GenAI view, which hides descriptions, with an assistant over half
the window and no score in any table. MLflow keeps these choices in the browser alone.
"""

import json
from typing import Any

from valflow.tracking.internals.views import VIEW_TAG, link, tables_of, view_key, view_link
from valflow.tracking.store.store import every
from valflow.tracking.store.stored import find_studies

_PAGE = """<!doctype html><title>MLflow</title><script>
const { tables, page } = SETTINGS;
try {
  localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
  for (const [id, table] of Object.entries(tables)) {
    const key = `MLflowLocalStorage-1.1-ExperimentPage-["${id}"]-ReactComponentState`;
    const state = JSON.parse(localStorage.getItem(key)) ?? {};
    // Someone who has picked metrics to show keeps them.
    if (!state.selectedColumns?.some((column) => column.startsWith("metrics."))) {
      localStorage.setItem(key, JSON.stringify({ ...state, ...table }));
    }
  }
} finally {
  location.replace("./" + page);
}
</script>"""


def landing_page(client: Any) -> str:
    experiments = every(client.search_experiments)
    tables = {each.experiment_id: table for each in experiments if (table := tables_of(each.tags))}
    settings = json.dumps({"tables": tables, "page": latest_page(client)})
    return _PAGE.replace("SETTINGS", settings.replace("<", "\\u003c"))


def latest_page(client: Any) -> str:
    """The leaderboard of the study that finished last; without one, the list of experiments."""
    latest = find_studies(client)
    if not latest:
        return link("experiments")
    study, key = latest[0].info, view_key(latest[0].data.tags["valflow.dataset"])
    if study.run_id in client.get_experiment(study.experiment_id).tags.get(VIEW_TAG + key, ""):
        return view_link(study.experiment_id, key)
    # The view is gone, or is that of a later study which has been deleted.
    return link(f"experiments/{study.experiment_id}/runs/{study.run_id}")
