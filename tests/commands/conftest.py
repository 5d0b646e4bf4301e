import subprocess
import sys
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="session")
def running_ui():
    """Starts `valflow ui` in a folder, and gives its process and the link that it prints."""

    @contextmanager
    def start(folder, port=0):
        command = [sys.executable, "-m", "valflow", "ui", "--no-browser", "--port", str(port)]
        with (
            (folder / "messages").open("wb") as messages,
            subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=messages) as ui,
        ):
            try:
                yield ui, ui.stdout.readline().decode().strip()
            finally:
                ui.kill()

    return start
