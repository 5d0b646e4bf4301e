"""The rows that LightGBM may see otherwise in training than in predicting.

It bundles columns that are hardly ever off their usual values together (Ke et al. 2017, exclusive
feature bundling). In the few rows where two are, training sees only one of them.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

_MOST_COLUMNS = 200
_RARE = 1e-3  # of the rows: ten times what LightGBM allows, as it counts in a sample of them
_BLOCK_ROWS = 50_000


def rows_bundled_in_doubt(X: Any) -> np.ndarray | None:
    """Their positions; None if finding them would cost more than it saves."""
    if not isinstance(X, np.ndarray | pd.DataFrame) or X.shape[1] > _MOST_COLUMNS:
        return None
    # A column's usual value is zero, or else one that most rows have, which is then its median.
    columns = [_numbers(column) for _, column in pd.DataFrame(X, copy=False).items()]
    is_off = [
        each != usual
        for each in columns
        for usual in {0.0, np.quantile(each, 0.5, method="lower")}
        if not usual or np.mean(each == usual) > 0.5
    ]
    marks, blocks = np.array(is_off), list(gen_batches(X.shape[0], _BLOCK_ROWS))
    together = sum((own := marks[:, each].astype(np.float32)) @ own.T for each in blocks)
    is_rare = np.asarray(together <= _RARE * X.shape[0], dtype=np.float32)
    np.fill_diagonal(is_rare, 0)
    in_doubt = [((is_rare @ marks[:, each]) * marks[:, each]).any(axis=0) for each in blocks]
    return np.flatnonzero(np.concatenate(in_doubt))


def _numbers(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(float)
    return column.to_numpy(float, na_value=np.finfo(float).max)
