"""Runs and measures Python programs, and ends all that they started."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
SAMPLE_SECONDS = 0.1
START_SECONDS = 180


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float  # the peak over all processes; 0 unless it was watched
    output: str


def measure(words, folder, *, watch_memory=False, **environment):
    """Runs `python WORDS` in `folder`. Watching memory costs a little time."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        peak, start = 0, time.perf_counter()
        with _started(words, folder, environment, output) as (process, failure):
            while watch_memory and process.poll() is None:
                peak = max(peak, _memory(process.pid))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_SECONDS)
            if process.wait():
                raise failure(f"exited with {process.returncode}")
            seconds = time.perf_counter() - start
        output.seek(0)
        return Measured(seconds, peak / 1e6, output.read())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(words, folder, port, **environment):
    """Keeps `python WORDS` running, once it listens on the loopback `port`."""
    with _started(words, folder, environment, subprocess.DEVNULL) as (process, failure):
        deadline = time.monotonic() + START_SECONDS
        while not _listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise failure("did not start")
            time.sleep(0.1)
        yield


@contextlib.contextmanager
def _started(words, folder, environment, output):
    inherited = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
    inherited["MLFLOW_DISABLE_TELEMETRY"] = "true"
    # `mlflow models serve` looks for uvicorn on the path.
    inherited["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = [sys.executable, *map(str, words)]
    with tempfile.TemporaryFile("a+", encoding="utf-8") as messages:

        def failure(what):
            messages.seek(0)
            return RuntimeError(f"{' '.join(command)} {what}:\n{messages.read()[-3000:]}")

        process = subprocess.Popen(
            command, cwd=folder, env=inherited | environment, stdout=output, stderr=messages
        )
        try:
            yield process, failure
        finally:
            for each in _family(process.pid) if process.poll() is None else []:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()


def _family(pid):
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _memory(pid):
    """PSS counts shared pages once. Where there is none, RSS counts them in each process."""
    total = 0
    for each in _family(pid):
        with contextlib.suppress(psutil.Error):  # it has just ended
            total += each.memory_full_info().pss if psutil.LINUX else each.memory_info().rss
    return total


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
