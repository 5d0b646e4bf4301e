"""Speed counts only if the numbers are the peer's, and every fold is logged."""

import contextlib
import sqlite3

import numpy as np

TOLERANCE = {"rtol": 1e-7, "atol": 1e-9}  # sums may be taken in another order


class Disagreement(Exception):
    pass


def same_numbers(what, ours, theirs):
    ours, theirs = np.array(ours, dtype=float), np.array(theirs, dtype=float)
    if ours.shape != theirs.shape:
        raise Disagreement(f"{what}: valflow gave {ours.shape} values, the peer {theirs.shape}")
    if (differs := ~np.isclose(ours, theirs, **TOLERANCE)).any():
        raise Disagreement(
            f"{what}: {differs.sum()} of {differs.size} values differ. "
            f"The first is {ours[differs][0]}, where the peer has {theirs[differs][0]}"
        )


def same_study(ours, theirs):
    """Compares valflow's JSON with the peer's: both sides of each fold, the choice and the test."""
    (study,) = ours["studies"]
    candidates = study["candidates"]
    if failed := [each["error"] for each in candidates if each["status"] != "ok"]:
        raise Disagreement(f"A candidate failed: {failed[0]}")
    for key, expected in theirs["folds"].items():
        side, _, metric = key.partition("_")
        same_numbers(key, [each[side][metric]["folds"] for each in candidates], expected)

    chosen = [each["name"] for each in candidates].index(study["chosen"])
    means = np.mean(theirs["folds"][f"val_{study['metric']}"], axis=1)
    same_numbers("the chosen candidate's mean", means[chosen], means[theirs["chosen"]])
    if chosen == theirs["chosen"]:  # rounding may settle a tie either way
        for metric, expected in theirs["test"].items():
            same_numbers(f"test_{metric}", study["test"][metric]["mean"], expected)


def all_folds_logged(ours, database):
    (study,) = ours["studies"]
    fits = sum(study["fits"][kind] for kind in ("done", "reused"))
    with contextlib.closing(sqlite3.connect(database)) as store:
        (logged,) = store.execute(
            "SELECT COUNT(*) FROM runs JOIN tags USING (run_uuid) "
            "WHERE key = 'valflow.study' AND value = ? AND status = 'FINISHED' AND run_uuid IN "
            "(SELECT run_uuid FROM tags WHERE key = 'valflow.kind' AND value = 'fold')",
            [study["run_id"]],
        ).fetchone()
    if logged < fits:
        raise Disagreement(f"valflow logged {logged} of {fits} folds")
