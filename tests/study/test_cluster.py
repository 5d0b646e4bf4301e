"""A real `dask scheduler` and `dask worker` processes, which share no folder with the study."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from distributed import Client, LocalCluster
from helpers.studies import config, means, mixed, numbers, saved
from helpers.tracking import free_port, wait_until

import valflow

pytestmark = pytest.mark.cluster


@pytest.fixture
def cluster(tmp_path_factory):
    port, processes = free_port(), []
    address = f"tcp://127.0.0.1:{port}"

    def dask(*words, **environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"],
            cwd=tmp_path_factory.mktemp("node"),
            env=os.environ | environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        processes.append(process)
        return process

    local = ("--dashboard-address", "127.0.0.1:0")
    dask("scheduler", "--port", str(port), *local)
    workers = [dask("worker", address, "--nthreads", "1", *local) for _ in range(2)]
    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield address, workers, client
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_the_same_numbers_and_the_same_isolation(cluster):
    address, _, client = cluster
    models = {"forest": {"estimator": "RandomForestClassifier", "grid": {"n_estimators": [3, 9]}}}
    here, there = (
        valflow.run(
            config(models, test="holdout", execution=execution), {"d": mixed()}, fresh=True
        ).studies[0]
        for execution in ({}, {"cluster": address})
    )
    assert there.folds.drop(columns="seconds").equals(here.folds.drop(columns="seconds"))
    assert (there.model.predict_proba(mixed()) == here.model.predict_proba(mixed())).all()

    models = {"bad": {"estimator": "probes.Unruly", "grid": {"fault": ["killed", "hangs", "none"]}}}
    name = saved(numbers(), config(models, execution={"cluster": address, "timeout": 2}))
    (study,) = valflow.run(name).studies
    assert study.candidates["status"].tolist() == ["failed", "timeout", "ok"]
    assert not any(client.run(lambda: "mlflow" in sys.modules).values())


def test_losing_a_worker_loses_no_fold(cluster, project):
    address, workers, _ = cluster
    models = {"w": {"estimator": "probes.Witness", "params": {"seconds": 0.3}}}
    name = saved(numbers(), config(models, validate={"folds": 30}))

    def kill_one():
        wait_until(lambda: len(list(project.glob(".valflow/folds/*"))) > 8)
        os.killpg(workers[0].pid, signal.SIGKILL)

    killer = threading.Thread(target=kill_one)
    killer.start()
    (study,) = valflow.run(name, overrides={"execution.cluster": address}).studies
    killer.join()
    assert workers[0].wait(10) == -9 and study.fits.done == 30
    (here,) = valflow.run(name, overrides={"models.w.params.seconds": 0}).studies
    assert means(study, "rmse") == means(here, "rmse")


def test_another_library_version_is_refused(cluster):
    address, _, client = cluster
    client.run(lambda: setattr(__import__("scipy"), "__version__", "0.9"))
    with pytest.raises(valflow.ValflowError, match=r"scipy is 0\.9 there"):
        valflow.run(config({"m": "Ridge"}, execution={"cluster": address}), {"d": numbers()})


def test_a_scheduler_that_is_down_is_named():
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(valflow.ValflowError, match="did not answer"):
        valflow.run(config({"m": "Ridge"}, execution={"cluster": address}), {"d": numbers()})


def test_an_adaptive_cluster_with_no_workers_starts():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=0, **local) as cluster:
        cluster.adapt(minimum=0, maximum=1)
        execution = {"cluster": cluster.scheduler_address}
        settings = config({"m": {"estimator": "Ridge"}}, execution=execution)
        assert valflow.run(settings, {"d": numbers()}).studies[0].fits.done == 5
