"""Spark and bergy take turns on encrypted tables. Of Java's catalogs, only Hive's has encryption."""

import pytest
from vault import MARKER, MERGE_ON_READ, assert_sealed, encrypted, rows, totals, totals_of

from lakes import failure_of
from peers.bergy import Bergy
from peers.services import S3_KEY_ID, S3_SECRET

PAGED = {
    "write.parquet.page-row-limit": 1000,
    "write.parquet.bloom-filter-enabled.column.secret": "true",
    "write.parquet.compression-codec": "zstd",
}


@pytest.fixture
def hive(services, spark, unique, tmp_path):
    """bergy on the metastore, whose namespace `unique` is Spark's current one."""
    system = spark.session._jvm.java.lang.System
    identity = {"aws.accessKeyId": S3_KEY_ID, "aws.secretAccessKey": S3_SECRET}
    for name, value in identity.items():
        system.setProperty(name, value)
    place = {"uri": services.hive, "warehouse": str(tmp_path)}
    provider = "software.amazon.awssdk.auth.credentials.SystemPropertyCredentialsProvider"
    aws = {"client.region": "us-east-1", "client.credentials-provider": provider}
    spark.attach(unique, services.kms | place | aws | {"type": "hive"})
    bergy = Bergy.configured(services.kms | place)
    bergy.sql(f"CREATE NAMESPACE {unique} WITH PROPERTIES ('location' = '{tmp_path}')")
    yield bergy
    for name in identity:
        system.clearProperty(name)


@pytest.mark.parametrize("settings", [PAGED, {"write.format.default": "avro"}], ids=["parquet", "avro"])
@pytest.mark.parametrize("creator", ["bergy", "spark"])
def test_each_reads_and_changes_the_others_table(hive, spark, unique, kms_key, tmp_path, creator, settings):
    engines = [(hive, f"{unique}.t"), (spark, f"{unique}.{unique}.t")]
    (first, mine), (second, theirs) = engines if creator == "bergy" else reversed(engines)
    key_length = {"encryption.data-key-length": 32 if creator == "bergy" else 16}
    layout = encrypted(settings | MERGE_ON_READ | key_length | {"format-version": 3}, kms_key)
    first.sql(f"CREATE TABLE {mine} (id BIGINT, region STRING, secret STRING) USING iceberg {layout}")
    first.sql(f"INSERT INTO {mine} {rows(0, 40_000)}", f"DELETE FROM {mine} WHERE id % 10 = 0")
    ids = [id for id in range(40_000) if id % 10]
    assert totals(second, theirs) == totals_of(ids)
    # By the page index, and by the Bloom filter.
    assert second.query(f"SELECT secret FROM {theirs} WHERE id = 31001") == [{"secret": f"{MARKER}31001"}]
    assert second.query(f"SELECT id FROM {theirs} WHERE secret = '{MARKER}777'") == [{"id": 777}]

    second.sql(f"DELETE FROM {theirs} WHERE id % 10 = 1", f"INSERT INTO {theirs} {rows(40_000, 40_100)}")
    ids = [id for id in ids if id % 10 != 1] + list(range(40_000, 40_100))
    assert totals(first, mine) == totals_of(ids)
    hive.run("check", f"{unique}.t", "--deep")
    assert_sealed(tmp_path)


def test_java_reads_what_upkeep_and_a_copy_leave(hive, spark, unique, kms_key, tmp_path):
    table, theirs = f"{unique}.t", f"{unique}.{unique}.t"
    hive.sql(
        f"CREATE TABLE {table} PARTITIONED BY (region) {encrypted(MERGE_ON_READ, kms_key)} AS {rows(0, 900)}"
    )
    feed = tmp_path.parent / f"{unique}.csv"
    feed.write_text(f"id,region,secret\n5,{MARKER}2,{MARKER}new\n")
    hive.run(
        "load",
        table,
        feed,
        "--upsert",
        "--key=id",
        "--key=region",
        "--equality-deletes",
        "--idempotency-key=a",
    )
    hive.sql(f"DELETE FROM {table} WHERE id = 0", f"CALL system.compute_table_stats('{table}')")
    hive.run("copy", table, f"{table}_with_a_longer_name")
    assert totals(spark, f"{theirs}_with_a_longer_name") == totals_of(range(1, 900))

    hive.sql(
        f"CALL system.rewrite_manifests('{table}')",
        f"CALL system.expire_snapshots('{table}', older_than => now() + INTERVAL 1 DAY)",
    )
    assert spark.query(f"SELECT secret FROM {theirs} WHERE id = 5") == [{"secret": f"{MARKER}new"}]
    spark.sql(f"INSERT INTO {theirs} {rows(900, 901)}")
    # The record of progress can still be read, although Java keeps only the members that it knows.
    hive.run("load", table, feed, "--idempotency-key=a")
    assert totals(hive, table) == totals_of(range(1, 901))


def test_javas_second_version_of_pages(hive, spark, unique, kms_key):
    layout = encrypted(PAGED | {"format-version": 3, "write.parquet.page-version": "v2"}, kms_key)
    query = "SELECT id, nullif(id % 3, 0) AS some, array(id, NULL) AS items FROM range(5000)"
    spark.sql(f"CREATE TABLE {unique}.{unique}.t USING iceberg {layout} AS {query}")
    assert hive.query(f"FROM {unique}.t ORDER BY id") == spark.query(query)


def test_the_metastore_is_trusted_over_a_metadata_file_that_lost_its_key(hive, unique, kms_key, tmp_path):
    hive.sql(f"CREATE TABLE {unique}.t (id BIGINT) {encrypted(key=kms_key)}")
    (file,) = tmp_path.rglob("*.metadata.json")
    file.write_text(file.read_text().replace("encryption.key-id", "comment").replace("encryption-keys", "x"))
    assert "may have been changed" in failure_of(hive, f"INSERT INTO {unique}.t VALUES (1)")
    assert list(tmp_path.rglob("*.parquet")) == []
