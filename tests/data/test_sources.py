"""Every source gives the dataset that a CSV of the same rows does."""

import gzip
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import fsspec
import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pyreadstat
import pytest
import sqlalchemy
from helpers.tracking import postgres  # noqa: F401

from valflow.data.read.frames import as_pandas
from valflow.errors import InputError, ValflowError

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "size": np.where(np.arange(40) % 9, RANDOM.normal(size=40).round(3), np.nan),
        "count": RANDOM.integers(0, 4, 40),
        "kind": RANDOM.choice(["a", "b", "c"], 40),
        "y": RANDOM.choice(["no", "yes"], 40),
    }
)
CSV = ROWS.to_csv(index=False).encode()


@pytest.fixture
def is_the_same(load):
    return lambda *args, **keys: load(*args, **keys).digest == load(CSV).digest


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.feather", ROWS.to_feather),
        ("t.arrow", polars.from_pandas(ROWS).cast({"kind": polars.Categorical}).write_ipc),
        ("t.dta", lambda path: ROWS.to_stata(path, write_index=False)),
        ("t.sav", lambda path: pyreadstat.write_sav(ROWS, path)),
        ("t.xpt", lambda path: pyreadstat.write_xport(ROWS, path)),
    ],
)
def test_formats(name, save, tmp_path, is_the_same, refused):
    save(str(tmp_path / name))
    assert is_the_same(path=name)
    assert "Cannot read" in str(refused((tmp_path / name).read_bytes()[:150], f"cut-{name}"))


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_a_column_becomes_its_labels_only_if_every_value_has_one(name, tmp_path, load):
    frame = pd.DataFrame({"age": [30.0, 41, 99, 52], "sex": [1.0, 2, 2, 1], "y": [1.5, 2, 3, 4]})
    labels = {"age": {99: "refused"}, "sex": {1: "male", 2: "female", 9: "unknown"}}
    write = pyreadstat.write_sav if name == "t.sav" else pyreadstat.write_dta
    write(frame, str(tmp_path / name), variable_value_labels=labels)
    read = load(path=name).frame
    assert read["age"].tolist() == [30, 41, 99, 52]
    assert read["sex"].tolist() == ["male", "female", "female", "male"]


@pytest.mark.parametrize("make", [pa.table, polars.from_pandas])
def test_arrow_and_polars_tables(make, is_the_same):
    assert is_the_same(as_pandas(make(ROWS)))


def in_parts(folder, suffix="csv"):
    """The tenth part comes after the second, and has its columns in another order."""
    folder.mkdir(exist_ok=True)
    (folder / "_SUCCESS").touch()
    ROWS[:0].to_csv(folder / f"part-1.{suffix}", index=False)
    ROWS[:25].to_csv(folder / f"part-2.{suffix}", index=False)
    ROWS.iloc[25:, ::-1].to_csv(folder / f"part-10.{suffix}", index=False, sep=";")


@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
@pytest.mark.parametrize("path", ["out [1]", "out*/part-*", "**/*.csv*"])
def test_patterns_and_folders(path, suffix, tmp_path, is_the_same):
    in_parts(tmp_path / "out [1]", suffix)
    assert is_the_same(path=path)


def test_parts_that_do_not_belong_together(tmp_path, refused):
    in_parts(tmp_path / "out")
    assert "No file matches" in str(refused(path="out/*.tsv"))
    ROWS.drop(columns="kind").to_csv(tmp_path / "out/part-3.csv", index=False)
    assert "part-3.csv needs one column named 'kind'" in str(refused(path="out"))
    (tmp_path / "out/part-3.csv").write_text(CSV.decode() + "Total,9,,yes\n")
    assert "part-3.csv, line 42, looks like a row of totals" in str(refused(path="out"))
    (tmp_path / "out/notes.txt").write_text("Exported on Monday")
    assert "several formats" in str(refused(path="out"))


def test_folders_that_name_a_value_become_a_column(tmp_path, load):
    for year in (2023, 2024):
        (tmp_path / f"out/year={year}").mkdir(parents=True)
        (tmp_path / f"out/year={year}/rows.csv").write_bytes(CSV)
    assert load(path="out").frame["year"].tolist() == [2023] * 40 + [2024] * 40


def test_a_store_of_fsspecs(tmp_path, is_the_same, refused):
    in_parts(tmp_path / "out")
    store, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    store.put(str(tmp_path / "out"), f"{root}/out", recursive=True)
    store.pipe({f"{root}/one.csv": CSV, f"{root}/t/a.parquet": ROWS.to_parquet()})
    assert all(is_the_same(path=f"{root}/{each}") for each in ("one.csv", "out", "out/p*.csv", "t"))
    store.pipe(f"{root}/t/_delta_log/0.json", b"{}")
    assert "Delta Lake" in str(refused(path=f"{root}/t"))
    assert "Protocol not known" in str(refused(path="nowhere://ann:hunter2@x/y.csv"))


@pytest.mark.slow
def test_s3_on_a_loopback_server(tmp_path, is_the_same, refused, monkeypatch):
    s3fs, server = pytest.importorskip("s3fs"), pytest.importorskip("moto.server")
    moto = server.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    try:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{moto.get_host_and_port()[1]}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "testing")
        in_parts(tmp_path / "out")
        s3fs.S3FileSystem().mkdir("bucket")
        s3fs.S3FileSystem().put(str(tmp_path / "out"), "bucket/out", recursive=True)
        assert is_the_same(path="s3://bucket/out/part-*.csv") and is_the_same(
            path="s3://bucket/out"
        )
        assert "No file matches" in str(refused(path="s3://bucket/other.csv"))
    finally:
        moto.stop()


QUERY = "select size, count, kind, y from rows where kind not like '%:x%' order by place"


def test_sqlite(tmp_path, is_the_same, refused):
    with closing(sqlite3.connect(tmp_path / "a b.db")) as database:
        ROWS.to_sql("rows", database, index_label="place")
    uri = "sqlite:///a b.db"
    assert "readonly" in str(refused(sql={"uri": uri, "query": "drop table rows"}))
    assert is_the_same(sql={"uri": uri, "query": QUERY})
    assert "no such table: other" in str(refused(sql={"uri": uri, "query": "select * from other"}))
    assert "There is no file" in str(refused(sql={"uri": "sqlite:///none.db", "query": QUERY}))
    assert 'sql: {uri: "sqlite:///a b.db"' in str(refused(path="a b.db"))


@pytest.mark.postgres
def test_postgresql(postgres, load, is_the_same):  # noqa: F811
    uri = postgres.new_database()
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    ROWS.to_sql("rows", engine, index_label="place")
    assert is_the_same(sql={"uri": uri, "query": QUERY})
    typed = (
        "select (count + 0.5)::numeric as price, date '2024-01-31' + place::int as day, "
        "nullif(count, 0) > 1 as flag, nullif(count, 0) + 1152921504606846976 as code, y from rows"
    )
    dataset = load(sql={"uri": uri, "query": typed})
    assert list(dataset.types.values()) == ["numeric", "datetime", "numeric", "categorical"]
    assert dataset.frame["code"].nunique() == 3

    wrong = sqlalchemy.make_url(uri).set(password="hunter2", database="hunter2")
    with pytest.raises(ValflowError, match="Cannot reach") as caught:
        load(sql={"uri": wrong.render_as_string(False), "query": QUERY})
    assert "hunter2" not in str(caught.value)


class Downloads(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers = {
            "/in-transit.csv.gz": (200, {"Content-Encoding": "gzip"}),
            "/get.php": (200, {"Content-Disposition": 'attachment; filename="rows.csv.gz"'}),
            "/latest": (302, {"Location": "/rows.csv.gz"}),
        }.get(self.path, (200, {}))
        self.send_response(status)
        for each in headers.items():
            self.send_header(*each)
        self.end_headers()
        self.wfile.write(gzip.compress(CSV))

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("path", ["in-transit.csv.gz", "get.php", "latest"])
def test_a_download_is_what_the_server_says_it_is(path, is_the_same):
    with HTTPServer(("127.0.0.1", 0), Downloads) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert is_the_same(path=f"http://127.0.0.1:{server.server_port}/{path}")
        server.shutdown()


def test_a_small_file_that_unpacks_without_end(refused, monkeypatch):
    monkeypatch.setattr("valflow.limits.UNPACKED_BYTES", 100_000)
    assert "unpacks to over" in str(refused(gzip.compress(b"a" * 10**7), "endless.csv.gz"))


def test_a_stray_cell_far_down_a_sheet(tmp_path, refused):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2], [2, 3]):
        book.active.append(row)
    book.active["Z1048576"] = " "
    book.save(tmp_path / "stray.xlsx")
    assert "column Z and row 1,048,576" in str(refused(path="stray.xlsx"))


def test_arff_with_weights_tabs_and_comments(load):
    head = "@relation r\n@attribute x numeric % metres\n@attribute k {a,'b %',5%} % kind\n"
    head += "@attribute y real\n@data\n"
    rows = "1,a,2.5,{3} % first\n2\t'b %'\t3.5\n3,\t5%, 4.5 {0.5}\n{0 4, 2 5.5}, {2}\n"
    dataset = load(head + rows, "t.arff")
    assert dataset.frame[["x", "k"]].values.tolist() == [[1, "a"], [2, "b %"], [3, "5%"], [4, "a"]]
    assert dataset.y.tolist() == [2.5, 3.5, 4.5, 5.5] and dataset.features == ["x", "k"]
    assert dataset.weights.tolist() == [3, 1, 0.5, 2]


def test_a_second_header_row_is_no_class(load, refused, is_the_same):
    header, rows = CSV.decode().split("\n", 1)
    survey = f"{header}\n,,Open-Ended Response,Response\n{rows}"
    assert "line 2, looks like a second row of the header" in str(refused(survey))
    assert is_the_same(survey, read={"missing": ["Response"]})
    assert len(load(f"{header}\n,,a,maybe\n{rows}").classes) == 3


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0, 1, 2, 3, 8, 16, 40, 120], "regression"),
        ([1, 2, 3, 5, 6, 7], "classification"),
        ([10, 20, 50], "classification"),
    ],
)
def test_whole_numbers_far_apart_are_an_amount(values, task, load):
    assert load({"x": RANDOM.normal(size=48), "y": np.resize(values, 48)}).task == task


def test_a_table_of_another_kind_is_named():
    with pytest.raises(InputError, match="is a LazyFrame"):
        as_pandas(polars.from_pandas(ROWS).lazy())
