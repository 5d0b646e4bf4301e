"""One study, described once in scikit-learn's terms and written out for both sides."""

import pickle
from dataclasses import dataclass, field

import pandas as pd
import yaml
from samples import write_csv
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import (
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedShuffleSplit,
)
from sklearn.pipeline import Pipeline, make_pipeline

SEED = 7


@dataclass(frozen=True)
class Workload:
    table: pd.DataFrame
    models: list  # (estimator, grid)
    metrics: list[str]  # the first one chooses
    validate: dict  # as in a config
    preprocess: dict = field(default_factory=dict)  # "numeric" or "categorical": its transformers

    def write(self, folder):
        """Writes data.csv, valflow's study.yaml and the peer's study.pickle."""
        write_csv(self.table, folder / "data.csv")
        config = yaml.safe_dump(self._config(), sort_keys=False)
        (folder / "study.yaml").write_text(config, encoding="utf-8")
        (folder / "study.pickle").write_bytes(pickle.dumps(self._for_peer()))
        return folder

    def _config(self):
        blocks = {
            kind: [{type(step).__name__: _changed(step)} for step in steps]
            for kind, steps in self.preprocess.items()
        }
        return {
            "seed": SEED,
            "datasets": {"data": {"path": "data.csv", "target": "target"}},
            "split": {"test": {"strategy": "holdout", "size": 0.25}, "validate": self.validate},
            "preprocess": blocks or "none",
            "models": {
                type(model).__name__: {"estimator": type(model).__name__}
                | {"params": _changed(model), "grid": grid}
                for model, grid in self.models
            },
            "metrics": self.metrics,
        }

    def _for_peer(self):
        X = self.table.drop(columns="target")
        columns = {
            "numeric": list(X.select_dtypes(include="number")),
            "categorical": list(X.select_dtypes(exclude="number")),
        }
        blocks = [
            (kind, make_pipeline(*steps), columns[kind]) for kind, steps in self.preprocess.items()
        ]
        if list(self.preprocess) == ["numeric"]:
            preprocess = blocks[0][1]  # quicker than a ColumnTransformer of one block
        else:
            preprocess = ColumnTransformer(blocks) if blocks else "passthrough"
        return {
            "pipeline": Pipeline([("preprocess", preprocess), ("model", self.models[0][0])]),
            "grids": [
                {"model": [_seeded(model)]} | {f"model__{key}": grid[key] for key in grid}
                for model, grid in self.models
            ],
            "metrics": self.metrics,
            "test": self._splitter(**self._config()["split"]["test"]),
            "validate": self._splitter(**self.validate),
        }

    def _splitter(self, strategy, size=None, folds=None, repeats=1):
        stratify = is_classifier(self.models[0][0])
        if strategy == "holdout":
            kind = StratifiedShuffleSplit if stratify else ShuffleSplit
            return kind(repeats, test_size=size, random_state=SEED)
        kind = RepeatedStratifiedKFold if stratify else RepeatedKFold
        return kind(n_splits=folds, n_repeats=repeats, random_state=SEED)


def _changed(estimator):
    defaults = type(estimator)().get_params()
    return {k: v for k, v in estimator.get_params().items() if repr(v) != repr(defaults[k])}


def _seeded(estimator):
    seed = {"random_state": SEED} if "random_state" in estimator.get_params() else {}
    return type(estimator)(**_changed(estimator), **seed)
