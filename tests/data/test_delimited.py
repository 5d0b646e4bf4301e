import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from valflow.config.datasets import ReadSettings
from valflow.data.read.formats import read_table

HEADER = "size,kind,y\n"
ROWS = "1.5,a,10.25\n2.5,b,20.5\n4,a,7\n"


@pytest.fixture(params=[1, 50], ids=["short", "long"])
def rows(request):
    """Long files go through Arrow's reader, short ones through the standard library's."""
    return ROWS * request.param


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


SPELLINGS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "runs of spaces": lambda text: text.replace(",", "   ").replace("\n", " \n  "),
    "padding": lambda text: text.replace(",", " , "),
    "padded quotes": lambda text: quoted(text).replace(",", " , "),
    "byte order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("7\n", "7\n\n  \n"),
    "empty rows": lambda text: text.replace("7\n", "7\n,,\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "separator after rows only": lambda text: text.replace("\n", ",\n").replace("y,", "y"),
    "separator after header only": lambda text: text.replace("y\n", "y,\n"),
    "title": lambda text: "Sales, by kind\n\n" + text,
    "title that names the target": lambda text: "y,,\n" + text,
    "title over spaces": lambda text: "Sales of all kinds\n" + text.replace(",", " "),
    "numpy's header": lambda text: "# " + text.replace(",", " "),
    "comments": lambda text: "# made by a, b, c, d\n" + text,
    "line for Excel": lambda text: "sep=;\n" + text.replace(",", ";"),
    "title and blank line, crlf": lambda text: ("Sales\n\n" + text).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_gives_the_clean_files_result(load, rows, spelling):
    dataset = load(SPELLINGS[spelling](HEADER + rows))
    assert dataset.frame[:3].to_dict("list") == {"size": [1.5, 2.5, 4], "kind": ["a", "b", "a"]}
    assert dataset.y[:3].tolist() == [10.25, 20.5, 7]
    assert dataset.digest == load(HEADER + rows).digest


def test_a_title_is_reported_and_skip_settles_it(load):
    (finding,) = load("Sales\n\n" + HEADER + ROWS).findings
    assert (finding.code, finding.cure) == ("title-lines", "read: {skip: 2}")
    assert not load("Sales\n\n" + HEADER + ROWS, read={"skip": 2}).findings


def test_a_value_that_spells_the_target_is_no_header(load):
    dataset = load(",x,y\n0,1.5,y\n1,2.5,n\n2,0.5,y\n")
    assert dataset.y.tolist() == [1, 0, 1] and dataset.features == ["x"]


def test_no_header(load, refused, rows):
    error = refused(rows)
    assert error.key == ("read", "columns") and "line 1" in str(error)
    names = {"columns": ["size", "kind", "y"]}
    assert load(rows, read=names).digest == load(HEADER + rows).digest
    assert load(HEADER + rows, read=names).digest == load(HEADER + rows).digest
    assert load("a,b,c\n" + rows, read={**names, "skip": 1}).digest == load(HEADER + rows).digest
    assert "2 names" in str(refused(rows, read={"columns": ["size", "y"]}))


def test_a_header_one_field_short(load, refused):
    dataset = load('"x" "y"\n"1" 0.5 2.5\n"2" 0.1 3.5\n"3" 0.7 1.5\n')
    assert dataset.frame["x"].tolist() == [0.5, 0.1, 0.7]
    assert list(dataset.left_out) == ["Unnamed: 0"]
    assert "2 names" in str(refused("x,y\n0.5,1,2\n0.1,3,4\n0.7,5,6\n"))


@pytest.mark.parametrize("line", ["1.5,a\n", "1.5,a,b,3\n", "Source: a survey\n"])
def test_a_ragged_row_is_refused_by_its_line(refused, rows, line):
    message = str(refused(HEADER + rows + "\n" + line + rows))
    assert f"line {rows.count(chr(10)) + 3}," in message and "read.sep" in message


def test_an_open_quote_swallows_no_rows(refused):
    rows = "1.5,a\n2.5,b\n" * 80
    assert "line 162," in str(refused("y,size\n" + rows + '3.5,"5 inch\n' + rows))


def test_tab_separated_text_may_hold_bare_quotes(load):
    dataset = load('y\tnote\n1.5\t"Hi" she said\n2.5\t"5 inch\n3.5\tx\n')
    assert dataset.frame["note"].tolist() == ['"Hi" she said', '"5 inch', "x"]


def test_lines_are_counted_past_line_breaks_in_values(refused, rows):
    message = str(refused(HEADER + '1,"a\nb",2\n' + rows + "oops,a,1\n"))
    assert f"line {rows.count(chr(10)) + 4}:" in message and "'oops'" in message


def test_another_encoding(load, refused, rows):
    text = HEADER + rows + "1,café,2\n"
    error = refused(text.encode("cp1252"))
    assert error.key == ("read", "encoding") and f"line {text.count(chr(10))}," in str(error)
    assert refused(text.encode("utf-16-le")).key == ("read", "encoding")
    assert "cp1252" in str(refused(text, read={"encoding": "cp1252x"}))
    for encoding in ("cp1252", "utf-16"):
        assert load(text.encode(encoding), read={"encoding": encoding}).digest == load(text).digest


def test_a_duplicate_header_matters_only_if_used(load, refused):
    text = "a,a,x,y\n1,2,0.5,1.5\n3,4,0.1,2.5\n"
    assert "2 columns named 'a'" in str(refused(text))
    assert load(text, exclude=["a"]).features == ["x"]


@pytest.mark.parametrize("label", ["Total", ""])
def test_a_row_of_totals(load, refused, label):
    text = HEADER + ROWS + f"8,{label},37.75\n"
    message = str(refused(text))
    assert "line 5," in message and "where: {y: {max: 20.5}}" in message
    assert len(load(text, where={"y": {"max": 20.5}})) == 3


def test_a_repeated_header(load, refused):
    text = "kind,y\na,u\nb,v\n" * 2
    assert "line 4, repeats the header" in str(refused(text))
    assert load(text, read={"missing": "y"}).classes.tolist() == ["u", "v"]


def test_the_separator_is_the_one_that_sets_the_target_apart(load):
    assert load("a|b,y\nu|v,1\nw|x,0\n").features == ["a|b"]


def test_a_level_called_average_is_no_total(load):
    assert len(load(HEADER + "1, Average,2.5\n" * 120)) == 120
    assert len(load(HEADER + ROWS + "1,Average,2\n", types={"kind": "categorical"})) == 4


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), (HEADER, "no rows"), ("<!DOCTYPE html>\n<p>", "web page")]
)
def test_a_file_without_data(refused, text, cause):
    assert cause in str(refused(text))


def test_a_separator_can_be_given(load, refused):
    assert load(HEADER.replace(",", "~") + ROWS.replace(",", "~"), read={"sep": "~"}).y[0] == 10.25
    assert refused(HEADER + ROWS, read={"sep": "::"}).key == ("read", "sep")


def test_numbers_are_read_exactly(load):
    scales = 10.0 ** np.arange(-8, 8, 4)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)) * scales, columns=[*"abcy"])
    assert load(frame.to_csv(index=False)).digest == load(frame).digest


CELLS = st.text("ab,;'\"é\n", max_size=5).map(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_csv_writes_is_read_back(tmp_path_factory, cells, separator):
    folder = tmp_path_factory.mktemp("csv")
    for copies in (1, 110):
        rows = [["1", *row] for row in cells] * copies
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([["n", "first", "second"], *rows])
        (folder / "data.csv").write_bytes(text.getvalue().encode())
        table = read_table("data.csv", ReadSettings(), folder)
        assert table.frame.fillna("").to_numpy().tolist() == rows
