"""`valflow.run`, which the command line calls too, and `valflow.score`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from valflow.config.config import load_config
from valflow.errors import InputError
from valflow.report.terminal.progress import Progress, progress_display
from valflow.tracking.autolog import without_autologging
from valflow.tracking.tracker import Tracker

if TYPE_CHECKING:
    import pandas as pd

    from valflow.commands.score_model import Score
    from valflow.runtime.model import FinalModel
    from valflow.study.outcome import Run, Study


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    data: Mapping[str, pd.DataFrame] | None = None,
    *,
    overrides: Sequence[str] | Mapping[str, Any] = (),
    jobs: int | None = None,
    fresh: bool = False,
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Runs a study for each dataset of a config, and logs it to MLflow.

    `config` is a YAML file's path or the same content as a dict, in which models may be live
    estimators. `data` gives pandas, polars or Arrow tables by dataset name.
    `overrides` sets keys, as in
    `{"split.validate.folds": 10}`. `fresh` reuses no cached fold; `resume` goes on with an
    interrupted run.

    Raises `InputError` for a mistake in the config or the data, and `ValflowError` if the work
    cannot be finished. A missed `require` or a refused alias raises nothing: see each study's
    `unmet` and `promotion`.
    """
    if fresh and resume:
        raise InputError("`fresh` starts again and `resume` goes on. Choose one.")
    if data is not None and not isinstance(data, Mapping):
        raise InputError('Give `data` by dataset name, as in data={"credit": frame}.')
    loaded = load_config(config, overrides, jobs)
    settings = loaded.settings
    with loaded.explaining():
        tracker = Tracker(
            settings.tracking.uri,
            settings.name,
            shown_uri=loaded.shown("tracking", "uri"),
            fold_runs=settings.tracking.fold_runs,
            resume=resume,
            secrets=loaded.secrets,
        )
    with tracker, without_autologging():
        # Imported only now, so that the store is being opened meanwhile.
        from valflow.study.run import run_studies

        reuse: Any = "nothing" if fresh else "everything" if resume else "released"
        display = progress_display() if progress else Progress()
        return run_studies(loaded, data or {}, tracker, reuse, display)


def score(
    model: str | os.PathLike[str] | Study | FinalModel,
    data: pd.DataFrame | str | os.PathLike[str],
    *,
    tracking_uri: str | None = None,
) -> Score:
    """Scores a stored model on labelled rows that it did not train on, and logs that as a run.

    `model` is a model's URI or folder, a run id, `latest`, or a study from `run` or its `model`.
    """
    from valflow.commands.score_model import score_data
    from valflow.data.read.frames import as_pandas

    if not isinstance(model, str | os.PathLike):
        stored_as = getattr(getattr(model, "model", model), "stored_as", None)
        if stored_as is None:
            raise InputError(
                "Give the model's URI, or a study from `valflow.run` that kept a model."
            )
        model, tracking_uri = stored_as[0], tracking_uri or stored_as[1]
    source = os.fspath(data) if isinstance(data, str | os.PathLike) else as_pandas(data)
    return score_data(os.fspath(model), source, tracking_uri, None)
