"""The central claim, on the first lines of the simulation in experiments/coverage."""

import re
from pathlib import Path

import pytest


@pytest.fixture
def measured(monkeypatch):
    """The numbers in each cell of one line of one table."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments" / "coverage")
    from simulate import TABLES

    def measure(table, name, studies):
        function, lines, _ = TABLES[table]
        cells = function(range(studies), *next(rest for own, *rest in lines if own == name))
        return [list(map(float, re.findall(r"[-+]?[\d.]+", each))) for each in cells if each]

    return measure


@pytest.mark.parametrize(
    ("name", "widest"),
    [
        ("5-fold, one candidate", 0.22),
        ("5-fold, 1-NN", 0.3),
        ("Rolling", 0.55),
        ("Test holdout", 0.5),
    ],
)
def test_intervals_cover_the_truth_and_are_no_wider_than_the_rows_allow(measured, name, widest):
    cells = measured("estimates", name, 50)
    assert sum(coverage for _, coverage, _ in cells) / len(cells) >= 92 and cells[0][2] < widest


def test_skewed_errors_are_covered(measured):
    assert measured("estimates", "Test holdout, skewed errors", 80)[0][1] >= 90


@pytest.mark.parametrize("name", ["60 guessers, 3 repeats", "60 guessers, 10-fold race"])
def test_the_best_guesser_is_not_believed(measured, name):
    (flattery,), (bias, coverage, _), (claims,) = measured("choices", name, 20)
    assert bias < 0.6 * flattery and coverage >= 90 and claims == 0


def test_worse_candidates_are_told_apart_and_equal_ones_are_not(measured):
    (power,), (false,) = measured("ties", "300 rows", 15)
    assert power >= 80 and false == 0
    assert measured("ties", "8 equal 1-NN", 40)[0][0] <= 6
