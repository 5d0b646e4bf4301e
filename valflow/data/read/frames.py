"""Sources whose columns have types of their own: DataFrames, Parquet and the bundled sets."""

import contextlib
import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from valflow.config.datasets import ReadSettings
from valflow.data.read.files import File
from valflow.data.read.header import Expected
from valflow.data.read.table import Table, make_table
from valflow.errors import InputError, nearest
from valflow.runtime.numerals import LARGEST_EXACT_INTEGER

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "linnerud", "wine")
_VERSIONED_TABLES = {
    "a Delta Lake": "_delta_log",
    "an Iceberg": "metadata/*.metadata.json*",
    "a Hudi": ".hoodie",
    "a Paimon": "snapshot/snapshot-*",
}


def table_of_frame(frame: pd.DataFrame, named: Collection[str] = ()) -> Table:
    """A level of the index becomes a column only if it is among the `named`."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data is a {type(frame).__name__}. Give a pandas DataFrame.")
    labels = frame.index
    levels = [name for name in labels.names if name in named and name not in frame.columns]
    columns = [values for _, values in frame.items()]
    columns += [labels.get_level_values(name).to_series() for name in levels]
    return _typed_table(
        "the DataFrame",
        [*frame.columns, *levels],
        columns,
        lambda row: f"The DataFrame, row {labels[row : row + 1].tolist()[0]!r}",
    )


def read_parquet(file: File, read: ReadSettings, expected: Expected) -> Table:
    from pyarrow import parquet

    if isinstance(file.content, Path) and file.content.is_dir():
        table = _read_folder(file.name, file.content)
    else:
        with file.open() as stream:
            table = parquet.ParquetFile(pa.BufferReader(stream.read())).read(use_threads=False)
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for each in (each for each in stored if isinstance(each, dict) and each.get("name")):
        counted = np.arange(each["start"], each["stop"], each["step"])  # a range is not stored
        if len(counted) == len(table) and each["name"] not in table.column_names:
            table = table.append_column(str(each["name"]), pa.array(counted))
    while any(pa.types.is_struct(each.type) for each in table.schema):
        table = table.flatten()
    columns = [_from_arrow(column) for column in table.columns]
    typed = _typed_table(
        file.name, table.column_names, columns, lambda row: f"{file.name}, row {row + 1}"
    )
    return replace(
        typed,
        index_columns=[str(each["name"] if isinstance(each, dict) else each) for each in stored],
    )


def read_bundled(source: str) -> Table:
    name = source.partition(":")[2].strip().lower().removeprefix("load_")
    if name not in BUNDLED:
        message = f"scikit-learn comes with no data set {name!r}. {nearest(name, BUNDLED)}"
        raise InputError(message, "path")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = bunch.frame
    if "target" in frame and "target_names" in bunch:
        frame = frame.assign(target=np.asarray(bunch.target_names)[bunch.target])
    columns = [values for _, values in frame.items()]
    return _typed_table(source, list(frame), columns, lambda row: f"{source}, row {row + 1}")


def _read_folder(source: str, folder: Path) -> pa.Table:
    from pyarrow import dataset

    def natural_order(path: Path) -> list[Any]:  # part-2 before part-10
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]

    _refuse_versioned_table(source, folder)
    paths = [
        path.as_posix()
        for path in sorted(folder.rglob("*"), key=natural_order)
        if path.is_file()
        and path.suffix.lower() in (".parquet", ".pq", ".parq", "")
        and not any(
            part.startswith((".", "_")) and "=" not in part
            for part in path.relative_to(folder).parts
        )
    ]
    if not paths:
        message = f"The folder {source} holds no Parquet file. For other formats, name the file."
        raise InputError(message, "path")
    options: dict[str, Any] = {
        "format": "parquet",
        "partitioning": "hive",
        "partition_base_dir": folder.as_posix(),
    }
    parts = dataset.dataset(paths, **options)
    # Arrow would take the folders store=01 and store=1 for one number.
    padded = {
        found[1] for path in paths for found in re.finditer(r"/([^/=]+)=[-+]?0\d+(?=/)", path)
    }
    if keys := [key for key in parts.partitioning.schema if key.name in padded]:
        schema = pa.schema(
            key.with_type(pa.string()) if key in keys else key for key in parts.partitioning.schema
        )
        options["partitioning"] = dataset.partitioning(schema, flavor="hive")
        parts = dataset.dataset(paths, **options)
    # Left alone, Arrow takes the first file's columns and drops any that later files add.
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return dataset.dataset(paths, schema=schema, **options).to_table(use_threads=False)


def _refuse_versioned_table(source: str, folder: Path) -> None:
    """Such a table's files hold deleted and replaced rows too. Only its log tells which."""
    inside = [Path(place) for place, _, _ in os.walk(folder)]
    for place in [*inside, *folder.resolve().parents]:
        for kind, marker in _VERSIONED_TABLES.items():
            with contextlib.suppress(OSError):
                if next(place.glob(marker), None):
                    raise InputError(
                        f"{source} holds files of {kind} table, which keeps deleted and outdated "
                        "rows among them. Export its current rows to one Parquet file, or read it "
                        "with its own library and pass the DataFrame to `valflow.run`.",
                        "path",
                    )


def _from_arrow(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(column.type):
        is_whole, column = column.type.scale == 0, column.cast(pa.string())
        numbers = column.cast(pa.float64())
        is_long = is_whole and (pc.max(pc.abs(numbers)).as_py() or 0) >= LARGEST_EXACT_INTEGER
        if is_long:  # ids, as databases export them
            return pd.Series(
                [None if each is None else int(each) for each in column.to_pylist()], dtype=object
            )
        column = numbers
    if pa.types.is_integer(column.type) and column.null_count:
        return pd.Series(pd.arrays.ArrowExtensionArray(column))  # float64 would round long ids
    return column.to_pandas(date_as_object=False)


def _typed_table(
    source: str, header: list[Any], columns: list[pd.Series], place: Callable[[int], str]
) -> Table:
    return make_table(source, header, [simplest(each).array for each in columns], place, typed=True)


def simplest(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind not in "iu":
        values = _from_arrow(pa.array(values.array))
    if isinstance(values.dtype, pd.SparseDtype):
        return values.sparse.to_dense()
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if values.dtype.kind == "m":
        return values.dt.total_seconds()
    if values.dtype != object:
        return values
    # Beside a gap, whole numbers would become floats, and long ones would lose digits.
    inferred = values.infer_objects()
    is_rounded = inferred.dtype.kind == "f" and inferred.abs().max() >= LARGEST_EXACT_INTEGER
    return values if is_rounded else inferred
