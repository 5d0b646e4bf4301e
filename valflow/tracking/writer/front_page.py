"""An experiment's views and description, kept to the studies that still exist."""

import contextlib
from typing import Any

from mlflow.exceptions import MlflowException

from valflow.tracking.internals import views
from valflow.tracking.writer.descriptions import EXPERIMENT_OPENING, experiment_description
from valflow.tracking.writer.layout import DESCRIPTION_TAG

MOST_VIEWS = 30  # the UI lets nobody save a view once there are 40


def tidy(client: Any, experiment_id: str, folds_experiment_id: str | None) -> None:
    """Deletes the views of deleted and of old studies, and links to the newest of the rest."""
    tags = client.get_experiment(experiment_id).tags
    if not (viewed := views.viewed_studies(tags)):
        return
    both = [experiment_id, *filter(None, [folds_experiment_id])]
    ids = ", ".join(f"'{each}'" for each in viewed)
    found = client.search_runs([experiment_id], f"attributes.run_id IN ({ids})")
    alive = {run.info.run_id: run for run in found}
    kept = [each for each in viewed if each in alive][:MOST_VIEWS]
    for run_id in set(viewed) - set(kept):
        for each in both:
            with contextlib.suppress(MlflowException):  # it has no folds, or another run was first
                client.delete_experiment_tag(each, views.VIEW_TAG + views.view_key(run_id))

    latest: dict[str, Any] = {}
    for run_id in kept:
        latest.setdefault(alive[run_id].data.tags["valflow.dataset"], alive[run_id].info)
    text = experiment_description(experiment_id, {i.run_id: i.run_name for i in latest.values()})
    for each in both:
        written = client.get_experiment(each).tags.get(DESCRIPTION_TAG, "")
        if written != text and (not written or written.startswith(EXPERIMENT_OPENING)):
            client.set_experiment_tag(each, DESCRIPTION_TAG, text)
