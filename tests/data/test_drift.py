import numpy as np
import pandas as pd
import pytest
from helpers.splits import dataset_of

from valflow.data.drift import SUMMARIES, drift_in, summarise
from valflow.data.row_hashes import cell_hashes


def table(rows, seed):
    random = np.random.default_rng(seed)
    columns = {
        "minutes": random.lognormal(3, 1, rows),
        "claims": random.poisson(0.2, rows),
        "plan": random.choice(["yes", "no"], rows, p=[0.1, 0.9]),
    }
    return dataset_of(rows, columns)


SUMMARY = summarise(table(1000, 0), ["minutes", "claims", "plan"], np.arange(1000))


@pytest.mark.parametrize("rows", [1, 10, 30, 300, 20_000])
def test_ordinary_rows_raise_no_alarm(rows):
    assert not any(drift_in(table(rows, seed).frame, SUMMARY) for seed in range(1, 30))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("minutes", lambda values: values * 60),
        ("minutes", lambda values: values / 60),
        ("minutes", lambda values: values * np.nan),
        ("claims", lambda values: values * 100),
        ("plan", lambda values: values.map({"yes": "Y", "no": "N"})),
        ("plan", lambda values: values.map({"yes": "Y", "no": "no"})),
    ],
)
def test_a_change_of_units_or_codes_is_named(name, change):
    frame = table(300, 1).frame
    assert drift_in(frame.assign(**{name: change(frame[name])}), SUMMARY).columns == [name]


def test_a_summary_holds_no_rare_level():
    dataset = dataset_of(60, {"who": ["common"] * 56 + ["Okafor"] * 4})
    assert b"Okafor" not in SUMMARIES.dump_json(summarise(dataset, ["who"], np.arange(60)))


def test_stored_keys_of_rows_keep_their_meaning():
    cells = [pd.Series([0.1]), pd.Series(["a"]), pd.Series(pd.to_datetime(["2024-01-02"]))]
    assert [int(cell_hashes(each)[0]) for each in cells] == [
        13061490165123686411,
        13950350942979735504,
        15860714986503517367,
    ]


def test_many_levels_that_are_all_recoded_and_codes_that_are_renumbered():
    random = np.random.default_rng(0)
    columns = {
        "shop": random.integers(150, size=3000).astype(str),
        "kind": random.integers(1, 4, 3000),
    }
    dataset = dataset_of(3000, columns)
    summary, later = summarise(dataset, list(columns), np.arange(2500)), dataset.frame[2500:]
    assert drift_in(later, summary) is None
    changed = later.assign(shop="X" + later["shop"].astype("str"), kind=later["kind"] - 1)
    assert drift_in(changed, summary).columns == ["shop", "kind"]


def test_the_next_month_is_no_drift():
    days = pd.date_range("2022-01-01", "2024-01-31")
    columns = {"year": days.year, "month": days.month, "name": days.month_name()}
    dataset = dataset_of(len(days), columns, time=days)
    assert drift_in(dataset.frame[730:], summarise(dataset, list(columns), np.arange(730))) is None
