from types import SimpleNamespace

import pytest

from valflow.report.terminal import progress


@pytest.mark.parametrize(("first", "each", "left"), [(15, 1, "0:01:21"), (620, 600, "15:00:00")])
def test_the_time_left_does_not_count_starting_the_workers(monkeypatch, first, each, left):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    display = progress.Progress()
    display.start("study", 100)
    for done in range(10):
        clock.now = first + each * done
        display.advance(is_reused=False)
    assert display.status() == f"10/100 fits, {left} left"
