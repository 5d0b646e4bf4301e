"""`valflow predict`: a stored model and a file of new rows in, a file of predictions out."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from valflow.config.datasets import ReadSettings
from valflow.data.new_rows import read_new_rows
from valflow.errors import InputError, ValflowError
from valflow.runtime.casting import ColumnRule
from valflow.runtime.inputs import InputSchema
from valflow.serving.folder import load_model
from valflow.serving.output import check_output, write_table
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
    # The folder stays open throughout, since shipped code may import more of itself at any time.
    with model_folder(model, tracking_uri) as folder:
        fitted = load_model(folder)
        if taken := [name for name in fitted.table([]).columns if name in keep]:
            raise InputError(
                f"Cannot keep the column {taken[0]!r}: the predictions have one of that name. "
                "Rename it in the data, or leave it out."
            )
        inputs = _for_reading(fitted.inputs)
        rows = read_new_rows(data, inputs, keep, read)
        kept = rows[keep]
        if inputs.columns.keys() & keep:  # kept as written, these columns have not been typed
            rows = read_new_rows(data, inputs, [], read)
        predictions = _predictions(fitted, rows, redact(data))
    write_table(pd.concat([kept, predictions], axis=1), output)


def _for_reading(shipped: Any) -> InputSchema:
    """The installed reader takes only data from a model, whose code may be of any release."""
    usual: dict[str, Any] = {"in_utc": True}  # for a model whose rules say nothing of zones
    try:
        rules = {name: ColumnRule(**usual | asdict(rule)) for name, rule in shipped.rules.items()}
    except TypeError:
        raise InputError(
            "This model reads its columns by rules that this valflow lacks. "
            "Upgrade valflow, or use: mlflow models predict"
        ) from None
    return InputSchema(rules, read=shipped.read, target=shipped.target)


def _predictions(fitted: Any, rows: pd.DataFrame, source: str) -> pd.DataFrame:
    try:
        return fitted.table(rows)
    except ValueError as error:
        raise InputError(f"Cannot predict for {source}: {error}") from None
    except Exception as error:
        raise ValflowError(
            f"The model raised {type(error).__name__} on {source}: {error}"
        ) from error
