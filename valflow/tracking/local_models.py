"""Finds a model in a SQLite store without MLflow, whose import takes longer than predicting."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from valflow.tracking.internals.relocate import local_path, relocate
from valflow.tracking.store.location import BUSY_SECONDS, sqlite_file

_LOGGED = (
    "SELECT artifact_location FROM logged_models WHERE lifecycle_stage = 'active' AND model_id ="
)
_REGISTERED = """
    SELECT storage_location FROM model_versions
    WHERE current_stage != 'Deleted_Internal' AND name = :name AND version ="""
_STUDIES = """
    SELECT run_uuid, status FROM tags JOIN runs USING (run_uuid)
    WHERE key = 'valflow.kind' AND value = 'study' AND lifecycle_stage = 'active'"""
_OF_STUDY = """
    SELECT artifact_location FROM ({studies}) AS study
    LEFT JOIN tags ON tags.run_uuid = study.run_uuid AND key = 'valflow.model'
    LEFT JOIN logged_models ON model_id = substr(value, length('models:/') + 1)
        AND lifecycle_stage = 'active' AND study.status = 'FINISHED'"""
_QUERIES = {
    r"models:/(?P<id>m-[0-9a-f]{32})": f"{_LOGGED} :id",
    r"models:/(?P<name>[\w.-]+)/(?P<version>\d+)": f"{_REGISTERED} :version",
    r"models:/(?P<name>[\w.-]+)@(?P<alias>[\w-]+)": f"""{_REGISTERED}
        (SELECT version FROM registered_model_aliases WHERE name = :name AND alias = :alias)""",
    r"(?P<start>[0-9a-f]+)": _OF_STUDY.format(
        studies=f"{_STUDIES} AND run_uuid LIKE :start || '%'"
    ),
    r"latest": _OF_STUDY.format(
        studies=f"{_STUDIES} AND status = 'FINISHED' ORDER BY end_time DESC LIMIT 1"
    ),
}


def local_model(model: str, uri: str) -> Path | None:
    """The model's folder. None in any doubt: MLflow's client then finds it, or says why not."""
    file = sqlite_file(uri)
    if file is None or not file.is_file() or os.environ.get("MLFLOW_REGISTRY_URI"):
        return None
    for pattern, query in _QUERIES.items():
        if match := re.fullmatch(pattern, model):
            try:
                relocate(file)
                with closing(sqlite3.connect(file, timeout=BUSY_SECONDS)) as database:
                    rows = database.execute(query, match.groupdict()).fetchall()
            except sqlite3.Error:
                return None
            folder = local_path(rows[0][0] or "") if len(rows) == 1 else None
            return folder if folder and (folder / "MLmodel").is_file() else None
    return None
