"""Tidy tables: what the Python API returns and the study's run stores."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from valflow.data.dataset import Dataset
from valflow.report.spreadsheets import csv_text
from valflow.results.folds import CVResults, FoldResult, Split, SplitPlan, Undefined
from valflow.results.records import Comparison, Estimate
from valflow.results.study import StudyResult
from valflow.runtime.cells import TEXT


def candidates_table(result: StudyResult) -> pd.DataFrame:
    """One row for each candidate, in the config's order."""
    grid_keys = dict.fromkeys(key for each in result.candidates for key in each.params)
    rows = []
    for each in result.candidates:
        row: dict[str, Any] = {
            "candidate": each.name,
            "model": each.model,
            "chosen": each.name == result.chosen,
            "status": each.status,
        }
        row |= {f"param_{key}": each.params.get(key) for key in grid_keys}
        for metric in dict.fromkeys([result.metric, *result.directions]):
            for side, scores in (("val", each.val), ("train", each.train)):
                series = scores.get(metric)
                row[f"{side}_{metric}_mean"] = _or_nan(series and series.mean)
                row[f"{side}_{metric}_std"] = _or_nan(series and series.std)
        interval = each.interval or Estimate(value=None, method="")
        versus = each.versus_chosen or Comparison(difference=None)
        row |= {
            "low": _or_nan(interval.low),
            "high": _or_nan(interval.high),
            "difference": _or_nan(versus.difference),
            "p_adjusted": _or_nan(versus.p_adjusted),
            "tied": versus.tied,
            "seconds": each.seconds,
            "error": each.error,
            "run_id": each.run_id,
        }
        rows.append(row)
    return pd.DataFrame(rows)


def folds_table(
    cv_results: CVResults, tested_rows: list[tuple[str, Split, FoldResult]]
) -> pd.DataFrame:
    """One row for each fit of a candidate or the baseline. Undefined scores are NaN."""
    candidates = [*cv_results.candidates, cv_results.baseline]
    rows = [
        _fold_row(each.candidate.name, "val", index, cv_results.splits[index], fold)
        for each in candidates
        for index, fold in enumerate(each.folds)
        if fold is not None
    ]
    test_index: dict[Split, int] = {}
    for name, split, fold in tested_rows:
        index = test_index.setdefault(split, len(test_index))
        rows.append(_fold_row(name, "test", index, split, fold))
    settings = pd.DataFrame(
        {"candidate": each.candidate.name, "model": each.candidate.model}
        | {f"param_{key}": value for key, value in each.candidate.params.items()}
        for each in candidates
    )
    folds = pd.DataFrame(rows)
    table = folds.merge(settings, on="candidate", how="left")
    return table[[*settings.columns, *folds.columns[1:]]]


def _fold_row(name: str, level: str, index: int, split: Split, fold: FoldResult) -> dict[str, Any]:
    row = {
        "candidate": name,
        "level": level,
        "fold": index,
        "repeat": split.repeat,
        "split": split.name,
        "train_rows": split.train_size,
        "scored_rows": len(split.scored),
        "seconds": fold.seconds,
        "reused": fold.reused,
    }
    for side, scores in (("train", fold.train), (level, fold.held_out)):
        for metric, score in scores.items():
            row[f"{side}_{metric}"] = np.nan if isinstance(score, Undefined) else score
    if fold.learned.threshold is not None:
        row["threshold"] = fold.learned.threshold
    if fold.learned.rounds is not None:
        row["rounds"] = fold.learned.rounds
    return row


def splits_table(dataset: Dataset, plan: SplitPlan) -> pd.DataFrame:
    """Every split, as runs of `count` consecutive rows.

    A fold with no `train` lines trains on its level's `pool`, less its own `scored` rows.
    """
    labels = dataset.row_names
    # Neighbours are one apart on this scale only if their labels are consecutive too.
    steps = np.full(len(labels), 2)
    if labels.dtype.kind in "iu" and not labels.hasnans:
        steps[1:][np.diff(labels.to_numpy()) == 1] = 1
    scale = np.cumsum(steps)

    keys, firsts, counts = [], [], []
    for *key, rows in _split_sides(plan):
        places = scale[rows]
        edges = np.ones(len(rows) + 1, dtype=bool)
        edges[1:-1] = places[1:] - places[:-1] != 1
        (bounds,) = edges.nonzero()
        keys.append(key)
        firsts.append(rows[bounds[:-1]])
        counts.append(bounds[1:] - bounds[:-1])
    sides = pd.DataFrame(keys, columns=["level", "test_fold", "fold", "role"]).astype(
        {"level": "category", "test_fold": "Int32", "fold": "Int32", "role": "category"}
    )
    table = sides.take(np.repeat(sides.index, [len(each) for each in firsts]))
    positions = np.concatenate(firsts)
    return table.reset_index(drop=True).assign(
        row=labels.take(positions), position=positions, count=np.concatenate(counts)
    )


def _split_sides(plan: SplitPlan) -> Iterator[tuple[str, int | None, int | None, str, np.ndarray]]:
    levels: list[tuple[str, int | None, list[Split]]] = [
        ("test", None, plan.test),
        ("val", None, plan.validation),
        *(("inner", index, splits) for index, splits in enumerate(plan.inner)),
    ]
    for level, test_fold, splits in levels:
        if splits:
            yield level, test_fold, None, "pool", splits[0].trainable
        for fold, split in enumerate(splits):
            yield level, test_fold, fold, "scored", split.scored
            if split.listed_train is not None:
                yield level, test_fold, fold, "train", split.listed_train


def artifacts_of(
    folds: pd.DataFrame, predictions: pd.DataFrame, splits: pd.DataFrame
) -> dict[str, bytes]:
    flags = folds.select_dtypes("bool").map(json.dumps)  # as true and false
    return {
        "folds.csv": "".join(csv_text(_plain(folds).assign(**flags))).encode(),
        "predictions.parquet": as_parquet(predictions),
        "splits.parquet": as_parquet(splits),
    }


def as_parquet(table: pd.DataFrame) -> bytes:
    table = _plain(table)
    ascending = [name for name in ("row", "position") if table[name].dtype.kind == "i"]
    return table.to_parquet(
        index=False,
        compression="zstd",
        use_dictionary=[
            name for name in table.select_dtypes(exclude="float") if name not in ascending
        ],
        column_encoding=dict.fromkeys(ascending, "DELTA_BINARY_PACKED"),
    )


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its columns of mixed Python objects as text."""
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.assign(
        **{name: table[name].map(_text, na_action="ignore").astype(TEXT) for name in mixed}
    )


def _text(value: object) -> str:
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)


def _or_nan(value: Any) -> float:
    return np.nan if value is None else value
