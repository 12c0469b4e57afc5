"""The cache of remote bytes on the local disk, against real servers and emulators."""

import re

import pytest

from lakes import every_store, failure_of, only_s3, sqlite_over_store, through_proxy
from peers.bergy import Bergy
from peers.proxy import HTTP_REQUEST
from peers.services import BUCKET

ROWS = "SELECT i AS id, md5(i::STRING) AS text FROM range(20000) t(i)"
QUERY = "SELECT sum(id)::BIGINT AS total, max(text) AS last FROM t"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def properties(services, kind, unique, tmp_path, cache):
    found = sqlite_over_store(services, kind, unique, tmp_path) | {"bergy.disk-cache.directory": str(cache)}
    Bergy.configured(found).sql(f"CREATE TABLE t AS {ROWS}")
    return found


def copies(cache):
    return sorted(cache.rglob("*.blocks"))


def data_key(bergy):
    return bergy.query("SELECT file_path FROM t.files")[0]["file_path"].removeprefix(f"s3://{BUCKET}/")


@every_store
def test_a_query_gives_the_same_rows_from_a_sound_and_a_damaged_cache(properties, cache, kind):
    bergy = Bergy.configured(properties)
    expected = bergy.query(QUERY.replace("FROM t", f"FROM ({ROWS})"))
    assert bergy.query(QUERY) == bergy.query(QUERY) == expected
    # The emulator of GCS tells no generation, without which nothing may be kept.
    assert len(copies(cache)) == (0 if kind == "gcs" else 4)
    for copy in copies(cache):
        content = copy.read_bytes()
        copy.write_bytes(content[:-100] + bytes(100))
    assert bergy.query(QUERY) == expected


@only_s3
def test_a_new_process_asks_for_one_byte_of_each_file_but_a_check_for_all(properties):
    ranges = []

    def note_range(piece):
        if HTTP_REQUEST.match(piece) and re.match(rb"GET \S+\.(parquet|avro)", piece):
            ranges.append(b"bytes=0-0\r" in piece)

    with through_proxy(properties, "s3.endpoint", rule=note_range) as (proxied, _):
        bergy = Bergy.configured(proxied)
        for command, expected in (
            (("sql", "-c", QUERY), {False}),
            (("sql", "-c", QUERY), {True}),
            (("check", "t", "--deep"), {False}),
        ):
            ranges.clear()
            bergy.run(*command)
            assert set(ranges) == expected, command


@only_s3
def test_nothing_cached_is_shown_that_the_store_would_not_give(services, properties):
    bergy = Bergy.configured(properties)
    bergy.query(QUERY)
    assert "cannot read" in failure_of(
        Bergy.configured(properties | {"s3.secret-access-key": "wrong"}), QUERY
    )
    key = data_key(bergy)
    services.aws("s3").delete_object(Bucket=BUCKET, Key=key)
    assert key in failure_of(bergy, QUERY)


@only_s3
def test_erase_empties_it_and_plain_files_stay_out(properties, cache):
    bergy = Bergy.configured(properties)
    bergy.sql("CREATE TABLE other AS SELECT 1 AS id", "SELECT * FROM other", QUERY)
    bergy.run("erase", "t", "--where", "id = 5", "--yes")
    assert all(copy.stat().st_size < 10_000 for copy in copies(cache))
    plain = f"{properties['warehouse']}/plain.parquet"
    bergy.sql(f"COPY ({ROWS}) TO '{plain}'", f"SELECT max(text) FROM '{plain}'")
    bergy.run("load", "loaded", plain)
    assert all(copy.stat().st_size < 10_000 for copy in copies(cache))
