"""Small tables, configs and probe estimators for tests of whole studies."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from valflow.config.config import load_config
from valflow.engine.requests import Failure
from valflow.engine.runner import Runner
from valflow.engine.tasks import FitTask
from valflow.fitting.fit import fit_pipeline
from valflow.fitting.transform_cache import TransformCache
from valflow.study.plan import plan_studies

PROBES = '''
import json, multiprocessing, os, time, uuid, warnings
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin

def note(**facts):
    name = uuid.uuid4().hex
    with open(name, "w") as file:
        json.dump(facts, file)
    os.rename(name, name + ".note")

class Witness(RegressorMixin, BaseEstimator):
    """Notes the first column of every fit."""

    def __init__(self, offset=0.0, seconds=0.0):
        self.offset, self.seconds = offset, seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        note(offset=self.offset, seen=np.asarray(X)[:, 0].astype(int).tolist(), pid=os.getpid())
        self.level_ = float(np.mean(y)) + self.offset
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)

class Counted(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        note(step=len(X))
        return self

    def transform(self, X):
        return X

class Unruly(RegressorMixin, BaseEstimator):
    def __init__(self, fault="raises"):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "raises":
            raise RuntimeError("out of order")
        if self.fault == "exits":
            os._exit(7)
        if self.fault == "killed":
            os.kill(os.getpid(), 9)
        if self.fault == "hangs":
            time.sleep(3600)
        if self.fault == "warns":
            warnings.warn(f"loss is still {np.mean(y)}")
        if self.fault == "spawns":
            child = multiprocessing.Process(target=int)
            child.start()
            child.join()
        if self.fault == "prints":
            print("chatter", flush=True)
        if self.fault == "scribbles":
            X[:] = 0
        self.level_ = np.nan if self.fault == "nan" else float(np.mean(y))
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)
'''


def numbers(rows=120, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": b, "y": 2 * a - b + random.normal(0, 0.5, rows)})


def mixed(rows=300, seed=0):
    """Numbers with gaps, a category, and the labels `late` (the rarer) and `paid`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income [k]": random.normal(size=rows),
            "debt, total": random.normal(size=rows),
            "home": random.choice(["own", "rent", "other", None], rows),
        }
    )
    risk = frame["debt, total"] - frame["income [k]"] + (frame["home"] == "rent")
    frame["y"] = np.where(risk + random.normal(size=rows) > 1.2, "late", "paid")
    frame.loc[::17, "income [k]"] = np.nan
    return frame


def config(models, test="none", validate=None, dataset=None, **top):
    split = {"test": test, "validate": validate}
    datasets = {"d": {"target": "y", **(dataset or {})}}
    return {"datasets": datasets, "split": split, "models": models, **top}


def saved(frame, settings, name="study.yaml"):
    """Writes the table, the probes and the config in the working folder."""
    frame.to_csv("table.csv", index=False)
    Path("probes.py").write_text(PROBES)
    settings["datasets"]["d"]["path"] = "table.csv"
    Path(name).write_text(yaml.safe_dump(settings, sort_keys=False))
    return name


def notes():
    return [json.loads(path.read_text()) for path in Path().glob("*.note")]


def prepared(frame, models, **keys):
    return plan_studies(load_config(config(models, **keys)), {"d": frame})[0]


def fitted(frame, model, **keys):
    """The one model, fitted in this process on the first fold. Returns the fit and the split."""
    study = prepared(frame, {"m": model}, **keys)
    split = study.splits.validation[0]
    return fit_pipeline(
        study.search_space.known[0].spec, TransformCache(study.dataset), split.train
    ), split


def first_fold(study, specs):
    """What one task makes of these recipes, in this process."""
    outcomes = (
        Runner(study.workload).run(FitTask(0, study.workload.token, 0, tuple(specs))).outcomes
    )
    assert not isinstance(outcomes, Failure), outcomes
    return outcomes


def means(study, metric, side="val"):
    return study.candidates[f"{side}_{metric}_mean"].tolist()
