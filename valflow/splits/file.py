"""`file`: a second file is held out."""

import numpy as np

from valflow.results.folds import Split
from valflow.splits.level import Extent, Level
from valflow.splits.predefined import require_roles_kept


def extent(level: Level) -> Extent:
    return Extent(1, 0)


def describe(level: Level) -> str:
    return f"a {'test' if level.name == 'test' else 'validation'} file"


def split(level: Level) -> list[Split]:
    # The test level's gap may have taken some.
    scored = np.intersect1d(level.dataset.held_out_files[str(level.settings.path)], level.pool)
    splits = [Split("fold 0", scored, level.pool)]
    if len(scored) in (0, len(level.pool)):
        which = "The dataset's own file" if len(scored) else "The held-out file"
        raise level.error(f"{which} has no row left that has a target and passes `where`.", "path")
    require_roles_kept(level, splits, "path")
    return splits
