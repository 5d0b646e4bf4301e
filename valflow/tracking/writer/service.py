"""The process that writes to MLflow: it takes messages in order, and stops when told to."""

import gc
import logging
import os
import pickle
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from traceback import format_exception
from typing import TYPE_CHECKING, NoReturn

from valflow.support.tracebacks import describe
from valflow.tracking.messages import SECONDS_TO_STOP, STOP, WriterSettings
from valflow.tracking.store.location import quieten_mlflow

if TYPE_CHECKING:
    from valflow.tracking.writer.dispatcher import Dispatcher

# MLflow imports these if it can and works without them. Nothing that is logged here needs them.
_UNNEEDED = ("pandas", "pyarrow", "scipy")


def serve(connection: Connection) -> None:
    # MLflow's logs and warnings can quote URIs. What matters reaches the driver as an error.
    logging.disable()
    warnings.simplefilter("ignore")
    try:
        _Service(connection).run()
    except Exception as error:
        message = f"The process that writes to MLflow raised {describe(error)}"
        with suppress(OSError):
            connection.send((None, "crash", (message, "".join(format_exception(error)))))


@contextmanager
def _without(packages: tuple[str, ...]) -> Iterator[None]:
    absent = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


class _Service:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._driver = connection, os.getppid()
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._is_signalled = False
        self._dispatcher: Dispatcher | None = None

    def run(self) -> NoReturn:
        signal.signal(signal.SIGTERM, self._on_signal)
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()
        while not self._stop.is_set():
            # Messages go first, so that no caller waits behind folds that a slow store has to take.
            if self._inbox.empty() and self._dispatcher and self._dispatcher.has_backlog:
                self._dispatcher.write_backlog()
            elif (batch := self._inbox.get()) != STOP:
                for message in pickle.loads(batch):
                    if isinstance(message, WriterSettings):
                        self._open(message)
                    elif self._dispatcher:
                        self._dispatcher.handle(message)
        if self._dispatcher:
            self._dispatcher.abandon("KILLED")
        os._exit(0)

    def _open(self, settings: WriterSettings) -> None:
        os.environ.clear()
        os.environ.update(settings.environment, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
        os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"  # the dispatcher retries, and says so
        os.environ["MLFLOW_ENABLE_ASYNC_LOGGING"] = "false"  # which loses errors, and can deadlock
        quieten_mlflow()
        gc.disable()  # what the imports make stays, so looking for garbage in it is wasted time
        with _without(_UNNEEDED):
            import mlflow  # noqa: F401
        from valflow.tracking.writer.dispatcher import Dispatcher

        self._dispatcher = Dispatcher(settings, self._connection, self._stop)
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()

    def _read(self) -> None:
        try:
            while (batch := self._connection.recv_bytes()) != STOP:
                self._inbox.put(batch)
        except (EOFError, OSError):
            pass
        self._end()

    def _watch(self) -> None:
        # Forked workers hold the driver's end of the pipe too, so its death may not close it.
        while os.getppid() == self._driver and not self._is_signalled:
            time.sleep(0.1)
        self._end()

    def _on_signal(self, number: int, frame: object) -> None:
        if not (self._dispatcher and self._dispatcher.has_open_studies):
            os._exit(0)
        self._is_signalled = True

    def _end(self) -> NoReturn:
        if self._dispatcher and self._dispatcher.has_open_studies:
            self._stop.set()
            self._inbox.put(STOP)
            time.sleep(SECONDS_TO_STOP)
        os._exit(0)
