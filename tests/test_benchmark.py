"""The benchmark runs, and its peer gets valflow's scores. Nothing is timed here."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARK = Path(__file__).parents[1] / "experiments" / "benchmark"


@pytest.mark.slow
def test_a_tiny_case_gives_the_peers_scores(project):
    command = [sys.executable, BENCHMARK / "run.py", "tiny", "--scale", "0.01"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "| tiny | time |" in done.stdout and "is equal" in done.stdout
    assert not list(project.iterdir())


@pytest.mark.parametrize("folds", [[0.5, 0.70001], [0.5, None], [0.5]])
def test_one_fold_that_differs_is_caught(folds):
    agreement = runpy.run_path(BENCHMARK / "agreement.py")
    candidate = {"name": "only", "status": "ok", "val": {"rmse": {"folds": folds}}}
    ours, theirs = {"studies": [{"candidates": [candidate]}]}, {"folds": {"val_rmse": [[0.5, 0.7]]}}
    with pytest.raises(agreement["Disagreement"], match="val_rmse"):
        agreement["same_study"](ours, theirs)
