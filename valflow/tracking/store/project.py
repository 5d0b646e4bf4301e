"""Which project a study is from, so that `latest` on a shared store means one's own."""

import contextlib
import uuid
from pathlib import Path

from valflow.support.digests import short_digest
from valflow.support.tracebacks import FOLDER

PROJECT_TAG = "valflow.project"


def project_of(folder: Path) -> str:
    """The id is in a file, so it moves with the folder and two machines' `/app` differ."""
    try:
        return short_digest((folder / FOLDER / "project").read_text(encoding="ascii"))
    except OSError:
        return short_digest(str(folder))


def mark_project(folder: Path) -> str:
    """Gives the folder an id if it has none and can be written."""
    file = folder / FOLDER / "project"
    draft = file.with_name(f"project-{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            draft.write_text(draft.name, encoding="ascii")
            try:
                file.hardlink_to(draft)  # whole or not at all, and the first run wins
            finally:
                draft.unlink()
    return project_of(folder)
