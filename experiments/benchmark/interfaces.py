"""Cases that time every way in but `valflow run`."""

import contextlib
import json
import statistics
import time
from functools import partial

import pandas as pd
import requests
import samples
import workloads
from agreement import same_numbers, same_study
from processes import HERE, free_port, measure, serving
from studies import run_both
from trial import Reading

REQUESTS = 50
WARM_UP_REQUESTS = 5


def help_text(trial):
    yield _commands(trial, "against `mlflow --help`", ["--help"], ["-m", "mlflow", "--help"])


def init(trial):
    for label, inputs in _studies(trial, 1_000_000):
        data = inputs / "data.csv"
        words = ["init", data, "--target", "target"]
        yield _commands(trial, label, words, [HERE / "plain.py", "init", data])


def check(trial):
    for label, inputs in _studies(trial, 1_000_000):
        words = ["check", inputs / "study.yaml"]
        yield _commands(trial, label, words, [HERE / "plain.py", "check", inputs / "data.csv"])


def predict(trial):
    folders, (our_model, their_model) = _trained(trial)
    for count in (1, workloads.rows(1_000_000, trial.scale)):
        rows = samples.mixed(count).drop(columns="target")
        data = samples.write_csv(rows, trial.folder() / "new.csv")
        ours = ["predict", our_model, data, "-o", "out.csv"]
        theirs = [HERE / "plain.py", "predict", their_model, data, "out.csv"]
        reading = _commands(trial, _rows(count), ours, theirs, folders)
        written = (pd.read_csv(each / "out.csv").sort_index(axis=1) for each in folders)
        same_numbers("predictions", *written)
        yield reading


def score(trial):
    folders, (our_model, their_model) = _trained(trial)
    for count in (500, workloads.rows(1_000_000, trial.scale)):
        data = samples.write_csv(samples.mixed(count), trial.folder() / "new.csv")
        theirs = [HERE / "plain.py", "score", their_model, data]
        yield _commands(trial, _rows(count), ["score", our_model, data], theirs, folders)


def python(trial):
    """The first call pays for imports and the store. The second reuses no fold."""
    for label, inputs in _studies(trial, 100_000):
        ours, theirs = trial.both(
            partial(calls, trial, "valflow", [inputs, inputs]),
            partial(calls, trial, "peer", [inputs, inputs]),
        )
        for turn, our, their in zip(("first", "second"), ours, theirs, strict=True):
            same_study(our["result"], their["result"])
            yield Reading(f"{label}, {turn} call", our["seconds"], their["seconds"])


def served(trial):
    """The median latency of `mlflow models serve`, on rows without gaps."""
    with contextlib.ExitStack() as servers:
        ports = []
        for folder, model in zip(*_trained(trial), strict=True):
            ports.append(port := free_port())
            words = ["-m", "mlflow", "models", "serve", "-m", model, "--env-manager", "local"]
            words += ["--host", "127.0.0.1", "--port", port]
            store = f"sqlite:///{folder / 'mlflow.db'}"
            servers.enter_context(serving(words, folder, port, MLFLOW_TRACKING_URI=store))
        for count in (1, 1000):
            rows = samples.mixed(2000).drop(columns="target").dropna().head(count)
            body = json.dumps({"dataframe_split": rows.to_dict("split", index=False)})
            (ours, our_answer), (theirs, their_answer) = trial.both(
                *(partial(_latency, port, body) for port in ports)
            )
            same_numbers(
                "probabilities", pd.DataFrame(our_answer).filter(like="proba_"), their_answer
            )
            yield Reading(_rows(count), ours, theirs, "ms")


def calls(trial, side, inputs, **environment):
    words = [HERE / "calls.py", side, *inputs]
    return json.loads(measure(words, trial.folder(), **environment).output)


def _studies(trial, most_rows):
    for count in (500, max(round(most_rows * trial.scale), 1000)):
        yield _rows(count), workloads.everyday(count).write(trial.folder())


def _commands(trial, label, ours, theirs, folders=None):
    here, there = folders or (trial.folder(), trial.folder())
    sides = trial.both(
        lambda: measure(["-m", "valflow", *ours], here), lambda: measure(theirs, there)
    )
    return Reading(label, *(side.seconds for side in sides))


def _trained(trial):
    """Both sides' folders, and the URIs of their final models."""
    ours, theirs = run_both(trial, workloads.everyday(2000).write(trial.folder()))
    models = ours.result["studies"][0]["model_uri"], theirs.result["model_uri"]
    return (ours.folder, theirs.folder), models


def _latency(port, body):
    milliseconds = []
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        session.headers["Content-Type"] = "application/json"
        for _ in range(WARM_UP_REQUESTS + REQUESTS):
            start = time.perf_counter()
            response = session.post(f"http://127.0.0.1:{port}/invocations", body, timeout=120)
            milliseconds.append(1000 * (time.perf_counter() - start))
            response.raise_for_status()
    return statistics.median(milliseconds[WARM_UP_REQUESTS:]), response.json()["predictions"]


def _rows(count):
    return f"{count:,} row{'s' * (count != 1)}"
