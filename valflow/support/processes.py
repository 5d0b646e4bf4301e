"""Starts the processes that fit models and write to MLflow."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

_fork_is_safe = False


def allow_fork() -> None:
    """Declare that valflow owns this process, so a child may inherit what it has imported."""
    global _fork_is_safe
    _fork_is_safe = sys.platform == "linux" and os.environ.get("VALFLOW_START_METHOD") != "spawn"


def will_fork() -> bool:
    return _fork_is_safe and threading.active_count() == 1


class Child:
    """A process that runs `serve(connection, *args)`, and this end of the connection.

    The child ignores Ctrl-C, which is the parent's to handle, and whatever it prints goes to
    stderr. `serve` must return when the connection ends, so that no child outlives its parent.
    Each child leads a process group, so that the processes which it starts end with it.
    """

    def __init__(self, serve: Callable[..., None], *args: Any) -> None:
        context: Any
        self.is_forked = will_fork()
        if self.is_forked:
            context = multiprocessing.get_context("fork")
        else:
            # Unlike multiprocessing's spawn, loky's does not run the user's script again.
            from loky.backend import get_context

            context = get_context("loky")
        self.connection, theirs = context.Pipe()
        inherited = self.connection if self.is_forked else None
        self.process = context.Process(
            target=_enter, args=(serve, theirs, inherited, args), daemon=True
        )
        self.process.start()
        theirs.close()

    def kill(self) -> None:
        if self.process.is_alive():
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        kill_group(self.process.pid)
        self.process.join()
        self.connection.close()


def kill_group(leader: int) -> None:
    """Ends a child's process group, whether or not the child itself still runs."""
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError, PermissionError):  # it is empty
            os.killpg(leader, signal.SIGKILL)


def _enter(
    serve: Callable[..., None],
    connection: Connection,
    inherited: Connection | None,
    args: tuple[Any, ...],
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if inherited is not None:
        inherited.close()
    if os.name == "posix":
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # it may print from outside the foreground
        # Were its own children to hold this end, the parent could not tell that it had died.
        os.set_inheritable(connection.fileno(), False)
        os.register_at_fork(after_in_child=connection.close)
    os.dup2(2, 1)
    serve(connection, *args)
