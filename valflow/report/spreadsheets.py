"""Keeps users' text as text when a CSV file is opened in a spreadsheet."""

import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe leads it. Numbers,
# bare signs and labels such as +ve can neither call a function nor read a cell.
_FORMULA = r"^[=+\-@\t\r]"
_HARMLESS = r"^([-+/]+|[=@]|[-+]\pL+|[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+|%)?)$"


def without_formulas(text: pa.Array) -> pa.Array:
    text = text.cast(pa.string())
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
