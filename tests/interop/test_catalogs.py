"""Each engine opens the catalogs of the others as they are, and appends to their tables."""

import pyarrow as pa
import pytest

from peers.bergy import Bergy
from peers.java import Java
from peers.python import PyIceberg


def ids(*values):
    return pa.table({"id": pa.array(values, pa.int64())})


def take_turns_appending(*engines_and_names):
    for count, (writer, name) in enumerate(engines_and_names * 2):
        writer.append(name, ids(count))
        for reader, its_name in engines_and_names:
            assert reader.read(its_name) == [{"id": id} for id in range(count + 1)]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("creator", ["bergy", "spark", "pyiceberg"])
def test_all_append_to_one_table(bergy, spark, pyiceberg, table, creator, version):
    if creator == "pyiceberg":
        pyiceberg.catalog.create_table(table, ids().schema, properties={"format-version": str(version)})
    else:
        statement = (
            f"CREATE TABLE {table} (id BIGINT) USING iceberg TBLPROPERTIES ('format-version' = '{version}')"
        )
        {"bergy": bergy, "spark": spark}[creator].sql(statement)
    take_turns_appending((bergy, table), (spark, table), (pyiceberg, table))


@pytest.mark.parametrize("creator", ["bergy", "spark"])
def test_both_append_in_a_directory_catalog(spark, table, creator):
    bergy = Bergy("--catalog", f"dir:{spark.folder}")
    if creator == "bergy":
        bergy.sql("CREATE NAMESPACE IF NOT EXISTS db", f"CREATE TABLE {table} (id BIGINT)")
    else:
        spark.sql(f"CREATE TABLE folder.{table} (id BIGINT) USING iceberg")
    take_turns_appending((bergy, table), (spark, f"folder.{table}"))


def test_bergy_opens_the_catalog_that_pyiceberg_made(tmp_path):
    pyiceberg = PyIceberg(tmp_path)
    pyiceberg.catalog.create_namespace("sales")
    pyiceberg.catalog.create_table("sales.theirs", ids().schema)
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql("CREATE TABLE sales.ours (id BIGINT)")
    assert sorted(pyiceberg.catalog.list_tables("sales")) == [("sales", "ours"), ("sales", "theirs")]
    take_turns_appending((bergy, "sales.theirs"), (pyiceberg, "sales.theirs"))


def test_bergy_opens_the_catalog_that_java_made(spark, tmp_path):
    java = Java(spark, tmp_path)
    java.create("sales.theirs", {"id": "long"})
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql("CREATE TABLE sales.ours (id BIGINT)")
    for table in ("sales.theirs", "sales.ours"):
        take_turns_appending((bergy, table), (java, table))


def test_catalogs_that_share_a_database_keep_to_their_own_rows(tmp_path):
    ours, theirs = (
        Bergy(
            "--catalog",
            name,
            f"--conf=uri=sqlite:{tmp_path}/catalog.db",
            f"--conf=warehouse={tmp_path}/{name}",
        )
        for name in ("ours", "theirs")
    )
    theirs.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE u (id INT)", "CREATE NAMESPACE sales")
    ours.sql("CREATE TABLE t AS SELECT 2 AS id", "INSERT INTO t VALUES (3)")
    assert ours.read("t") == [{"id": 2}, {"id": 3}]
    for statement, expected in (("SHOW TABLES", ["default,t,false"]), ("SHOW NAMESPACES", ["default"])):
        assert ours.run("sql", "--format=csv", "-c", statement).splitlines()[1:] == expected
    ours.sql("ALTER TABLE t RENAME TO u", "DROP TABLE u PURGE")
    assert (theirs.read("t"), theirs.read("u")) == ([{"id": 1}], [])


def test_peers_see_namespaces_renames_and_drops(bergy, spark, pyiceberg):
    bergy.sql(
        "CREATE NAMESPACE outer_space",
        "CREATE NAMESPACE outer_space.inner_space",
        "CREATE TABLE outer_space.inner_space.first AS SELECT 1::BIGINT AS id",
        "CREATE TABLE outer_space.dropped (id BIGINT)",
        "ALTER TABLE outer_space.inner_space.first RENAME TO outer_space.second",
        "DROP TABLE outer_space.dropped PURGE",
    )
    assert pyiceberg.catalog.list_namespaces("outer_space") == [("outer_space", "inner_space")]
    assert pyiceberg.catalog.list_tables("outer_space") == [("outer_space", "second")]
    assert [row["tableName"] for row in spark.query("SHOW TABLES IN outer_space")] == ["second"]
    assert spark.query("SHOW NAMESPACES IN outer_space") == [{"namespace": "outer_space.inner_space"}]
    assert spark.read("outer_space.second") == [{"id": 1}]


def test_peers_find_an_unqualified_table_in_the_default_namespace(bergy, spark, pyiceberg):
    bergy.sql("CREATE TABLE unqualified AS SELECT 1::BIGINT AS id")
    assert ("default",) in pyiceberg.catalog.list_namespaces()
    assert pyiceberg.read("default.unqualified") == [{"id": 1}]
    assert spark.read("default.default.unqualified") == [{"id": 1}]


def test_bergy_registers_and_scans_sparks_table(spark, java, table, tmp_path):
    spark.sql(f"CREATE TABLE {table} USING iceberg AS SELECT 1L AS id")
    metadata = java.table(table).operations().current().metadataFileLocation()
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql(f"CALL system.register_table(table => 'adopted', metadata_file => '{metadata}')")
    for source in (
        "adopted",
        f"iceberg_scan('{metadata}')",
        f"iceberg_scan('{java.table(table).location()}')",
    ):
        assert bergy.read(source) == [{"id": 1}]


def test_peers_read_merged_manifests_and_compressed_metadata(bergy, spark, pyiceberg, java, table):
    bergy.sql(
        f"CREATE TABLE {table} (id BIGINT) PARTITIONED BY (bucket(2, id)) TBLPROPERTIES ("
        "'commit.manifest.min-count-to-merge' = '3', 'write.metadata.compression-codec' = 'gzip',"
        "'write.metadata.previous-versions-max' = '2', 'write.metadata.delete-after-commit.enabled' = 'true')",
        *(f"INSERT INTO {table} VALUES ({id})" for id in range(8)),
    )
    assert len(spark.read(f"{table}.manifests")) < 3
    assert java.table(table).operations().current().metadataFileLocation().endswith(".gz.metadata.json")
    assert spark.read(table) == pyiceberg.read(table) == [{"id": id} for id in range(8)]
    sequence_numbers = spark.query(f"SELECT sequence_number AS n FROM {table}.entries")
    assert sequence_numbers == [{"n": n} for n in range(1, 9)]
