"""Finds columns that the target is a weighted sum of."""

import numpy as np

MOST_COLUMNS = 100
ROWS_PER_COLUMN = 4  # with fewer, least squares fits anything


def exact_terms(table: np.ndarray, y: np.ndarray, least_r2: float) -> list[int]:
    """Positions of a few columns from which least squares rebuilds `y`, or none."""
    gaps = np.isnan(table)
    usable = np.flatnonzero(gaps.mean(0) <= 0.1)
    complete = ~gaps[:, usable].any(1)
    if complete.mean() < 0.5:
        usable, complete = np.flatnonzero(~gaps.any(0)), np.ones(len(y), dtype=bool)
    table, y = table[np.ix_(complete, usable)], y[complete]
    varies = np.ptp(table, axis=0) > 0
    if not varies.any() or not np.ptp(y):
        return []
    usable, table, y = usable[varies], _unit_length(table[:, varies]), _unit_length(y)

    kept = np.argsort(-np.abs(y @ table))[: min(MOST_COLUMNS, len(y) // ROWS_PER_COLUMN)]
    usable, table = usable[kept], table[:, kept]
    gram, moments = table.T @ table, y @ table

    def weights(terms: list[int]) -> np.ndarray:
        return np.linalg.lstsq(gram[np.ix_(terms, terms)], moments[terms], rcond=1e-12)[0]

    def is_exact(terms: list[int]) -> bool:
        return bool(terms) and weights(terms) @ moments[terms] >= least_r2

    terms = list(range(len(kept)))
    if not is_exact(terms):
        return []
    for term in np.argsort(np.abs(weights(terms))):
        if is_exact(others := [each for each in terms if each != term]):
            terms = others
    return sorted(usable[terms].tolist())


def _unit_length(values: np.ndarray) -> np.ndarray:
    scaled = values / np.abs(values).max(0)
    centred = scaled - scaled.mean(0)
    return centred / np.linalg.norm(centred, axis=0)
