"""Cases that time `valflow run` as a whole process."""

import json
from dataclasses import dataclass
from pathlib import Path

import workloads
from agreement import Disagreement, all_folds_logged, same_study
from processes import HERE, Measured, free_port, measure, serving
from trial import GROWTH, Reading


@dataclass(frozen=True)
class Side:
    folder: Path  # holds its store
    measured: Measured

    @property
    def result(self):
        return json.loads(self.measured.output)


def run_valflow(inputs, folder, **options):
    words = ["-m", "valflow", "run", inputs / "study.yaml", "--json"]
    return Side(folder, measure(words, folder, **options))


def run_both(trial, inputs, folders=None, database=None, **options):
    """Each side works in an empty folder, unless `folders` are given."""
    here, there = folders or (trial.folder(), trial.folder())
    ours, theirs = trial.both(
        lambda: run_valflow(inputs, here, **options),
        lambda: Side(there, measure([HERE / "peer.py", inputs], there, **options)),
    )
    same_study(ours.result, theirs.result)
    all_folds_logged(ours.result, database or here / "mlflow.db")
    return ours, theirs


def against_peer(workload, watch_memory=False):
    def case(trial):
        inputs = workload(trial.scale).write(trial.folder())
        ours, theirs = run_both(trial, inputs, watch_memory=watch_memory)
        yield _time("time", ours, theirs)
        if watch_memory:
            yield Reading("peak memory", ours.measured.megabytes, theirs.measured.megabytes, "MB")

    return case


def rerun(trial):
    """The same study again in the same folder. The peer has no cache, but finds its store made."""
    for label, count in (("small", 500), ("large", 100_000)):
        inputs = workloads.everyday(workloads.rows(count, trial.scale)).write(trial.folder())
        folders = [side.folder for side in run_both(trial, inputs)]
        ours, theirs = run_both(trial, inputs, folders)
        if fitted := ours.result["studies"][0]["fits"]["done"]:
            raise Disagreement(f"valflow fitted {fitted} folds again")
        yield _time(label, ours, theirs)


def server(trial):
    folder, port = trial.folder(), free_port()
    words = ["-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", "1"]
    words += ["--backend-store-uri", "sqlite:///mlflow.db"]
    options = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    with serving(words, folder, port, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        # So that neither side pays for the server's first request.
        measure(["-m", "mlflow", "experiments", "search"], folder, **options)
        for label, splits in (("small", 2), ("large", 40)):
            inputs = workloads.tiny(trial.scale, splits).write(trial.folder())
            yield _time(label, *run_both(trial, inputs, database=folder / "mlflow.db", **options))


def growth(trial):
    """Start-up would hide growth, so time is also given less that of the smallest study."""

    def measured(**sizes):
        inputs = workloads.ridges(**sizes).write(trial.folder())
        return run_valflow(inputs, trial.folder(), watch_memory=True).measured

    start_up = measured(count=150, splits=2, candidates=2).seconds
    sizes = {
        "count": workloads.rows(50_000, trial.scale),
        "splits": max(round(20 * trial.scale), 2),
        "candidates": max(round(20 * trial.scale), 2),
    }
    before = measured(**sizes)
    for label, key in (("rows", "count"), ("folds", "splits"), ("candidates", "candidates")):
        after = measured(**sizes | {key: 10 * sizes[key]})
        beyond = before.seconds - start_up, after.seconds - start_up
        yield Reading(f"{label}, time", before.seconds, after.seconds, "s", GROWTH)
        yield Reading(f"{label}, time beyond start-up", *beyond, "s", GROWTH)
        yield Reading(f"{label}, peak memory", before.megabytes, after.megabytes, "MB", GROWTH)


def _time(label, ours, theirs):
    return Reading(label, ours.measured.seconds, theirs.measured.seconds)
