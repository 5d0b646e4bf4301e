"""Studies in processes of their own, which start together, are interrupted or are killed."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import helpers
import psutil
import pytest
from helpers.tracking import LOOK, MadeUpStudy, assert_logged_once, client_of, runs_of, wait_until

from valflow.errors import ValflowError
from valflow.tracking.tracker import Tracker

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]

# It logs its folds, says so, and concludes once its input ends.
DRIVER = """
import sys
from helpers.tracking import LOOK, MadeUpStudy
from valflow.support.processes import allow_fork
from valflow.tracking.tracker import Tracker
allow_fork()
study = MadeUpStudy(folds=200)
with Tracker(None, "cars") as tracker:
    log = tracker.start_study(study.start)
    study.log_folds(log, range(100))
    log.looks(LOOK)
    print("waiting", flush=True)
    sys.stdin.read()
    study.log_folds(log, range(100, 200))
    study.conclude(log, register="mpg")
assert "mlflow" not in sys.modules
"""


def start_driver():
    return subprocess.Popen(
        [sys.executable, "-c", DRIVER],
        env=os.environ
        | {"PYTHONPATH": str(Path(helpers.__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def statuses():
    client = client_of()
    runs = client.search_runs(["1"], "tags.`valflow.kind` != 'fold'")
    return sorted(run.info.status for run in runs)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_studies_start_at_once_on_a_new_store(project):
    drivers = [start_driver() for _ in range(3)]
    for driver in drivers:
        driver.stdout.readline()
    for driver in drivers:
        driver.stdin.close()
    for driver in drivers:
        with driver:
            assert driver.wait() == 0
    client = client_of()
    versions = client.search_model_versions()
    assert sorted(each.version for each in versions) == [1, 2, 3]
    assert [len(runs_of(client, each.run_id, "fold")) for each in versions] == [400] * 3


@pytest.mark.parametrize("how", ["ctrl-c", "terminate all", "kill the driver"])
def test_an_interrupted_study_is_marked_and_leaves_no_process(project, how):
    with start_driver() as driver:
        driver.stdout.readline()
        wait_until(lambda: statuses() == ["RUNNING"] * 3)
        children = psutil.Process(driver.pid).children(recursive=True)
        if how == "kill the driver":
            driver.kill()
        else:
            os.killpg(driver.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGTERM)
        driver.wait()
    wait_until(lambda: all(map(is_gone, children)))
    assert children and statuses() == ["KILLED"] * 3


@pytest.mark.parametrize("seed", range(int(os.environ.get("VALFLOW_TEST_KILLS", "3"))))
def test_resuming_after_a_kill_at_any_moment_logs_everything_once(project, seed):
    with start_driver() as driver:
        driver.stdout.readline()
        driver.stdin.close()
        time.sleep(random.Random(seed).uniform(0, 0.25))
        os.killpg(driver.pid, signal.SIGKILL)
    study = MadeUpStudy(folds=200)
    assert_logged_once(client_of(), study, study.run(resume=True, register="mpg"), "mpg")


def test_a_new_study_closes_what_a_killed_attempt_left_running(project):
    with start_driver() as driver:
        driver.stdout.readline()
        wait_until(lambda: statuses() == ["RUNNING"] * 3)
        os.killpg(driver.pid, signal.SIGKILL)
    MadeUpStudy().run()
    assert statuses() == ["FINISHED"] * 4 + ["KILLED"] * 3


def test_the_death_of_the_writing_process_is_an_error_and_the_next_study_works(project):
    study = MadeUpStudy()
    with (
        pytest.raises(ValflowError, match=r"(?s)ended unexpectedly.*--resume"),
        Tracker(None, "cars") as tracker,
    ):
        log = tracker.start_study(study.start)
        log.looks(LOOK)
        database = str(project / "mlflow.db")
        for child in psutil.Process().children():
            if not is_gone(child) and any(each.path == database for each in child.open_files()):
                child.kill()
        study.conclude(log)
    assert_logged_once(client_of(), study, study.run(resume=True, register="mpg"), "mpg")
