"""The chosen candidate's held-out predictions, to a table and back."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.results.folds import Split
from valflow.results.study import Conclusions
from valflow.runtime.model import BOUNDS
from valflow.runtime.predictions import Predictions
from valflow.runtime.predictor import UNSEEN_CLASS_SCORE
from valflow.stats.level import Level
from valflow.stats.units import Units

HeldOut = tuple[Literal["val", "test"], int, Split, Predictions]


def predictions_table(dataset: Dataset, held_out: list[HeldOut]) -> pd.DataFrame:
    """One row for each time that a row was held out and predicted."""
    levels, folds, splits, predictions = zip(*held_out, strict=True)
    sizes = [len(split.scored) for split in splits]
    positions = np.concatenate([split.scored for split in splits])
    values = np.concatenate([each.values for each in predictions])
    columns: dict[str, Any] = {
        "row": dataset.row_names.take(positions),
        "position": positions,
        "level": pd.Categorical(levels, ["val", "test"]).repeat(sizes),
        "fold": np.repeat(np.array(folds, dtype=np.int32), sizes),
    }
    for name, column in (("actual", dataset.y[positions]), ("prediction", values)):
        if dataset.classes is not None:
            columns[name] = pd.Index(dataset.classes.tolist()).take(column)
        elif dataset.y.ndim == 1:
            columns[name] = column
        else:
            columns |= {f"{name}_{each}": column[:, i] for i, each in enumerate(dataset.target)}
    if dataset.classes is not None:
        for kind in ("proba", "decision"):
            columns |= _class_columns(kind, dataset.classes, predictions)
    if any(each.bounds is not None for each in predictions):
        bounds = [
            np.full((len(p.values), 2), np.nan) if p.bounds is None else p.bounds
            for p in predictions
        ]
        columns.update(zip(BOUNDS, np.concatenate(bounds).T, strict=True))
    if dataset.weights is not None:
        columns["weight"] = dataset.weights[positions]
    if dataset.groups is not None or dataset.times is not None:
        columns["unit"] = units = np.zeros(len(positions), dtype=np.int32)
        for level in set(levels):
            own = columns["level"] == level
            units[own] = Units.of(dataset, positions[own]).codes
    return pd.DataFrame(columns, copy=False)


def _class_columns(
    kind: str, classes: np.ndarray, predictions: tuple[Predictions, ...]
) -> dict[str, np.ndarray]:
    # Test splits can choose different candidates, of which only some give probabilities.
    parts = [getattr(each, kind) for each in predictions]
    if all(part is None for part in parts):
        return {}
    scores = np.concatenate(
        [
            np.full((len(each.values), len(classes)), np.nan) if part is None else part
            for each, part in zip(predictions, parts, strict=True)
        ]
    )
    return {f"{kind}_{label}": scores[:, i] for i, label in enumerate(classes.tolist())}


def level_from(result: Conclusions, rows: pd.DataFrame) -> Level:
    """The level whose rows of the table these are, with as much of the dataset as scores need."""
    protocol, is_test = result.protocol, rows["level"].iloc[0] == "test"
    sizes = protocol.test if is_test else protocol.validation
    strategy = protocol.test_strategy if is_test else protocol.validation_strategy
    positions = rows["position"].to_numpy()

    def by_position(values: np.ndarray) -> np.ndarray:
        whole = np.zeros((result.rows, *values.shape[1:]), dtype=values.dtype)
        whole[positions] = values
        return whole

    dataset = Dataset(
        *(result.dataset, result.task, pd.DataFrame(), {}, [], result.target),
        y=by_position(_values(result.classes, rows, "actual")),
        classes=None if result.classes is None else np.array(result.classes, dtype=object),
        positive=result.classes.index(result.positive)
        if result.classes and result.positive is not None
        else None,
        groups=by_position(rows["unit"].to_numpy()) if "unit" in rows else None,
        weights=by_position(rows["weight"].to_numpy()) if "weight" in rows else None,
    )
    # Only the pools' sizes count. A bootstrap's training size includes the rows drawn twice.
    pools = [each.train + (0 if strategy == "bootstrap" else each.scored) for each in sizes]
    everyone, ends = np.arange(max(pools)), np.cumsum([each.scored for each in sizes])
    splits = [
        Split(size.name, scored, everyone[:pool], size.repeat)
        for size, pool, scored in zip(sizes, pools, np.split(positions, ends[:-1]), strict=True)
    ]
    is_by_row = not protocol.group or max(each.scored for each in sizes) == 1
    drifts = protocol.test_drifts if is_test else protocol.validation_drifts
    return Level(dataset, splits, strategy == "loo" and is_by_row, strategy, drifts)


def predictions_from(classes: list[Any] | None, rows: pd.DataFrame) -> Predictions:
    """From this table, or a final model's. A class that has no column is never likely."""

    def scores(kind: str, least: float) -> np.ndarray | None:
        if classes is None or rows.filter(regex=f"^{kind}_").empty:
            return None
        table = rows.reindex(columns=[f"{kind}_{each}" for each in classes], fill_value=least)
        return None if table.isna().any(axis=None) else table.to_numpy(float, copy=True)

    values = _values(classes, rows, "prediction")
    has_bounds = "prediction" in rows and BOUNDS[0] in rows
    bounds = rows[list(BOUNDS)].to_numpy(float) if has_bounds else None
    return Predictions(values, scores("proba", 0.0), scores("decision", UNSEEN_CLASS_SCORE), bounds)


def _values(classes: list[Any] | None, rows: pd.DataFrame, name: str) -> np.ndarray:
    if classes is not None:
        return pd.Index(classes).get_indexer(pd.Index(rows[name]))
    return (rows[name] if name in rows else rows.filter(regex=f"^{name}_")).to_numpy()
