"""Writes the worked studies' generated data: `python experiments/data/generate.py`."""

from pathlib import Path

import numpy as np
import pandas as pd


def screening() -> pd.DataFrame:
    """1,000 rows, of which 100 are ill. Illness raises the marker by 1.5 standard deviations."""
    random = np.random.default_rng(0)
    ill = random.permutation(1000) < 100
    marker = random.normal(1.5 * ill)
    return pd.DataFrame({"marker": marker, "ill": np.where(ill, "yes", "no")})


def wave() -> pd.DataFrame:
    """40 points of one period of a sine, with noise of standard deviation 0.3."""
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(-1, 1, 40))
    return pd.DataFrame({"x": x, "y": np.sin(np.pi * x) + random.normal(0, 0.3, 40)})


def cubic() -> pd.DataFrame:
    """60 points of x^3 - 3x + 1, with noise of standard deviation 1."""
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(-2.5, 2.5, 60))
    return pd.DataFrame({"x": x, "y": x**3 - 3 * x + 1 + random.normal(0, 1, 60)})


def line() -> pd.DataFrame:
    """50 points of 2x + 3, with noise of standard deviation 2."""
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 10, 50))
    return pd.DataFrame({"x": x, "y": 2 * x + 3 + random.normal(0, 2, 50)})


def hills() -> pd.DataFrame:
    """600 points of a slope with bumps in two columns, with noise of standard deviation 0.3."""
    random = np.random.default_rng(0)
    a, b = random.uniform(-2, 2, (2, 600))
    height = a + 1.5 * np.sin(2 * a) * np.cos(2 * b) + random.normal(0, 0.3, 600)
    return pd.DataFrame({"east": a, "north": b, "height": height})


if __name__ == "__main__":
    for make in (screening, wave, cubic, line, hills):
        path = Path(__file__).with_name(f"{make.__name__}.csv")
        make().to_csv(path, index=False, float_format="%.4f", lineterminator="\n")
