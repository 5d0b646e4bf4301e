"""The real command, stopped at the worst moments."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest
from helpers.studies import config, notes, numbers, saved
from helpers.tracking import client_of, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="POSIX signals")]
COMMAND = [sys.executable, "-m", "valflow", "run", "study.yaml", "--json", "--jobs", "2"]


def start(*words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *words], start_new_session=True, **pipes)


def finish(*words):
    process = start(*words)
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return json.loads(out)["studies"][0]


def all_runs():
    client = client_of()
    return client.search_runs([each.experiment_id for each in client.search_experiments()])


def slow_study(seconds, folds):
    witness = {"estimator": "probes.Witness", "params": {"seconds": seconds}}
    models = {"w": {**witness, "grid": {"offset": [0, 1]}}, "ridge": "Ridge"}
    tracking = {"register": "model", "alias": "champion"}
    saved(numbers(), config(models, test="holdout", validate={"folds": folds}, tracking=tracking))


def have_ended(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(is_alive(process) for process in processes)


def test_ctrl_c_marks_the_runs_and_leaves_no_process():
    slow_study(0.3, 30)
    process = start()
    wait_until(lambda: len(notes()) >= 6 and all_runs())
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 130 and "--resume" in err and "Traceback" not in err
    wait_until(lambda: have_ended(children), 10)
    statuses = {run.info.status for run in all_runs() if run.data.tags["valflow.kind"] != "fold"}
    assert statuses == {"KILLED"}
    assert finish("--resume")["fits"]["reused"] >= 4


def test_workers_do_not_outlive_a_killed_driver():
    slow_study(0.3, 30)
    process = start()
    wait_until(notes)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate(timeout=60)
    wait_until(lambda: have_ended(children), 20)
    assert len(children) >= 3


def outcome(study):
    scores = [(each["name"], each["train"], each["val"]) for each in study["candidates"]]
    return scores, study["chosen"], study["test"], study["estimates"], study["test_looks"]


def test_thirty_kills_lose_nothing_and_double_nothing(project, monkeypatch):
    slow_study(0.03, 10)
    (project / "mlflow.db").unlink()
    began = time.monotonic()
    expected = outcome(finish())
    duration, moments = time.monotonic() - began, random.Random(0)
    for attempt in range(30):
        (folder := project / f"attempt{attempt}").mkdir()
        monkeypatch.chdir(folder)
        slow_study(0.03, 10)
        process = start()
        time.sleep(duration * moments.uniform(0.3, 1.0))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

        assert outcome(finish("--resume")) == expected
        runs = all_runs()
        assert {run.info.status for run in runs} == {"FINISHED"}
        kinds = Counter(run.data.tags["valflow.kind"] for run in runs)
        assert kinds == {"study": 1, "candidate": 3, "baseline": 1, "fold": 30, "test_fold": 1}
        assert len(client_of().search_model_versions()) == 1
        assert client_of().get_model_version_by_alias("model", "champion").version == 1
