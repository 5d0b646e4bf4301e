import pytest
from hypothesis import given
from hypothesis import strategies as st

from valflow.checks.config_lines import config_line
from valflow.config.document import parse_document
from valflow.config.environment import expand
from valflow.support.phrases import listed


def read_back(value):
    line = config_line("key", value)
    assert "\n" not in line
    return expand(parse_document(line, "cure").values, {})["key"]


@pytest.mark.parametrize(
    "name",
    [
        "subject#",
        "a: b",
        "1e3",
        "null",
        "No",
        "<<",
        "[x], y",
        'it\'s "so"',
        "a\nb",
        "${HOME}",
        "°C",
    ],
)
def test_awkward_names_read_back(name):
    assert read_back({name: [name, 1e-8, 3, True]}) == {name: [name, 1e-8, 3, True]}


@given(st.text())
def test_any_name_reads_back(name):
    assert read_back([name]) == [name]


def test_long_lists_are_cut():
    assert [listed(list(items), 2) for items in ("a", "ab", "abcd")] == [
        "a",
        "a and b",
        "a, b and 2 more",
    ]
