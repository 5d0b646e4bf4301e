"""What a simple model leaves unexplained."""

import numpy as np

FEW_VALUES = 10  # a column of fewer gets a term for each
MOST_TERMS = 80
ROWS_PER_TERM = 8


def residuals(table: np.ndarray, is_category: list[bool], y: np.ndarray) -> np.ndarray:
    """Of least squares on each amount, its square, and each level of a column of few values.

    A category of many levels gets no term, since it may be the very group that is looked for.
    """
    y = y / np.abs(y).max(axis=0).clip(min=1e-300)
    y = y - y.mean(axis=0)
    terms = [term for each in zip(table.T, is_category, strict=True) for term in _terms(*each)]
    if not terms:
        return y
    design = np.array(terms)
    design -= design.mean(axis=1, keepdims=True)
    design /= np.linalg.norm(design, axis=1, keepdims=True).clip(min=1e-12)
    best = np.argsort(-np.abs(design @ y).max(axis=1))[: min(MOST_TERMS, len(y) // ROWS_PER_TERM)]
    design = design[best]
    gram = design @ design.T + 1e-8 * np.eye(len(design))
    return y - design.T @ np.linalg.solve(gram, design @ y)


def _terms(values: np.ndarray, is_category: bool) -> list[np.ndarray]:
    known = values[~np.isnan(values)]
    if len(np.unique(known[:200])) < FEW_VALUES and len(levels := np.unique(known)) < FEW_VALUES:
        return [(values == each).astype(float) for each in levels[1:]]
    if is_category:
        return []
    scaled = values / np.abs(known).max()
    centred = np.nan_to_num(scaled - np.nanmean(scaled))
    return [centred, centred**2]
