"""Reads a served `text/csv` request without losing what its cells say.

MLflow's server lets pandas guess each column's type, so the levels 01, 1.10 and NA would arrive as
1, 1.1 and a gap. No signature prevents that, and the server has no hook. So a model that is loaded
wraps the server's `parse_csv_input`, for its own requests only.
"""

import importlib
import io
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from .casting import ColumnRule
from .cells import matches

_SERVER = "mlflow.pyfunc.scoring_server"


def read_as_written(rules: dict[str, ColumnRule]) -> None:
    """`rules` are those of the model's input columns."""
    server: Any = importlib.import_module(_SERVER)
    if not callable(usual := getattr(server, "parse_csv_input", None)):
        warnings.warn("This MLflow may misread levels in a CSV request. Send JSON.", stacklevel=2)
        return
    if not hasattr(usual, "valflow_inputs"):
        server.parse_csv_input = _wrapped(usual)
    server.parse_csv_input.valflow_inputs[tuple(rules)] = lambda text: _parse(text, rules)


def _wrapped(usual: Any) -> Any:
    readers: dict[tuple[str, ...], Any] = {}

    def parse_csv_input(csv_input: Any, schema: Any = None) -> pd.DataFrame:
        if schema is None:  # as for a model whose columns are numbered
            own = [each for names, each in readers.items() if any(map(str.isdecimal, names))]
        else:
            own = [each for names, each in readers.items() if list(names) == schema.input_names()]
        if not own:
            return usual(csv_input, schema)
        text = csv_input.read() if hasattr(csv_input, "read") else Path(csv_input).read_bytes()
        text = text.decode("utf-8") if isinstance(text, bytes) else text
        try:
            return own[-1](text)
        except ValueError:  # for MLflow to explain
            return usual(io.StringIO(text), schema)

    parse_csv_input.valflow_inputs = readers  # type: ignore[attr-defined]
    return parse_csv_input


def _parse(text: str, rules: dict[str, ColumnRule]) -> pd.DataFrame:
    frame = pd.read_csv(io.StringIO(text), dtype=object, keep_default_na=False, na_values=[""])
    for name in (
        name for name, rule in rules.items() if rule.type == "numeric" and not rule.grouped
    ):
        for label in matches(name, frame.columns):
            frame[label] = _numbers(frame[label])
    return frame


def _numbers(cells: pd.Series) -> pd.Series:
    """Between commas, 1.234 has a decimal point, unless training wrote its thousands so."""
    try:
        return cells.astype(float)
    except ValueError:
        return pd.Series([_number(each) for each in cells], cells.index, dtype=object)


def _number(cell: Any) -> Any:
    try:
        return float(cell)
    except ValueError:
        return cell
