"""Writes runs through MLflow's client, which works with any store."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from valflow.tracking.store.failures import Stopped
from valflow.tracking.writer.run_record import RunRecord


class ClientRuns:
    def __init__(self, client: Any, at_once: int, stop: threading.Event) -> None:
        self._client, self._at_once, self._stop = client, at_once, stop

    def write(self, records: list[RunRecord]) -> None:
        """Fills in the `run_id` of new runs. The first failure cancels those not yet begun."""
        with ThreadPoolExecutor(self._at_once) as pool:
            list(pool.map(self._write, records))

    def _write(self, record: RunRecord) -> None:
        if self._stop.is_set():
            raise Stopped
        client, tags, status = self._client, record.tags, record.status
        if record.run_id is None:
            run = client.create_run(record.experiment_id, record.start, tags, record.name)
            record.run_id, tags = run.info.run_id, {}
            status = None if status == "RUNNING" else status
        client.log_batch(
            record.run_id,
            [Metric(*point) for point in record.points()],
            [Param(*each) for each in record.params.items()],
            [RunTag(*each) for each in tags.items()],
        )
        if status == "RUNNING":
            client.update_run(record.run_id, status)
        elif status:
            client.set_terminated(record.run_id, status, record.end)
