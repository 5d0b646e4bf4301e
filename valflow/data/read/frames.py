"""Sources whose columns have types of their own: DataFrames, Parquet and the bundled sets."""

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
from valflow.data.read.parts import PARQUET, is_hidden, natural_order, refuse_versioned_table
from valflow.data.read.table import Table, make_table
from valflow.errors import InputError, nearest
from valflow.runtime.arrow_tables import arrow_table, is_arrow_table
from valflow.runtime.numerals import LARGEST_EXACT_INTEGER

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "linnerud", "wine")


def as_pandas(data: Any) -> pd.DataFrame:
    """From pandas, polars, Arrow, or any table that Arrow can read."""
    if isinstance(data, pd.DataFrame):
        return data
    if not is_arrow_table(data):
        raise InputError(
            f"The data is a {type(data).__name__}. Give a pandas or polars DataFrame, or an Arrow "
            "table."
        )
    return _frame_of(arrow_table(data))


def table_of_frame(frame: pd.DataFrame, named: Collection[str] = ()) -> Table:
    """A level of the index becomes a column only if it is among the `named`."""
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
    return _table_of_arrow(file.name, table)


def read_feather(file: File, read: ReadSettings, expected: Expected) -> Table:
    from pyarrow import feather

    with file.open() as stream:
        table = feather.read_table(pa.BufferReader(stream.read()))
    return _table_of_arrow(file.name, arrow_table(table))


def _table_of_arrow(source: str, table: pa.Table) -> Table:
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for each in (each for each in stored if isinstance(each, dict) and each.get("name")):
        counted = np.arange(each["start"], each["stop"], each["step"])  # a range is not stored
        if len(counted) == len(table) and each["name"] not in table.column_names:
            table = table.append_column(str(each["name"]), pa.array(counted))
    return replace(
        typed_table(source, _frame_of(table)),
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
    return typed_table(source, frame)


def typed_table(source: str, frame: pd.DataFrame) -> Table:
    columns = [values for _, values in frame.items()]
    return _typed_table(source, list(frame), columns, lambda row: f"{source}, row {row + 1}")


def _frame_of(table: pa.Table) -> pd.DataFrame:
    while any(pa.types.is_struct(each.type) for each in table.schema):
        table = table.flatten()
    columns = dict(enumerate(map(_from_arrow, table.columns)))
    return pd.DataFrame(columns, copy=False).set_axis(table.column_names, axis=1)


def parquet_files_in(folder: Path) -> list[str]:
    return [
        path.as_posix()
        for path in sorted(folder.rglob("*"), key=natural_order)
        if path.is_file()
        and path.suffix.lower() in PARQUET
        and not is_hidden(path.relative_to(folder).as_posix())
    ]


def _read_folder(source: str, folder: Path) -> pa.Table:
    import fsspec
    from pyarrow import dataset

    paths = parquet_files_in(folder)
    places = {Path(each).parent.resolve().as_posix() for each in paths}
    refuse_versioned_table(source, fsspec.filesystem("file"), places)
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
