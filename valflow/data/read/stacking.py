"""Several tables as one, end to end."""

import bisect
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from valflow.data.read.table import Table
from valflow.runtime.cells import TEXT, as_text, folded, matches
from valflow.runtime.numerals import LARGEST_EXACT_INTEGER


def stacked(tables: list[Table], names: list[str] | None = None) -> Table:
    """Of these columns, or of all. One that any table lacks is an error only if it is used."""
    if names is None:
        names = list(tables[0].frame)
        others = {folded(name): name for table in tables[1:] for name in table.frame}
        known = set(map(folded, names))
        names += [name for key, name in others.items() if key not in known]
    columns, unusable = {}, dict(tables[0].unusable)
    for name in names:
        parts = []
        for table in tables:
            found = [name] if name in table.frame else matches(name, table.frame)
            if len(found) == 1 and found[0] not in table.unusable:
                parts.append(table.frame[found[0]])
                continue
            parts.append(pd.Series(np.nan, index=table.frame.index))
            unusable.setdefault(
                name,
                f"{table.source} needs one column named {name!r}, as the other rows have. Add it, "
                "or leave it out with `exclude`.",
            )
        columns[name] = _joined(parts)
    starts = [0, *itertools.accumulate(len(each.frame) for each in tables[:-1])]

    def place(row: int) -> str:
        which = bisect.bisect_right(starts, row) - 1
        return tables[which].place(row - starts[which])

    return replace(
        tables[0],
        frame=pd.DataFrame(columns, copy=False),
        place=place,
        unusable=unusable,
        starts=[at + own for at, table in zip(starts, tables, strict=True) for own in table.starts],
    )


def _joined(parts: list[pd.Series]) -> pd.Series:
    is_category = isinstance(parts[0].dtype, pd.CategoricalDtype)
    parts = [each for each in parts if len(each)] or parts
    are_floats = all(
        each.dtype.kind in "iuf" and not each.abs().ge(LARGEST_EXACT_INTEGER).any()
        for each in parts
    )
    if any(each.dtype != parts[0].dtype for each in parts) and not are_floats:
        parts = [pd.Series([as_text(v) or None for v in each], dtype=TEXT) for each in parts]
    joined = pd.concat(parts, ignore_index=True)
    return joined.astype("category") if is_category else joined
