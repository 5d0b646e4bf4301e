import bz2
import datetime
import decimal
import gzip
import io
import lzma
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_diabetes

from valflow import limits
from valflow.errors import ValflowError

FRAME = pd.DataFrame(
    {
        "size": [1.234, None, 4.0, 2.5],
        "kind": ["a", "NA", None, "b"],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-02", None]),
        "member": [True, False, True, True],
        "y": [1, 0, 0, 1],
    }
)
CSV = FRAME.to_csv(index=False).encode()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(f"{name}.csv", data)
    return content.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


FILES = {
    "data.csv.gz": lambda: gzip.compress(CSV),
    "data.csv.bz2": lambda: bz2.compress(CSV),
    "data.CSV.XZ": lambda: lzma.compress(CSV),
    "data.csv.zst": lambda: pa.compress(CSV, "zstd", asbytes=True),
    "data.zip": lambda: zipped(data=CSV),
    "data.parquet": FRAME.to_parquet,
    "export": FRAME.to_parquet,
    "data.xlsx": lambda: workbook(empty=pd.DataFrame(), data=FRAME),
    "data.jsonl": lambda: FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "data.json": lambda: FRAME.to_json(orient="records", indent=2, date_format="iso"),
    "data.arff": lambda: (
        "% a comment\n@RELATION r\n@attribute size real\n@attribute 'kind' {a, NA, b}\n"
        "@attribute day date\n@attribute member string\n@attribute y {0,1}\n@data\n"
        "1.234,'a',2024-01-31,true,1\n?, NA, 2024-02-01, false, 0\n4,?,2024-02-02,true,0\n"
        "{0 2.5, 1 'b', 2 ?, 3 true, 4 1}\n"
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_dataset(load, name):
    dataset, expected = load(FILES[name](), name), load(FRAME)
    pd.testing.assert_frame_equal(dataset.frame, expected.frame)
    assert dataset.digest == expected.digest == load(CSV).digest


@pytest.mark.parametrize("name", [name for name in FILES if name != "export"])
def test_a_damaged_file_is_named(refused, name):
    assert name in str(refused(b"\x1f\x8b not what it says", name))


def test_a_missing_file_offers_the_nearest(refused, write):
    write(CSV)
    assert "'data.csv'" in str(refused(path="dat.csv"))
    assert refused().key == ("path",)


def test_an_archive_of_several_files_is_ambiguous(refused):
    assert "train.csv, test.csv" in str(refused(zipped(train=CSV, test=CSV), "data.zip"))


def test_sheets(load, refused):
    two = workbook(old=FRAME[:2], new=FRAME)
    assert refused(two, "data.xlsx").key == ("read", "sheet")
    assert len(load(two, "data.xlsx", read={"sheet": "NEW"})) == 4
    assert len(load(two, "data.xlsx", read={"sheet": 0})) == 2
    assert "'new'" in str(refused(two, "data.xlsx", read={"sheet": "neww"}))
    notes = pd.DataFrame({"About": ["Made in May", "By the shop"]})
    assert len(load(workbook(notes=notes, data=FRAME), "data.xlsx")) == 4


def test_a_workbooks_numbers_are_not_read_like_its_text(load):
    frame = pd.DataFrame({"a": [1.234, 2.345], "b": ["1,5", "2,5"], "y": [0, 1]})
    dataset = load(workbook(data=frame), "data.xlsx")
    assert dataset.frame.to_dict("list") == {"a": [1.234, 2.345], "b": [1.5, 2.5]}


def test_json_records_may_nest_and_lack_keys(load, refused):
    dataset = load('{"y": 1, "a": {"b": 2}}\n\n{"y": 0, "c": "u"}\n', "data.jsonl")
    assert dataset.frame.isna().to_dict("list") == {"a.b": [False, True], "c": [True, False]}
    assert "line 3," in str(refused('{"y": 1}\n\n{"y": 0,}\n', "data.jsonl"))


def test_a_parquet_folder_keeps_its_order_partitions_and_late_columns(load, tmp_path):
    for year, part, extra in [(2023, 2, {}), (2023, 10, {}), (2024, 1, {"late": [0.5]})]:
        folder = tmp_path / "export" / f"year={year}"
        folder.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"y": [part + 0.5], **extra}).to_parquet(folder / f"part-{part}.parquet")
    (tmp_path / "export" / "_SUCCESS").touch()
    dataset = load(path="export")
    assert dataset.y.tolist() == [2.5, 10.5, 1.5]
    assert dataset.frame.fillna(0).to_dict("list") == {
        "year": [2023, 2023, 2024],
        "late": [0, 0, 0.5],
    }


def test_bundled_sets(load, refused):
    iris = load(path="sklearn:iris", target="target")
    assert iris.classes.tolist() == ["setosa", "versicolor", "virginica"]
    diabetes = load(path="sklearn:diabetes", target="target")
    assert np.array_equal(diabetes.frame, load_diabetes().data)
    assert "'wine'" in str(refused(path="sklearn:wines"))


def test_a_frame_of_any_dtypes_is_typed_and_left_alone(load_both):
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3], "Int64"),
            "arrow": pd.array([1.5, None, 2], "float64[pyarrow]"),
            "words": pd.array(["b", None, "a"], pd.ArrowDtype(pa.string())),
            "levels": pd.Categorical([10, 9, 10]),
            "zoned": pd.date_range("2024-01-01", periods=3, tz="Europe/Paris"),
            "dates": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
            "flag": pd.array([True, None, False], "boolean"),
            "objects": np.array([1, None, 3], dtype=object),
            "money": [decimal.Decimal("1.10")] * 3,
            "wait": pd.to_timedelta([1, 2, 3], "min"),
            "digits": ["12", "7", "12"],
            "y": ["1", "0", "1"],
        }
    ).set_axis(["p", "q", "p"])
    before = frame.copy()
    dataset, inputs = load_both(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert dataset.frame.iloc[0].tolist() == [
        *(1, 1.5, "b", "10", *[pd.Timestamp("2024-01-01")] * 2),
        *(1, 1, 1.1, 60, "12"),
    ]
    assert dataset.frame["levels"].cat.categories.tolist() == ["10", "9"]
    assert dataset.classes.tolist() == ["0", "1"]
    assert dataset.row_labels.tolist() == ["p", "q", "p"] and dataset.source_columns["0"] == (
        0,
        "Int64",
    )
    pd.testing.assert_frame_equal(inputs.prepare(frame), dataset.frame.set_axis(frame.index))


def test_an_index_becomes_a_column_only_when_named(load):
    frame = FRAME[:3].set_index("day")
    assert "day" not in load(frame).frame
    assert load(frame, time="day").times[0] == np.datetime64("2024-01-31")


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        status = {"/gone.csv": 404, "/broken.csv": 503}.get(self.path.partition("?")[0], 200)
        self.send_response(status)
        if "short" in self.path:
            self.send_header("Content-Length", str(2 * len(CSV)))
        self.end_headers()
        self.wfile.write(gzip.compress(CSV) if ".gz" in self.path else CSV)

    def log_message(self, *args):
        pass


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://ann:hunter2@127.0.0.1:{server.server_port}/{{}}?code=hunter2"
        server.shutdown()


def test_a_download(load, url):
    assert load(path=url.format("data.csv.gz")).digest == load(CSV).digest


@pytest.mark.parametrize(("name", "exit_code"), [("gone", 2), ("broken", 1), ("short", 1)])
def test_a_failed_download_shows_no_credentials(load, url, name, exit_code):
    with pytest.raises(ValflowError) as caught:
        load(path=url.format(f"{name}.csv"))
    assert caught.value.exit_code == exit_code
    assert f"{name}.csv" in str(caught.value) and "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("limit", "value"), [("DOWNLOAD_BYTES", 10), ("DOWNLOAD_SECONDS", -1)])
def test_download_limits(refused, url, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert f"limit of {value}" in str(refused(path=url.format("data.csv")))


@pytest.mark.parametrize("marker", ["_delta_log/0.json", "metadata/v2.metadata.json", ".hoodie/x"])
@pytest.mark.parametrize("path", [".", "sales", "sales/data"])
def test_a_table_with_a_log_of_versions_is_refused(tmp_path, refused, marker, path):
    for file in (marker, "data/0.parquet"):
        (tmp_path / "sales" / file).parent.mkdir(parents=True)
        pd.DataFrame({"x": [1, 2], "y": [0.5, 1]}).to_parquet(tmp_path / "sales" / file)
    assert "keeps deleted and outdated rows" in str(refused(path=path))


@pytest.mark.parametrize("name", [None, "shop"])
def test_pandas_stored_index_is_no_feature_unless_it_is_named(tmp_path, load, name):
    frame = pd.DataFrame(
        {"x": [1, 5, 2, 4], "y": [0.5, 1, 2, 3]}, pd.Index([7, 7, 3, 3], name=name)
    )
    frame.to_parquet(tmp_path / "t.parquet")
    assert load(path="t.parquet").features == ["x"]
    if name:
        assert load(path="t.parquet", features=["x", name]).features == ["x", name]


@pytest.mark.parametrize("form", ["csv", "frame", "nullable", "decimal"])
def test_long_integers_stay_apart_as_labels_and_as_codes(tmp_path, load_both, form):
    codes = [2**60 + each % 3 for each in range(30)]
    frame = pd.DataFrame({"code": codes, "y": codes})
    if form == "decimal":
        typed = pa.array([decimal.Decimal(each) for each in codes], pa.decimal128(20, 0))
        frame = pd.DataFrame(dict.fromkeys(frame, pd.arrays.ArrowExtensionArray(typed)))
    if form == "nullable":
        frame["code"] = pd.Series([*codes[:-1], None], dtype=object)
    dataset, inputs = load_both(frame.to_csv(index=False) if form == "csv" else frame)
    assert dataset.classes.tolist() == codes[:3]
    assert dataset.frame["code"].cat.categories.tolist() == [str(each) for each in codes[:3]]
    with pytest.raises(ValueError, match="cannot hold all the digits"):
        inputs.prepare(pd.DataFrame({"code": [codes[1], None]}))


def test_a_partitions_leading_zeros_are_kept(tmp_path, load):
    frame = pd.DataFrame(
        {"store": ["01", "1", "02"] * 2, "year": [2023, 2024] * 3, "y": np.arange(6) / 2}
    )
    frame.to_parquet(tmp_path / "sales", partition_cols=["store", "year"])
    dataset = load(path="sales")
    assert dataset.frame["store"].cat.categories.tolist() == ["01", "02", "1"]
    assert dataset.types["year"] == "numeric"


def test_a_named_range_that_pandas_stored_can_be_the_time(tmp_path, load):
    frame = pd.DataFrame({"x": [1, 5, 2], "y": [0.5, 1, 2]}, pd.RangeIndex(10, 40, 10, name="t"))
    frame.to_parquet(tmp_path / "t.parquet")
    assert load(path="t.parquet", time="t").times.tolist() == [10, 20, 30]
    assert load(path="t.parquet").features == ["x"]
