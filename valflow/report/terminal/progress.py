"""How far a study is, and the time left: in a terminal, a log or a notebook."""

import html
import sys
import time
from typing import Any

START_UP_SECONDS = 20.0  # at most this much of the wait for the first fit is workers starting
SECONDS_TO_JUDGE_THE_PACE = 2.0


class Progress:
    """Counts, and shows nothing."""

    seconds_between = 0.1

    def __init__(self) -> None:
        self.is_running = False

    def start(self, name: str, total: int) -> None:
        self.name, self.total, self.done, self.fitted = name, total, 0, 0
        self.stage = ""
        self.is_running = True
        self._working_since = self._shown_at = time.monotonic()

    def advance(self, is_reused: bool) -> None:
        self.done += 1
        if not is_reused and not self.fitted:
            self._working_since = min(time.monotonic(), self._working_since + START_UP_SECONDS)
        self.fitted += not is_reused

    def skip(self, fits: int) -> None:
        self.total = max(self.total - fits, self.done)

    def announce(self, stage: str) -> None:
        self.stage, self.total = stage, self.done
        self.refresh(at_once=self.seconds_between < 1)

    def refresh(self, at_once: bool = False) -> None:
        now = time.monotonic()
        if self.is_running and (at_once or now - self._shown_at >= self.seconds_between):
            self._shown_at = now
            self.show()

    def close(self) -> None:
        if self.is_running:
            self.is_running = False
            self.clear()

    def status(self) -> str:
        counted = f"{self.done:,}/{self.total:,} fits"
        worked = time.monotonic() - self._working_since
        if self.stage or not self.fitted or worked < SECONDS_TO_JUDGE_THE_PACE:
            return f"{counted}, {self.stage}" if self.stage else counted
        pace = worked / self.fitted
        minutes, seconds = divmod(round(pace * (self.total - self.done)), 60)
        return f"{counted}, {minutes // 60}:{minutes % 60:02}:{seconds:02} left"

    def show(self) -> None:
        pass

    def clear(self) -> None:
        pass


class _Lines(Progress):
    seconds_between = 15.0

    def show(self) -> None:
        print(f"{self.name}: {self.status()}", file=sys.stderr, flush=True)


class _Bar(Progress):
    _live: Any = None

    def show(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self._live is None:
            self._live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
            self._live.start()
        line = Table.grid(padding=(0, 1))
        bar = ProgressBar(max(self.total, 1), self.done, width=28)
        line.add_row(Text(self.name, "bold"), bar, Text(self.status()))
        self._live.update(line, refresh=True)

    def clear(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None


class _Cell(Progress):
    """Plain HTML that is updated in place, so that no widget extension is needed."""

    seconds_between = 0.3
    _handle: Any = None
    _shown: dict[str, str] | None = None

    def show(self) -> None:
        bar = f'<progress value="{self.done}" max="{max(self.total, 1)}"></progress>'
        status = self.status()
        self._put(f"<b>{html.escape(self.name)}</b> {bar} {status}", f"{self.name}: {status}")

    def clear(self) -> None:
        if self._handle is not None:
            self._put("", "")

    def _put(self, markup: str, text: str) -> None:
        from IPython.display import display

        content = {"text/html": markup, "text/plain": text}
        if self._handle is None:
            self._handle = display(content, raw=True, display_id=True)
        elif content != self._shown:
            self._handle.update(content, raw=True)
        self._shown = content


def progress_display() -> Progress:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _Cell()
    return _Bar() if sys.stderr.isatty() else _Lines()
