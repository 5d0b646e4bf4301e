import numpy as np
import pandas as pd
import pytest
from pytest import approx

from valflow.errors import InputError

NAN = np.nan


@pytest.fixture(params=[1, 60], ids=["short", "long"])
def column(request, load):
    """The typed values of some cells."""

    def column(cells, sep=",", **keys):
        many = cells * request.param
        table = pd.DataFrame({"a": many, "y": np.arange(len(many)) % 2})
        return load(table.to_csv(index=False, sep=sep), **keys).frame["a"][: len(cells)]

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "+3", "-4e-1", ".5"], [1, 2, 3, -0.4, 0.5]),
        (["1.5", "NA", "?", " ", "n/a", "#DIV/0!", "None"], [1.5, *[NAN] * 6]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\u00a0234,5", "1'234,5"], [1234.5, 1234.5]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["12%", "0.5 %", "0"], [12, 0.5, 0]),
        (["1.25-", "\u22122.5", "\uff13.\uff15"], [-1.25, -2.5, 3.5]),
        ([f"{n}.5 kg" for n in range(12)], np.arange(12) + 0.5),
        (["TRUE", "false", "NA"], [1, 0, NAN]),
        (["18:30", "6:15:00 PM", "00.00.36"], [18.5, 18.25, 0.01]),
        (["1.5", "inf", "-Infinity"], [1.5, NAN, NAN]),
        (["1.234", "2.345"], [1.234, 2.345]),
    ],
)
def test_numbers(column, cells, expected):
    assert column(cells).tolist() == approx(list(expected), nan_ok=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120", "02134"],
        ["yes", "no"],
        ["T", "F"],
        ["NA", "None", "EU", "?"],
        ["0", "1", "2", "3+", "3+"],
        ["1.2.10", "1.3.11"],
        ["2010-11", "2011-12"],
    ],
)
def test_categories_stay_as_written(column, cells):
    values = column(cells)
    assert values.tolist() == cells and values.cat.categories.tolist() == sorted(set(cells))


def test_a_late_leading_zero_still_makes_codes(load):
    dataset = load({"zip": ["10001", "20002"] * 200 + ["02134"], "y": [0, 1] * 200 + [0]})
    assert dataset.frame["zip"].iloc[-1] == "02134"


def test_levels_lose_padding_and_keep_their_case(load):
    cells = ["Aa", " Aa ", "aa", "caf\u00e9", "cafe\u0301", ""]
    dataset = load({"a": cells, "y": [0, 1] * 3})
    assert dataset.frame["a"].cat.codes.tolist() == [0, 0, 1, 2, 2, -1]
    assert [finding.code for finding in dataset.findings] == ["levels-differ-in-case"]


@pytest.mark.parametrize(("cells", "sep"), [(["1,234", "12"], ","), (["1.234", "12"], ";")])
def test_an_ambiguous_mark_needs_a_key(column, cells, sep):
    with pytest.raises(InputError, match=r"line 2:.*could be") as caught:
        column(cells, sep)
    assert caught.value.key == ("read", "decimal")
    readings = {column(cells, sep, read={"decimal": mark})[0] for mark in ".,"}
    assert readings == {1.234, 1234}


def test_other_columns_settle_an_ambiguous_mark(load):
    assert load("a;y\n1.234;0,5\n12;1,5\n").frame["a"][0] == 1234
    assert load('a,y\n"1,234",0.5\n12,1.5\n').frame["a"][0] == 1234


def test_a_list_is_not_taken_for_a_decimal(refused):
    assert refused('a,y\n"1,2",0.5\n"3,4",1.5\n').key == ("read", "decimal")


@pytest.mark.parametrize("stray", ["unknown", "<0.5", "12 kg"])
@pytest.mark.parametrize("rows", [6, 300])
def test_a_stray_word_is_named(load, refused, stray, rows):
    data = {"a": [*np.arange(rows) / 4, stray], "x": 0.5, "y": np.arange(rows + 1) % 2}
    error = refused(data)
    assert error.key == ("types", "a")
    assert all(part in str(error) for part in (f"line {rows + 2}:", repr(stray), "read.missing"))
    assert np.isnan(load(data, read={"missing": stray}).frame["a"].iloc[-1])
    assert load(data, types={"a": "categorical"}).frame["a"].iloc[-1] == stray
    assert load(data, exclude="a").features == load(data, features="x").features == ["x"]


@pytest.mark.parametrize("cells", [["$1", "€2"], ["12%", "0.5"]])
def test_units_must_agree(column, cells):
    with pytest.raises(InputError, match="same unit"):
        column(cells)


def test_own_markers_match_as_text_and_as_numbers(column):
    values = column(["-200", "-200,0", "2,5", "gone"], ";", read={"missing": [-200, "gone"]})
    assert values.tolist() == approx([NAN, NAN, 2.5, NAN], nan_ok=True)


@pytest.mark.parametrize(
    "written",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y"),
        *("%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ"),
    ],
)
def test_dates(column, written):
    dates = pd.to_datetime(["2024-02-01", "2024-01-31"])
    assert column([*dates.strftime(written), "NA"]).tolist() == [*dates, pd.NaT]


def test_months_and_quarters_start_on_their_first_day(column):
    assert set(column(["2024-04", "Apr 2024", "4/2024", "2024Q2"])) == {pd.Timestamp("2024-04-01")}


def test_a_time_with_an_offset_keeps_its_own_clock(column):
    values = column(["2024-01-01T05:30:00+05:30", "2023-12-31 20:00:00-0400"])
    assert values.tolist() == [pd.Timestamp("2024-01-01 05:30"), pd.Timestamp("2023-12-31 20:00")]


@pytest.mark.parametrize(
    ("spelling", "read"),
    [("%Y-%m-%dT%H:%M:%S%z", {}), ("%d %b %Y %H:%M %z", {}), ("%Hh%M %d.%m.%Y %z", None)],
)
def test_features_follow_the_clock_and_order_follows_the_instant(load, spelling, read):
    tokyo, london, york = (
        pd.Timestamp(f"2024-03-02 {time}", tz=zone)
        for time, zone in [("09:00", "Asia/Tokyo"), ("08:00", "UTC"), ("07:00", "America/New_York")]
    )
    cells = [each.strftime(spelling) for each in (york, tokyo, london)]
    read = {"date_format": spelling} if read is None else read
    dataset = load({"at": cells, "x": [1, 5, 2], "y": [1.5, 2, 3]}, time="at", read=read)
    assert dataset.frame["at"].dt.hour.tolist() == [7, 9, 8]
    assert dataset.times.argsort().tolist() == [1, 2, 0]


def test_local_midnights_stay_a_day_apart_across_daylight_saving(load):
    days = pd.date_range("2024-03-25", periods=14, tz="Europe/Berlin")
    dataset = load(
        {"at": days.astype(str), "x": np.arange(14) % 3, "y": np.arange(14) / 2}, time="at"
    )
    assert set(np.diff(dataset.times)) == {np.timedelta64(1, "D")}


def test_day_or_month_first_needs_a_key(column):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r'line 3:.*"%d/%m/%Y" or "%m/%d/%Y"') as caught:
        column(cells)
    assert caught.value.key == ("read", "date_format")
    assert column(cells, read={"date_format": "%d/%m/%Y"})[1].month == 2
    assert column(cells, read={"date_format": "%m/%d/%Y"})[1].month == 1


@pytest.mark.parametrize("cells", [["31/01/2024", "01/31/2024"], ["2024-01-31", "2024-02-30"]])
def test_an_impossible_date_is_named(column, cells):
    with pytest.raises(InputError, match=r"line 3:.*is not a date"):
        column(cells)


def test_dates_written_as_numbers(column, load, refused):
    day = pd.Timestamp("2024-01-05")
    assert column(["20240105", "20240106"], read={"date_format": "%Y%m%d"})[0] == day
    assert column(["1234", "2011"], read={"date_format": "%Y%m%d"})[0] == 1234
    assert column(["45296", "45301"], types={"a": "datetime"})[0] == day
    serial = {"day": [45296, 45301], "y": [0, 1]}
    assert load(serial).findings[0].cure == "types: {day: datetime}"
    assert refused(serial, read={"date_format": "%Q"}).key == ("read", "date_format")


def test_free_text(load):
    reviews = [f"the {n}th parcel came late" for n in range(30)]
    dataset = load({"review": reviews, "plan": ["one year plan", "no plan"] * 15, "y": [0, 1] * 15})
    assert dataset.types == {"review": "text", "plan": "categorical"}
    assert dataset.frame["review"].dtype == "str"


def test_numbers_in_varying_units_are_reported(load):
    sizes = [f"{n}.5{'kM'[n % 2]}" for n in range(12)] * 2
    assert load({"a": sizes, "y": [0, 1] * 12}).findings[0].code == "numbers-as-categories"


ROWS = 40
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", RANDOM.permutation(ROWS) * 7, "identifier"),
        ("customer no.", np.arange(ROWS) + 900, "identifier"),
        ("id", ["n/k", *range(1, ROWS)], "identifier"),
        ("token", [f"u{n:x}z" for n in range(ROWS)], "identifier"),
        ("instant", np.arange(ROWS) + 1, "row number"),
        ("remarks", [None] * ROWS, "empty"),
        ("x", np.arange(ROWS), None),
        ("year", np.arange(ROWS) + 1980, None),
        ("day", np.arange(ROWS) + 1, None),
        ("paid", RANDOM.permutation(ROWS) * 7, None),
        ("NO", RANDOM.permutation(ROWS) * 7, None),
        ("index", RANDOM.normal(size=ROWS), None),
        ("store_id", np.arange(ROWS) % 4, None),
    ],
)
def test_identifiers_are_left_out_and_reported(load, name, values, reason):
    data = {name: values, "size": RANDOM.normal(size=ROWS), "y": [None, 0, 1, 1] * 10}
    dataset = load(data)
    assert dataset.left_out.get(name) == reason and (name in dataset.features) == (reason is None)
    notes = [each for each in dataset.findings if each.code == "left-out" and each.level == "note"]
    assert len(notes) == (reason is not None)


def test_a_row_number_is_kept_if_listed_or_alone(load):
    data = {"row": range(20), "y": [0, 1] * 10}
    assert load(data).features == ["row"]
    assert load({**data, "x": 0.5}, features=["x", "row"]).features == ["x", "row"]
