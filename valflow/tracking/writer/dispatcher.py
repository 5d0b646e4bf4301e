"""Carries out one tracker's messages, and tries again while the store is away."""

import contextlib
import os
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from traceback import format_exception
from typing import Any

from valflow.errors import ValflowError
from valflow.tracking.messages import Message, StoreCommands, StudyStart, WriterSettings
from valflow.tracking.store.failures import Stopped, explain, is_outage, reason_for
from valflow.tracking.store.location import is_database
from valflow.tracking.store.store import Store
from valflow.tracking.writer.study_writer import StudyWriter

_LONGEST_PAUSE = 3.0
_RACES = 3  # another study may create the same experiment, tag or model version at the same time


class Dispatcher(StoreCommands):
    """Hands each command to its study's writer."""

    def __init__(
        self, settings: WriterSettings, connection: Connection, stop: threading.Event
    ) -> None:
        self._settings, self._connection, self._stop = settings, connection, stop
        self._studies: dict[int, StudyWriter] = {}
        self._finished: dict[int, StudyWriter] = {}  # artifacts may still be added to these
        self._has_failed = False
        self._store = Store(settings.uri)
        self._closing = contextlib.ExitStack()
        try:
            os.chdir(settings.folder)
            if is_database(settings.uri):
                from valflow.tracking.internals.sql_store import watch_engines

                self._closing.callback(watch_engines())
            self._store.prepare()
        except Exception as error:
            self._fail(error)

    @property
    def has_open_studies(self) -> bool:
        return bool(self._studies)

    @property
    def has_backlog(self) -> bool:
        return any(study.backlog for study in self._studies.values())

    def handle(self, message: Message) -> None:
        if message.command == self.release.__name__:
            self.release()
        elif not self._has_failed:
            answer = self._persist(self._carry_out, message)
            if message.is_call and not self._has_failed:
                self._tell("answer", answer)

    def write_backlog(self) -> None:
        self._persist(next(each for each in self._studies.values() if each.backlog).write_folds)

    def abandon(self, status: str, error: str | None = None) -> None:
        """Tries once to close the open runs."""
        self._stop.clear()
        for study in self._studies.values():
            with contextlib.suppress(Exception), contextlib.closing(study):
                study.abandon(status, error)
        self._studies.clear()

    def ping(self) -> None:
        pass

    def start(self, number: int, start: StudyStart, time: int) -> None:
        if number not in self._studies:
            self._studies[number] = StudyWriter(
                self._store, self._settings, start, time, self._stop, partial(self._tell, "notice")
            )
        self._studies[number].begin()

    def close(self, error: str | None) -> None:
        for study in self._studies.values():
            while study.backlog:
                study.write_folds()
            study.abandon("FAILED", error)
            study.close()
        self._studies.clear()

    def release(self) -> None:
        """While idle, hold neither the database nor the folder."""
        self._closing.close()
        os.chdir(self._settings.folder.anchor)

    def _carry_out(self, message: Message) -> Any:
        if (number := message.study) is None:
            return getattr(self, message.command)(*message.arguments)
        study = self._studies.get(number) or self._finished[number]
        answer = getattr(study, message.command)(*message.arguments)
        if message.command == study.finish.__name__:
            self._finished[number] = self._studies.pop(number)
            study.close()
        return answer

    def _persist(self, job: Callable[..., Any], *arguments: Any) -> Any:
        """Every job can be run again from its start without writing anything twice."""
        pause, races, is_away = 0.5, 0, False
        while not self._stop.is_set():
            try:
                answer = job(*arguments)
            except Stopped:
                break
            except Exception as error:
                if is_outage(error):
                    if not is_away:
                        self._tell("outage", reason_for(error))
                    is_away, pause = True, min(2 * pause, _LONGEST_PAUSE)
                    self._stop.wait(pause)
                elif isinstance(error, ValflowError) or (races := races + 1) > _RACES:
                    self._fail(error)
                    return None
            else:
                if is_away:
                    self._tell("outage", None)
                return answer
        self._has_failed = True
        return None

    def _fail(self, error: Exception) -> None:
        self._has_failed = True
        self.abandon("FAILED")
        details = "" if isinstance(error, ValflowError) else "".join(format_exception(error))
        self._tell("failure", (explain(error), details))

    def _tell(self, kind: str, content: Any) -> None:
        with contextlib.suppress(OSError):
            self._connection.send((self._settings.number, kind, content))
