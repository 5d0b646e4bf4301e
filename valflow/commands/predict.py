"""`valflow predict`: a stored model and a file of new rows in, a file of predictions out."""

from pathlib import Path

import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.new_rows import read_new_rows
from valflow.errors import InputError
from valflow.serving.output import check_output, write_table
from valflow.serving.stored_model import StoredModel
from valflow.support.phrases import notify
from valflow.support.secrets import redact
from valflow.tracking.store.stored import model_folder


def predict_file(
    model: str,
    data: str,
    output: Path | None,
    keep: list[str],
    tracking_uri: str | None,
    read: ReadSettings | None,
) -> None:
    """Writes one row for each row of `data`: its `keep` columns, then the predictions."""
    if output is not None:
        check_output(output, Path(data))
    keep = list(dict.fromkeys(keep))
    with model_folder(model, tracking_uri) as folder:
        stored = StoredModel(folder)
        if taken := [name for name in stored.fitted.table([]).columns if name in keep]:
            raise InputError(
                f"Cannot keep the column {taken[0]!r}: the predictions have one of that name. "
                "Rename it in the data, or leave it out."
            )
        rows = read_new_rows(data, stored.inputs, keep, read)
        kept = rows[keep]
        if stored.inputs.columns.keys() & keep:  # kept as written, these have not been typed
            rows = read_new_rows(data, stored.inputs, [], read)
        predictions = stored.table(rows, redact(data))
        if drift := stored.drift(rows, redact(data)):
            notify(f"warning [{drift.code}] {drift.message}")
    write_table(pd.concat([kept, predictions], axis=1), output)
