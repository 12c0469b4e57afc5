"""Every type and transform, written by one engine and read by another, whole and with filters."""

import json

import pyarrow as pa
import pytest

from agreement import assert_bergy_gives
from every_type import TRANSFORMS, Layout
from peers.bergy import BergyError, properties
from peers.rows import in_order, rows_of

NOT_IN_SPARK = ("clock",)
# The columns that a peer cannot partition by. Java puts a length before a `fixed` partition value, against
# Avro's specification, and expects one.
NOT_IN_JAVA = {"identity": ("fx",)}
NOT_WRITTEN_BY_PYICEBERG = {"identity": ("f", "d", "u"), "bucket[16]": ("clock",)}


def written_by_bergy(bergy, table, layout, settings=None):
    bergy.sql(f"{layout.create_sql(table)} {properties(settings) if settings else ''}")
    append_in_two_parts(bergy, table, layout)


def append_in_two_parts(engine, table, layout):
    engine.append(table, layout.rows.slice(0, 3))
    engine.append(table, layout.rows.slice(3))


def assert_bergy_reads(bergy, table, layout):
    expected = {f"SELECT * FROM {table}": rows_of(layout.rows)}
    for test in layout.filters():
        expected[f"SELECT id FROM {table} WHERE {test.sql('bergy')}"] = [{"id": id} for id in test.ids()]
    assert_bergy_gives(bergy, expected)


def assert_filters_match(peer, table, filters):
    actual = {t.sql("bergy"): peer.ids_where(table, t.column.name, t.operator, t.value) for t in filters}
    assert actual == {test.sql("bergy"): test.ids() for test in filters}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_java_reads_bergy(bergy, java, table, transform):
    layout = Layout(transform, NOT_IN_JAVA.get(transform, ()))
    written_by_bergy(bergy, table, layout)
    assert java.read(table) == rows_of(layout.rows)
    assert_filters_match(java, table, layout.filters_for_java())


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_pyiceberg_reads_bergy(bergy, pyiceberg, table, transform):
    layout = Layout(transform)
    written_by_bergy(bergy, table, layout)
    assert pyiceberg.read(table) == rows_of(layout.rows)
    # It cannot compare a UUID partition value with a literal, and reads a double one as a float.
    filters = [
        test for test in layout.filters() if transform != "identity" or test.column.name not in ("u", "d")
    ]
    assert_filters_match(pyiceberg, table, filters)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_spark_reads_bergy(bergy, spark, table, transform):
    layout = Layout(transform, NOT_IN_SPARK + NOT_IN_JAVA.get(transform, ()))
    written_by_bergy(bergy, table, layout)
    assert spark.read(table) == rows_of(layout.rows)
    filters = [test for test in layout.filters_for_java() if test.row == 2]
    query = " UNION ALL ".join(
        f"SELECT {n} AS n, id FROM {table} WHERE {t.sql('spark')}" for n, t in enumerate(filters)
    )
    assert spark.query(query) == in_order({"n": n, "id": id} for n, t in enumerate(filters) for id in t.ids())


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_bergy_reads_java(bergy, java, table, transform):
    layout = Layout(transform, NOT_IN_JAVA.get(transform, ()))
    java.create(table, layout.types, layout.terms)
    append_in_two_parts(java, table, layout)
    assert_bergy_reads(bergy, table, layout)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_bergy_reads_spark(bergy, spark, java, table, transform):
    layout = Layout(transform, NOT_IN_SPARK + NOT_IN_JAVA.get(transform, ()))
    java.create(table, layout.types, layout.terms)
    spark.append(table, layout.rows)
    assert_bergy_reads(bergy, table, layout)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_bergy_reads_pyiceberg(bergy, pyiceberg, java, table, transform):
    layout = Layout(transform, NOT_WRITTEN_BY_PYICEBERG.get(transform, ()))
    java.create(table, layout.types, layout.terms)
    append_in_two_parts(pyiceberg, table, layout)
    assert_bergy_reads(bergy, table, layout)


@pytest.mark.parametrize("transform", [name for name in TRANSFORMS if name != "void"])
def test_partitions_and_metrics_are_javas(bergy, java, table, transform):
    layout = Layout(transform, NOT_IN_JAVA.get(transform, ()))
    java.create(f"{table}_twin", layout.types, layout.terms)
    append_in_two_parts(java, f"{table}_twin", layout)
    theirs = files_by_lowest_id(java, f"{table}_twin")
    written_by_bergy(bergy, table, layout)
    assert java.table(table).schema().sameSchema(java.table(f"{table}_twin").schema())
    ours = files_by_lowest_id(java, table)
    assert ours.keys() == theirs.keys()
    for id, file in theirs.items():
        assert ours[id] == file


def files_by_lowest_id(java, table):
    """The partition, row count and metrics of each file, for the columns that are in no list or map."""
    schema = java.table(table).schema()
    files = {}
    for file in java.data_files(table):
        facts = {"partition": json.dumps(file["partition"]), "rows": file["record-count"]}
        for metric in (
            "value-counts",
            "null-value-counts",
            "nan-value-counts",
            "lower-bounds",
            "upper-bounds",
        ):
            for id, value in zip(file[metric]["keys"], file[metric]["values"], strict=True):
                if schema.accessorForField(id) is not None:
                    facts[metric, schema.findColumnName(id)] = value
        files[facts["lower-bounds", "id"]] = facts
    return files


FORMATS = [("parquet", 1), ("parquet", 3), ("orc", 2), ("avro", 2)]


@pytest.mark.parametrize(("format", "version"), FORMATS)
def test_java_reads_each_format_and_version(bergy, java, table, format, version):
    layout = Layout(format=format)
    written_by_bergy(bergy, table, layout, {"write.format.default": format, "format-version": version})
    assert {file["file-format"] for file in java.data_files(table)} == {format}
    assert java.read(table) == rows_of(layout.rows)
    assert_filters_match(java, table, layout.filters_for_java())


@pytest.mark.parametrize(("format", "version"), FORMATS)
def test_bergy_reads_each_format_and_version(bergy, java, table, format, version):
    layout = Layout(format=format)
    java.create(
        table, layout.types, properties={"write.format.default": format, "format-version": str(version)}
    )
    append_in_two_parts(java, table, layout)
    assert_bergy_reads(bergy, table, layout)


@pytest.mark.parametrize(("format", "version"), FORMATS)
def test_spark_and_bergy_append_in_each_format_and_version(bergy, spark, table, format, version):
    layout = Layout("month", NOT_IN_SPARK, format)
    bergy.sql(
        layout.create_sql(table) + properties({"write.format.default": format, "format-version": version})
    )
    spark.append(table, layout.rows)
    bergy.append(table, layout.rows)
    both = rows_of(pa.concat_tables([layout.rows] * 2))
    assert spark.read(table) == both
    assert_bergy_gives(bergy, {f"SELECT * FROM {table}": both})


def test_bloom_filters_let_java_find_every_value(bergy, java, table):
    layout = Layout()
    filters = [
        test for test in layout.filters_for_java() if test.operator == "=" and test.column.name != "flag"
    ]
    enabled = {f"write.parquet.bloom-filter-enabled.column.{test.column.name}": "true" for test in filters}
    written_by_bergy(bergy, table, layout, enabled)
    assert_filters_match(java, table, filters)


@pytest.mark.parametrize(
    ("format", "codec"),
    [
        *[("parquet", codec) for codec in ("uncompressed", "snappy", "gzip", "lz4")],
        *[("orc", codec) for codec in ("none", "snappy", "zstd", "lz4")],
        *[("avro", codec) for codec in ("uncompressed", "snappy", "zstd")],
    ],
)
def test_each_codec_both_ways(bergy, java, table, format, codec):
    rows = pa.table({"id": range(2000), "text": [f"row {n % 7}" for n in range(2000)]})
    settings = {"write.format.default": format, f"write.{format}.compression-codec": codec}
    java.create(table, {"id": "long", "text": "string"}, properties=settings)
    java.append(table, rows.slice(0, 1000))
    bergy.append(table, rows.slice(1000))
    assert java.read(table) == rows_of(rows)
    assert_bergy_gives(bergy, {f"SELECT * FROM {table}": rows_of(rows)})


def test_javas_malformed_fixed_partitions_never_give_wrong_rows(bergy, java, table):
    rows = [{"id": id, "fx": value} for id, value in enumerate(["000000", "020202", "616263"])]
    java.create(table, {"id": "int", "fx": "fixed[3]"}, [("identity", "fx")])
    java.change(table, add=rows)
    try:
        outcome = bergy.read(table)
    except BergyError as error:
        outcome = "names the manifest" if "-m0.avro" in str(error) else error
    assert outcome in (rows, "names the manifest")
