"""The driver's end of the pipe to the process that writes to MLflow."""

import contextlib
import itertools
import math
import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from valflow.errors import ValflowError
from valflow.support import processes
from valflow.support.phrases import notify
from valflow.support.secrets import redact_message
from valflow.support.tracebacks import with_details
from valflow.tracking.messages import SECONDS_TO_STOP, STOP, Message, StoreCommands, WriterSettings
from valflow.tracking.store.location import seconds_in
from valflow.tracking.writer.service import serve

PATIENCE_VARIABLE = "VALFLOW_STORE_PATIENCE"
PATIENCE_SECONDS = 300
GO_ON = "Finished fits are kept: run the same command with --resume to go on."

P = ParamSpec("P")
R = TypeVar("R")
Command = Callable[Concatenate[Any, P], R]  # a method of StoreCommands or StudyCommands

_BATCH_SECONDS = 1.0
_numbers = itertools.count()
# In a Python session a child waits here for the next tracker, which so saves MLflow's import.
_idle: dict[int, processes.Child] = {}  # by owner, since a forked process inherits this


class WriterClient:
    """Sends commands to the writing process, and reads its answers."""

    def __init__(
        self, settings: WriterSettings, shown_uri: str, secrets: Mapping[str, str]
    ) -> None:
        self._patience = seconds_in(PATIENCE_VARIABLE, PATIENCE_SECONDS)
        self._shown_uri, self._secrets = shown_uri, secrets
        self._number = next(_numbers)
        self._outbox: deque[Message | WriterSettings] = deque()
        self._wake = threading.Event()
        self._sender: threading.Thread | None = None
        self._is_sending = self._is_stopping = self._has_studies = False
        self._child_gave_up = False  # it has closed what it could, and is fit for the next tracker
        self._failure: str | None = None
        self._outage: str | None = None
        self._child = _idle_child() or processes.Child(serve)
        self._post(replace(settings, number=self._number))

    def start_sending(self) -> None:
        """From here on a thread does the sending. Until then the process can still fork."""
        self._has_studies = True
        if self._sender is None:
            self._is_sending = True
            self._sender = threading.Thread(target=self._keep_sending, daemon=True)
            self._sender.start()

    def stop_sending(self, timeout: float | None = None) -> None:
        if self._sender is not None:
            self._is_sending = False
            self._wake.set()
            self._sender.join(timeout)
            self._sender = None

    def add(self, study: int | None, command: Command[P, R], *a: P.args, **_: P.kwargs) -> None:
        """Sends it with the next batch."""
        self._outbox.append(Message(study, command.__name__, a))

    def post(self, study: int | None, command: Command[P, R], *a: P.args, **_: P.kwargs) -> None:
        """Sends it now, without waiting for it to be carried out."""
        self._post(Message(study, command.__name__, a))

    def call(self, study: int | None, command: Command[P, R], *a: P.args, **_: P.kwargs) -> R:
        """Waits for the answer: for ever while the store works, else as long as patience lasts."""
        self.check()
        self._post(Message(study, command.__name__, a, is_call=True))
        deadline = math.inf
        while not (answers := self._receive(0.1)):
            if self._outage is None:
                deadline = math.inf
            elif deadline == math.inf:
                deadline = time.monotonic() + self._patience
                notify(f"Waiting up to {self._patience:g} s for {self._shown_uri} to come back.")
            elif time.monotonic() > deadline:
                self._fail(
                    f"The tracking store at {self._shown_uri} did not come back within "
                    f"{self._patience:g} s: {self._outage}"
                )
        return answers[0]

    def check(self) -> None:
        self._receive(0)

    def close(self, error: str | None) -> None:
        """Marks unfinished studies FAILED, if the store can be reached, and lets the child go."""
        is_sound = False
        try:
            with contextlib.suppress(ValflowError):
                if self._has_studies and not self._child_gave_up:
                    self._close_studies(error)
                self.stop_sending()
                is_sound = True
        finally:
            if is_sound and not self._child.is_forked and os.getpid() not in _idle:
                self.post(None, StoreCommands.release)
                _idle[os.getpid()] = self._child
            elif is_sound:
                self._child.kill()  # everything is stored; its teardown would only cost time
            else:
                self.interrupt()

    def interrupt(self) -> None:
        """Drops what is not written yet, and has the open runs marked KILLED."""
        self._outbox.clear()
        self._is_stopping = True
        try:
            if self._has_studies:
                self.start_sending()
                self.stop_sending(timeout=0.1)
                self._child.process.join(SECONDS_TO_STOP)
        finally:
            self._child.kill()

    def _close_studies(self, error: str | None) -> None:
        self.check()
        self._post(Message(None, StoreCommands.close.__name__, (error,), is_call=True))
        while self._outage is None:
            if self._receive(0.1):
                return
        raise ValflowError(self._outage)

    def _post(self, message: Message | WriterSettings) -> None:
        self._outbox.append(message)
        if self._sender is None:
            self._send()
        else:
            self._wake.set()

    def _keep_sending(self) -> None:
        while self._is_sending:
            self._wake.wait(_BATCH_SECONDS)
            self._wake.clear()
            self._send()
        self._send()

    def _send(self) -> None:
        batch = []
        with contextlib.suppress(IndexError):
            while True:
                batch.append(self._outbox.popleft())
        # A dead child shows when its answers are read.
        with contextlib.suppress(OSError):
            if self._is_stopping:
                self._child.connection.send_bytes(STOP)
            elif batch:
                self._child.connection.send_bytes(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))

    def _receive(self, timeout: float) -> list[Any]:
        """Acts on the child's news. The list holds its answer, if one came."""
        if self._failure is not None:
            raise ValflowError(self._failure)
        while self._child.connection.poll(timeout):
            try:
                number, kind, content = self._child.connection.recv()
            except (EOFError, OSError):
                self._fail("The process that writes to MLflow ended unexpectedly.")
            if kind == "crash":
                self._fail(*content)
            if number != self._number:
                continue
            if kind == "answer":
                return [content]
            if kind == "failure":
                self._child_gave_up = True
                message, traceback = content
                self._fail(message.replace("{uri}", self._shown_uri), traceback)
            if kind == "notice":
                notify(content)
            else:
                self._note_outage(content)
        return []

    def _note_outage(self, reason: str | None) -> None:
        self._outage = reason
        if reason is None:
            notify(f"{self._shown_uri} is back; logging is catching up.")
        else:
            notice = f"{self._shown_uri} does not answer ({reason}). Fitting goes on."
            notify(redact_message(notice, self._secrets))

    def _fail(self, message: str, traceback: str = "") -> NoReturn:
        message = with_details(redact_message(message, self._secrets), traceback, self._secrets)
        self._failure = f"{message}\n{GO_ON}" if self._has_studies else message
        raise ValflowError(self._failure) from None


def _idle_child() -> processes.Child | None:
    child = _idle.pop(os.getpid(), None)
    if child is not None and not child.process.is_alive():
        child.kill()
        return None
    return child
