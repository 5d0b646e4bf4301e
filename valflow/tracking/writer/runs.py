"""The runs of one study, each written exactly once whatever fails in between."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mlflow.entities import Metric, Param, Run, RunTag

from valflow.tracking.store.failures import Stopped
from valflow.tracking.store.location import is_database, is_server
from valflow.tracking.store.store import Store, every
from valflow.tracking.writer.run_record import RunRecord

KEY_TAG = "valflow.key"  # the study's token, a slash, and the record's key


class ClientRuns:
    """The writer of runs that any store accepts."""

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
            synchronous=True,
        )
        if status == "RUNNING":
            client.update_run(record.run_id, status)
        elif status:
            client.set_terminated(record.run_id, status, record.end)


class Runs:
    """One study's runs in the store, by key."""

    def __init__(
        self,
        store: Store,
        token: str,
        experiment_ids: list[str],
        stop: threading.Event,
        say: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._store, self._token, self._experiment_ids = store, token, experiment_ids
        self._through_client = ClientRuns(store.client, 4 if is_server(store.uri) else 1, stop)
        self._in_bulk, self._say = None, say
        if is_database(store.uri):
            from valflow.tracking.internals.bulk_runs import BulkRuns

            self._in_bulk = BulkRuns.if_possible(store, say)
        self.ids: dict[str, str] = {}
        self._stored: dict[str, RunRecord] = {}  # those that may yet be added to
        self._unsure_since: int | None = None
        self.was_disturbed = False

    @property
    def batch_size(self) -> int:
        return 2000 if self._in_bulk else 32

    @property
    def has_running(self) -> bool:
        return any(each.status == "RUNNING" for each in self._stored.values())

    def recall(self, since: int = 0) -> None:
        """Learns what an earlier attempt has stored."""
        self.was_disturbed = True
        for run in self._search(f"attributes.start_time >= {since}"):
            record = self._record_of(run)
            if self.ids.setdefault(record.key, run.info.run_id) == run.info.run_id:
                self._stored[record.key] = record

    def write(self, records: Iterable[RunRecord]) -> None:
        """Creates each run, or adds to it what it lacks."""
        if self._unsure_since is not None:
            self.recall(self._unsure_since)
        news = [each for each in map(self._news_in, records) if each is not None]
        self._unsure_since = min((each.start for each in news), default=None)
        if news and self._in_bulk and not self._in_bulk.write(news):
            self._say(self._in_bulk.FALLING_BACK)
            self._in_bulk = None
        if news and not self._in_bulk:
            self._through_client.write(news)
        self._unsure_since = None
        for each in news:
            self.ids[each.key] = str(each.run_id)
            if each.key in self._stored:
                self._stored[each.key].absorb(each)
            elif each.status == "RUNNING":
                self._stored[each.key] = each

    def tags_of(self, key: str) -> dict[str, str]:
        return self._stored[key].tags

    def drop_tags(self, record: RunRecord, prefixes: tuple[str, ...]) -> None:
        """Deletes the run's tags that start so, unless `record` has them too."""
        tags = self.tags_of(record.key)
        for key in [key for key in tags if key.startswith(prefixes) and key not in record.tags]:
            del tags[key]
            self._store.client.delete_tag(self.ids[record.key], key)

    def close_running(self, status: str) -> None:
        closing = []
        for run in self._search("attributes.status = 'RUNNING'"):
            record = self._record_of(run)
            if self.ids.get(record.key, record.run_id) != record.run_id:
                # The server created it after its request had timed out and been repeated.
                self._store.client.set_terminated(record.run_id, "KILLED")
                self._store.client.delete_run(record.run_id)
            else:
                closing.append(RunRecord(record.key, "", status=status, run_id=record.run_id))
        (self._in_bulk or self._through_client).write(closing)

    def _news_in(self, record: RunRecord) -> RunRecord | None:
        if stored := self._stored.get(record.key):
            return record.beyond(stored)
        if record.key in self.ids:
            return None
        record.run_id = None
        record.tags[KEY_TAG] = f"{self._token}/{record.key}"
        return record

    def _search(self, condition: str) -> list[Run]:
        wanted = f"tags.`{KEY_TAG}` LIKE '{self._token}/%' AND {condition}"
        search = self._store.client.search_runs
        return list(every(search, self._experiment_ids, wanted, max_results=5000))

    @staticmethod
    def _record_of(run: Run) -> RunRecord:
        info, data = run.info, run.data
        return RunRecord(
            data.tags[KEY_TAG].partition("/")[2],
            info.experiment_id,
            status=info.status,
            params=data.params,
            tags=data.tags,
            metrics=data.metrics,
            start=info.start_time,
            run_id=info.run_id,
        )
