"""`valflow ui`: MLflow's own UI, in this process, opened on the latest study's leaderboard."""

import errno
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from valflow.errors import InputError, ValflowError
from valflow.support.phrases import notify
from valflow.support.secrets import redact
from valflow.tracking.internals.ui_app import ui_app
from valflow.tracking.store.location import is_server
from valflow.tracking.store.stored import explained, in_words, latest_study, open_store

HOST = "127.0.0.1"
PORTS_TRIED = 20


def serve_ui(uri: str | None, port: int, open_browser: bool) -> None:
    """Serves until interrupted. For a tracking server, which has its own UI, only the link."""
    if not 0 <= port <= 65535:
        raise InputError(f"{port} is not a port. Choose one from 1024 to 65535.")
    store = open_store(uri)
    from valflow.tracking.internals.landing_page import LANDING_PATH, latest_page

    with explained(store):
        latest = latest_study(store)
    notify(f"Opening {in_words(latest)}." if latest else "No study from this folder has finished.")
    if is_server(store.uri):
        notify('In a new browser, click "Override saved view" and "Model training" once each.')
        _show(f"{_public_address(store.uri)}/{latest_page(store)}", open_browser)
        return

    import uvicorn

    folder = store.file.parent if store.file else Path.cwd()
    app = ui_app(store, folder)
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        notify(f"Serving {redact(store.uri)}. Press Ctrl-C to stop.")
        _show(f"http://{HOST}:{listener.getsockname()[1]}{LANDING_PATH}", open_browser)
        config = uvicorn.Config(app, log_level="error", lifespan="off", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    """Takes the first free port from `port` up. A browser that comes early waits in the queue."""
    last = min(port + PORTS_TRIED - 1, 65535)
    for tried in range(port, last + 1):
        try:
            listener = socket.create_server((HOST, tried))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot use port {tried}: {error.strerror}.") from None
        else:
            if tried != port:
                notify(f"Port {port} is in use, so this is on {tried}.")
            return listener
    raise ValflowError(f"Ports {port} to {last} are all in use. Choose another with --port.")


def _public_address(uri: str) -> str:
    if not uri.startswith("http"):
        raise InputError(f"{redact(uri)} has its own UI. Open the experiment in that workspace.")
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _show(address: str, open_browser: bool) -> None:
    print(address, flush=True)
    if open_browser:  # some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
