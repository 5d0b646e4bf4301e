"""Writes runs straight into a SQL store's tables, many to a transaction.

The tables are MLflow's to change. So this is used only where they have the expected columns, and
only for as long as the client reads back what was written.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy
from mlflow.exceptions import MlflowException

from valflow.tracking.store.failures import is_outage
from valflow.tracking.store.store import Store
from valflow.tracking.writer.run_record import RunRecord

_METRIC = ("run_uuid", "key", "value", "timestamp", "step", "is_nan")
_COLUMNS = {
    "runs": (
        *("run_uuid", "name", "experiment_id", "user_id", "status", "start_time", "end_time"),
        *("artifact_uri", "lifecycle_stage", "source_type", "source_name", "entry_point_name"),
        *("source_version", "deleted_time"),
    ),
    "params": ("run_uuid", "key", "value"),
    "tags": ("run_uuid", "key", "value"),
    "metrics": _METRIC,
    "latest_metrics": _METRIC,
}
_ALWAYS = ("active", "UNKNOWN", "", "", "", None)  # a new run's last six columns

Rows = dict[str, list[tuple[Any, ...]]]


class BulkRuns:
    """The quick writer of runs, for SQLite and PostgreSQL."""

    FALLING_BACK = (
        "This store's tables are not as valflow knows them, so runs are logged one by one, "
        "which is slower. Upgrade valflow, or set `tracking.fold_runs: false`."
    )

    def __init__(self, store: Store, tables: dict[str, sqlalchemy.Table]) -> None:
        self._store, self._tables = store, tables
        self._locations: dict[str, str] = {}
        self._is_proven = False

    @classmethod
    def if_possible(cls, store: Store, say: Callable[[str], None]) -> "BulkRuns | None":
        if store.engine.dialect.name not in ("sqlite", "postgresql"):
            return None
        schema = sqlalchemy.MetaData()
        schema.reflect(store.engine, only=lambda name, _: name in _COLUMNS, resolve_fks=False)
        found = {name: set(table.columns.keys()) for name, table in schema.tables.items()}
        if found == {name: set(columns) for name, columns in _COLUMNS.items()}:
            return cls(store, dict(schema.tables))
        say(cls.FALLING_BACK)
        return None

    def write(self, records: list[RunRecord]) -> bool:
        """Fills in the `run_id` of new runs. False if they did not read back, and were removed."""
        new = [each for each in records if each.run_id is None]
        old = [each for each in records if each.run_id is not None]
        stem = uuid.uuid4().hex
        rows: Rows = defaultdict(list)
        for number, record in enumerate(new):
            # Neighbouring ids keep a batch of folds to a few pages of each index.
            is_fold = record.status == "FINISHED"
            record.run_id = f"{stem[:4]}{number:04x}{stem[8:]}" if is_fold else uuid.uuid4().hex
            self._add_run(rows, record)
        for record in records:
            _add_contents(rows, record)
        with self._store.engine.begin() as connection:
            self._make_way(connection, old)
            for name in _COLUMNS:
                self._insert(connection, name, rows[name])
        if self._is_proven or not new:
            return True
        if not self._reads_back(new[-1]):
            self._remove(new)
            return False
        self._is_proven = bool(new[-1].metrics)
        return True

    def _add_run(self, rows: Rows, run: RunRecord) -> None:
        user = run.tags.get("mlflow.user", "unknown")
        own = (run.run_id, run.name, int(run.experiment_id), user, run.status, run.start, run.end)
        rows["runs"].append((*own, self._artifact_uri(run), *_ALWAYS))
        rows["tags"].append((run.run_id, "mlflow.runName", run.name))

    def _artifact_uri(self, run: RunRecord) -> str:
        if run.experiment_id not in self._locations:
            experiment = self._store.client.get_experiment(run.experiment_id)
            self._locations[run.experiment_id] = experiment.artifact_location
        path, mark, query = self._locations[run.experiment_id].partition("?")
        return f"{path.rstrip('/')}/{run.run_id}/artifacts{mark}{query}"

    def _make_way(self, connection: sqlalchemy.Connection, records: list[RunRecord]) -> None:
        """Sets the status of existing runs, and deletes the values that are being replaced."""
        runs = self._tables["runs"]
        statuses = [
            {"run": each.run_id, "status": each.status, "end_time": each.end}
            for each in records
            if each.status
        ]
        if statuses:
            connection.execute(
                runs.update().where(runs.c.run_uuid == sqlalchemy.bindparam("run")), statuses
            )
        tags = {(each.run_id, key) for each in records for key in each.tags}
        metrics = {(each.run_id, point[0]) for each in records for point in each.points()}
        for name, pairs in (("tags", tags), ("metrics", metrics), ("latest_metrics", metrics)):
            if pairs:
                statement = sqlalchemy.text(
                    f"DELETE FROM {name} WHERE run_uuid = :run AND key = :key"
                )
                connection.execute(statement, [{"run": run, "key": key} for run, key in pairs])

    def _insert(self, connection: sqlalchemy.Connection, name: str, rows: list[Any]) -> None:
        columns = _COLUMNS[name]
        if rows and connection.dialect.paramstyle == "qmark":  # twice as fast as building dicts
            marks = ", ".join("?" * len(columns))
            statement = f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({marks})"
            connection.exec_driver_sql(statement, rows)
        elif rows:
            named = [dict(zip(columns, row, strict=True)) for row in rows]
            connection.execute(self._tables[name].insert(), named)

    def _reads_back(self, record: RunRecord) -> bool:
        try:
            run = self._store.client.get_run(record.run_id)
        except MlflowException as error:
            if is_outage(error):
                raise
            return False
        info, data = run.info, run.data
        return bool(
            (info.run_name, info.status, info.start_time)
            == (record.name, record.status, record.start)
            and data.params == record.params
            and data.tags == record.tags | {"mlflow.runName": record.name}
            and data.metrics == {key: value for key, value, _, _ in record.points()}
        )

    def _remove(self, records: list[RunRecord]) -> None:
        ids = [{"run": each.run_id} for each in records]
        with self._store.engine.begin() as connection:
            for name in reversed(_COLUMNS):
                connection.execute(
                    sqlalchemy.text(f"DELETE FROM {name} WHERE run_uuid = :run"), ids
                )
        for record in records:
            record.run_id = None


def _add_contents(rows: Rows, record: RunRecord) -> None:
    run = record.run_id
    rows["params"] += [(run, key, text) for key, text in record.params.items()]
    rows["tags"] += [(run, key, text) for key, text in record.tags.items()]
    points = [(run, *point, False) for point in record.points()]
    rows["metrics"] += points
    rows["latest_metrics"] += {point[1]: point for point in points}.values()  # the highest step
