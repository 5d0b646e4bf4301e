"""Builds datasets and plans for the tests of splits and checks."""

import numpy as np
import pandas as pd

from valflow.config.splits import SplitSettings
from valflow.data.dataset import Dataset
from valflow.splits.strategies import make_plan, splitters_of

KINDS = {"f": "numeric", "i": "numeric", "b": "numeric", "M": "datetime"}
DTYPES = {"numeric": float, "categorical": "category"}


def dataset_of(y, columns=None, *, group=None, time=None, **fields):
    """Text labels make it classification. `y` may be a number of rows."""
    y = np.sin(np.arange(y)) if isinstance(y, int) else np.asarray(y)
    given = {name: v for name, v in {"group": group, "time": time}.items() if v is not None}
    frame = pd.DataFrame({**(columns or {}), **given}, index=range(len(y)))
    types = {name: KINDS.get(frame[name].dtype.kind, "categorical") for name in frame}
    frame = frame.astype({name: DTYPES[kind] for name, kind in types.items() if kind in DTYPES})
    classes = None
    if y.dtype.kind == "U":
        classes, y = np.unique(y, return_inverse=True)
    return Dataset(
        name="d",
        task="regression" if classes is None else "classification",
        frame=frame,
        types=types,
        features=list(columns or {}),
        target=["y", "z"][: y.ndim],
        y=y,
        classes=classes,
        groups=None if group is None else pd.factorize(frame["group"], sort=True)[0],
        times=None if time is None else frame["time"].to_numpy(),
        roles={name: name for name in given},
        **fields,
    )


def plan_of(dataset, test="none", validate=None, seed=0):
    split = SplitSettings.model_validate({"test": test, "validate": validate})
    return make_plan(dataset, splitters_of(split, dataset.times is not None), seed)


def by(strategy, **keys):
    return {"strategy": strategy, **keys}


def labels(**counts):
    return np.random.default_rng(0).permutation(np.repeat(list(counts), list(counts.values())))


def sides(splits):
    return [(split.train.tolist(), split.scored.tolist()) for split in splits]
