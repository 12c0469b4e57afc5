"""Users' own files in buckets: read by SQL and by `bergy load`, and written by COPY."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lakes import every_store, failure_of, ids, only_s3, sqlite_over_store, through_proxy
from peers.bergy import Bergy, BergyError
from peers.proxy import HTTP_REQUEST, http_reply
from peers.services import BUCKET

# About 20 MB as text, which is several parts both ways.
ROWS = "SELECT i AS id, md5(i::STRING) AS hash FROM range(500000) t(i)"
CHECKSUM = "SELECT count(*) AS n, sum(hash(id, hash))::STRING AS total FROM"


@pytest.fixture
def properties(services, kind, unique, tmp_path):
    return sqlite_over_store(services, kind, unique, tmp_path)


@pytest.fixture
def bergy(properties):
    return Bergy.configured(properties)


@pytest.fixture
def landing(properties):
    return properties["warehouse"] + "-landing"


class Objects:
    """The landing folder, through Amazon's own client."""

    def __init__(self, services, unique):
        self._client = services.aws("s3")
        self._folder = f"{unique}-landing/"

    def put(self, name, content):
        self._client.put_object(Bucket=BUCKET, Key=self._folder + name, Body=content)

    def get(self, name):
        return self._client.get_object(Bucket=BUCKET, Key=self._folder + name)["Body"].read()


@pytest.fixture
def objects(services, unique):
    return Objects(services, unique)


@every_store
@pytest.mark.parametrize("name", ["rows.csv", "rows.json", "rows.jsonl.gz", "rows.parquet"])
def test_a_large_file_is_written_queried_and_loaded(bergy, landing, name):
    file = f"{landing}/{name}"
    bergy.sql(f"COPY (SELECT 0 AS old) TO '{file}'", f"FROM '{file}'", f"COPY ({ROWS}) TO '{file}'")
    bergy.run("load", "t", file)
    expected, read, loaded = bergy.queries([f"{CHECKSUM} {rows}" for rows in (f"({ROWS})", f"'{file}'", "t")])
    assert read == loaded == expected


@every_store
def test_folders_of_files(bergy, landing):
    copy = "COPY (SELECT i AS id, i % 12 AS part FROM range({}) t(i)) TO '{}/' (PARTITION_BY part, {})"
    bergy.sql(copy.format(100, landing, "FORMAT csv, COMPRESSION gzip, FILE_EXTENSION 'csv.gz'"))
    assert "is not empty" in failure_of(bergy, copy.format(5, landing, "FORMAT parquet"))
    files = [row["file"] for row in bergy.query(f"FROM glob('{landing}/part=1*/*')")]
    assert files == [f"{landing}/part={part}/data_0.csv.gz" for part in (1, 10, 11)]
    assert ids(bergy, f"'{landing}/**/*.csv.gz' WHERE part = 11") == list(range(11, 100, 12))
    bergy.run("load", "t", f"{landing}/**/*.csv.gz")
    assert ids(bergy, "t") == list(range(100))

    bergy.sql(copy.format(5, landing, "FORMAT parquet, OVERWRITE"))
    assert len(bergy.query(f"FROM glob('{landing}/**')")) == 5
    assert ids(bergy, f"read_parquet('{landing}')") == list(range(5))


@only_s3
def test_files_are_shared_with_other_programs(bergy, landing, objects):
    names = ["a b/ü+%#.jsonl.gz", "[1].jsonl.gz", "x/y/z.jsonl.gz", ".partial.jsonl.gz"]
    for number, name in enumerate(names):
        objects.put(name, gzip.compress(json.dumps({"id": number}).encode()))
    objects.put("x/", b"")
    bergy.run("load", "t", f"{landing}/**/*.jsonl.gz")
    assert ids(bergy, "t") == ids(bergy, f"'{landing}/**/*.jsonl.gz'") == [0, 1, 2]
    assert ids(bergy, f"'{landing}/[1].jsonl.gz'") == [1]

    bergy.sql(f"COPY t TO '{landing}/t.parquet'", f"COPY (FROM t ORDER BY id) TO '{landing}/t.csv.zst'")
    assert sorted(pq.read_table(io.BytesIO(objects.get("t.parquet")))["id"].to_pylist()) == [0, 1, 2]
    assert pa.input_stream(pa.py_buffer(objects.get("t.csv.zst")), "zstd").read() == b"id\n0\n1\n2\n"


@only_s3
def test_what_is_missing_is_named(bergy, landing, objects):
    objects.put("folder/a.csv", b"id\n1\n")
    for path, message in {
        "b.csv": "no such file",
        "*.csv": "no file matches",
        "folder": "is a folder",
    }.items():
        with pytest.raises(BergyError, match=message):
            bergy.run("load", "t", f"{landing}/{path}")
    assert f"{landing}/b.csv" in failure_of(bergy, f"FROM '{landing}/b.csv'")
    assert "no storage for ftp" in failure_of(bergy, "FROM 'ftp://127.0.0.1/b.csv'")


@every_store
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_a_copy_that_fails_leaves_the_old_object(bergy, landing, name):
    bergy.sql(f"COPY (SELECT -1 AS id) TO '{landing}/{name}'")
    failing = f"SELECT *, CASE WHEN id = 499999 THEN error('late') END FROM ({ROWS})"
    assert "late" in failure_of(bergy, f"COPY ({failing}) TO '{landing}/{name}'")
    assert ids(bergy, f"'{landing}/{name}'") == [-1]


@only_s3
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_an_upload_that_is_refused_fails_the_copy(properties, landing, name):
    def refuse(request):
        return http_reply(403) if request.startswith(b"PUT ") else None

    with through_proxy(properties, "s3.endpoint", rule=refuse) as (proxied, _):
        assert name in failure_of(Bergy.configured(proxied), f"COPY (SELECT 1) TO '{landing}/{name}'")


@only_s3
def test_an_object_that_is_replaced_during_a_read_gives_no_mixture(properties, landing, objects):
    def rows(digit):
        return b"id\n" + b"%d\n" % digit * 4_000_000

    def replace_midway(request):
        if HTTP_REQUEST.match(request) and b"bytes=4194304-" in request:
            objects.put("a.csv", rows(2))

    with through_proxy(properties, "s3.endpoint", rule=replace_midway) as (proxied, _):
        bergy = Bergy.configured(proxied)
        objects.put("a.csv", rows(1))
        assert "was replaced" in failure_of(bergy, f"SELECT sum(id) FROM '{landing}/a.csv'")
        objects.put("a.csv", rows(1))
        with pytest.raises(BergyError, match="was replaced"):
            bergy.run("load", "t", f"{landing}/a.csv")


@every_store
def test_copy_spares_the_files_of_tables(bergy, properties, landing):
    bergy.sql(
        "CREATE TABLE t AS SELECT 1 AS id",
        f"COPY (SELECT 2 AS id) TO '{landing}/imported.parquet'",
        f"CALL system.add_files('t', '{landing}')",
    )
    folder = f"{properties['warehouse']}/default/t"
    files = bergy.query("SELECT file_path AS file FROM t.files UNION SELECT file FROM t.metadata_log_entries")
    for file in [row["file"] for row in files] + [f"{folder}/metadata/version-hint.text"]:
        assert "Choose another path" in failure_of(bergy, f"COPY (SELECT 3) TO '{file}' (FORMAT csv)")
    emptying = f"COPY (SELECT 3 AS a, 4 AS b) TO '{properties['warehouse']}' (PARTITION_BY a, OVERWRITE)"
    assert "Choose another path" in failure_of(bergy, emptying)
    bergy.sql(f"COPY t TO '{folder}/notes.csv'")
    assert ids(bergy, "t") == [1, 2]


@pytest.mark.parametrize("type_", [pa.float32(), pa.float64()])
def test_a_nan_is_the_greatest_number_though_the_bounds_leave_it_out(tmp_path, type_):
    pq.write_table(pa.table({"f": pa.array([1.0, float("nan"), 2.0], type_)}), tmp_path / "f.parquet")
    local, rows = Bergy("--warehouse", tmp_path / "warehouse"), f"FROM '{tmp_path}/f.parquet'"
    assert local.query(f"SELECT count(*) AS n {rows} WHERE f > 5") == [{"n": 1}]
    assert local.query(f"SELECT count(*) AS n {rows} WHERE f < 5") == [{"n": 2}]
    assert local.query(f"SELECT isnan(max(f)) AS is_nan {rows}") == [{"is_nan": True}]
