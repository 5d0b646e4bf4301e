"""`file`: a second file is held out."""

import numpy as np

from valflow.results.folds import Split
from valflow.splits.predefined import require_roles_kept
from valflow.splits.request import Extent, SplitRequest


def extent(request: SplitRequest) -> Extent:
    return Extent(1, 0)


def describe(request: SplitRequest) -> str:
    return f"a {'test' if request.name == 'test' else 'validation'} file"


def split(request: SplitRequest) -> list[Split]:
    # The test level's gap may have taken some.
    scored = np.intersect1d(
        request.dataset.held_out_files[str(request.settings.path)], request.pool
    )
    splits = [Split("fold 0", scored, request.pool)]
    if len(scored) in (0, len(request.pool)):
        which = "The dataset's own file" if len(scored) else "The held-out file"
        raise request.error(
            f"{which} has no row left that has a target and passes `where`.", "path"
        )
    require_roles_kept(request, splits, "path")
    return splits
