"""Points a moved or copied SQLite store at the artifacts beside it. MLflow's paths are absolute."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from valflow.support.phrases import notify
from valflow.tracking.store.location import ARTIFACTS_FOLDER, BUSY_SECONDS

HOME_TAG = "valflow.home"  # on an experiment: the database's folder when it was last opened

_PATHS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]


def home_of(file: Path) -> str:
    """The value of `HOME_TAG`: the folder as a path and as a URI, as either may be stored."""
    root = file.parent / ARTIFACTS_FOLDER
    return json.dumps([root.as_posix(), root.as_uri()])


def relocate(file: Path) -> None:
    home = home_of(file)
    elsewhere = "SELECT DISTINCT value FROM experiment_tags WHERE key = ? AND value != ?"
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)) as database:
        if not all(has_column(database, *each) for each in [*_PATHS, ("experiment_tags", "value")]):
            notify(f"MLflow's tables have changed, so {file} will not find its files if it moves.")
            return
        if not database.execute(elsewhere, [HOME_TAG, home]).fetchall():
            return
        database.execute("BEGIN IMMEDIATE")
        for (old_home,) in database.execute(elsewhere, [HOME_TAG, home]).fetchall():
            for old_root in json.loads(old_home):
                _repoint(database, f"{old_root}/", f"{json.loads(home)[1]}/")
        database.execute("UPDATE experiment_tags SET value = ? WHERE key = ?", [home, HOME_TAG])
        database.execute("COMMIT")


def has_column(database: sqlite3.Connection, table: str, column: str) -> bool:
    query = "SELECT 1 FROM pragma_table_info(?) WHERE name = ?"
    return bool(database.execute(query, [table, column]).fetchall())


def _repoint(database: sqlite3.Connection, old_root: str, new_root: str) -> None:
    for table, column in _PATHS:
        rows = database.execute(
            f"SELECT rowid, {column} FROM {table} WHERE substr({column}, 1, ?) = ?",
            [len(old_root), old_root],
        )
        moves = [(row, old, new_root + old.removeprefix(old_root)) for row, old in rows]
        database.executemany(
            f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
            # Files that were left behind are still read where they are. New ones never go there.
            [
                (new, row)
                for row, old, new in moves
                if table == "experiments" or not _exists(old) or _exists(new)
            ],
        )


def _exists(location: str) -> bool:
    path = url2pathname(urlsplit(location).path) if location.startswith("file:") else location
    return os.path.exists(path)  # noqa: PTH110 (does not raise for someone else's home folder)
