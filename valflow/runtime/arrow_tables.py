"""Tables of polars, Arrow and the like, which all offer Arrow's stream interface."""

from typing import Any

import pandas as pd
import pyarrow as pa


def is_arrow_table(data: Any) -> bool:
    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")
    return is_table and not isinstance(data, pd.DataFrame)


def arrow_table(data: Any) -> pa.Table:
    """In types that pandas can take. polars has its own for text and for categories' codes."""
    table = pa.table(data)
    for place, field in enumerate(table.schema):
        column = table.column(place)
        if pa.types.is_dictionary(field.type) and pa.types.is_string_view(field.type.value_type):
            chunks = [
                pa.DictionaryArray.from_arrays(
                    each.indices.cast(pa.int32()), each.dictionary.cast(pa.string())
                )
                for each in column.chunks
            ]
            column = pa.chunked_array(chunks, pa.dictionary(pa.int32(), pa.string()))
        elif pa.types.is_string_view(field.type):
            column = column.cast(pa.large_string())
        table = table.set_column(place, field.name, column)
    return table


def as_frame(raw: Any) -> pd.DataFrame:
    if is_arrow_table(raw):
        return arrow_table(raw).to_pandas(date_as_object=False, integer_object_nulls=True)
    if hasattr(raw, "collect_schema"):
        raise ValueError("This table is lazy. Give the result of its `collect()`.")
    return pd.DataFrame(raw)
