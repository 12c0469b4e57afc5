"""bergy's own Avro codec against fastavro."""

import json
from pathlib import Path

import fastavro
import pytest

from agreement import assert_bergy_gives, row_change_properties
from every_type import Layout
from peers.bergy import properties
from peers.rows import rows_of

CODECS = {"uncompressed": "null", "gzip": "deflate", "snappy": "snappy", "zstd": "zstandard"}


def decode(path):
    with Path(path.removeprefix("file://")).open("rb") as file:
        reader = fastavro.reader(file)
        return reader.metadata, list(reader)


def field_ids(record):
    return {field["name"]: field["field-id"] for field in record["fields"]}


def fields_within(schema):
    """The fields of every record, at any depth."""
    if isinstance(schema, list):
        return [field for branch in schema for field in fields_within(branch)]
    if isinstance(schema, str):
        return []
    fields = schema.get("fields", [])
    return fields + fields_within([schema.get("items", []), *(field["type"] for field in fields)])


def manifest_list_of(bergy, table):
    return bergy.query(f"SELECT manifest_list FROM {table}.snapshots ORDER BY committed_at DESC LIMIT 1")[0][
        "manifest_list"
    ]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("codec", CODECS)
def test_fastavro_reads_our_manifests(bergy, table, codec, version):
    layout = Layout("identity")
    settings = {"format-version": version, "write.manifest.compression-codec": codec}
    bergy.sql(layout.create_sql(table) + properties(settings))
    bergy.append(table, layout.rows)

    header, (listed,) = decode(manifest_list_of(bergy, table))
    assert field_ids(json.loads(header["avro.schema"]))["manifest_path"] == 500
    assert header["format-version"] == str(version)
    assert listed["added_files_count"] == listed["added_rows_count"] == layout.rows.num_rows
    assert listed["manifest_length"] == Path(listed["manifest_path"].removeprefix("file://")).stat().st_size
    assert [summary["contains_null"] for summary in listed["partitions"]] == [True] * len(layout.terms)

    header, entries = decode(listed["manifest_path"])
    assert header["avro.codec"] == CODECS[codec]
    assert [field["name"] for field in json.loads(header["schema"])["fields"]] == list(layout.types)
    assert [field["name"] for field in json.loads(header["partition-spec"])] == [n for _, n in layout.terms]
    assert version == 1 or header["content"] == "data"
    for name in ("flag", "i", "l", "small", "large", "day", "clock", "s", "fx", "bin"):
        stored = {entry["data_file"]["partition"][name] for entry in entries}
        assert stored == set(layout.rows[name].to_pylist()), name
    for file in (entry["data_file"] for entry in entries):
        assert file["file_size_in_bytes"] == Path(file["file_path"].removeprefix("file://")).stat().st_size


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_field_has_an_id_and_only_optional_ones_are_unions(bergy, table, version):
    bergy.sql(
        f"CREATE TABLE {table} PARTITIONED BY (p) {properties({'format-version': version})} AS SELECT 1 AS p"
    )
    list_header, (listed,) = decode(manifest_list_of(bergy, table))
    header, _ = decode(listed["manifest_path"])
    fields = fields_within([json.loads(each["avro.schema"]) for each in (list_header, header)])
    assert [field["name"] for field in fields if "field-id" not in field] == []

    required = {"manifest_path", "manifest_length", "partition_spec_id", "added_snapshot_id", "contains_null"}
    required |= {"status", "data_file", "file_path", "file_format", "partition", "record_count"}
    required |= {"file_size_in_bytes", "key", "value"}
    if version == 1:
        required |= {"snapshot_id", "block_size_in_bytes"}
    else:
        required |= {"content", "sequence_number", "min_sequence_number"}
        required |= {
            f"{status}_{unit}_count"
            for status in ("added", "existing", "deleted")
            for unit in ("files", "rows")
        }
    assert {field["name"] for field in fields if not isinstance(field["type"], list)} == required


@pytest.mark.parametrize("codec", CODECS.values())
def test_we_read_manifests_that_fastavro_encoded(bergy, table, codec):
    layout = Layout("bucket[16]")
    bergy.sql(layout.create_sql(table) + properties(row_change_properties(2, "merge-on-read")))
    bergy.append(table, layout.rows)
    manifest_list = manifest_list_of(bergy, table)

    header, listed = decode(manifest_list)
    for manifest in listed:
        manifest["manifest_length"] = encode(
            manifest["manifest_path"], *decode(manifest["manifest_path"]), codec
        )
    encode(manifest_list, header, listed, codec)

    expected = {
        f"SELECT * FROM {table}": rows_of(layout.rows),
        f"SELECT id FROM {table} WHERE i = 34": [{"id": 2}],
    }
    assert_bergy_gives(bergy, expected)


def encode(location, header, records, codec):
    """Replaces the file with one that has a block for each record, and returns its size."""
    path = Path(location.removeprefix("file://"))
    metadata = {key: value for key, value in header.items() if not key.startswith("avro.")}
    with path.open("wb") as file:
        fastavro.writer(
            file, json.loads(header["avro.schema"]), records, codec, sync_interval=1, metadata=metadata
        )
    return path.stat().st_size


def test_names_that_avro_forbids_are_escaped(bergy, spark, pyiceberg, table):
    bergy.sql(
        f"CREATE TABLE {table} (`order date` INT, `1st` INT) PARTITIONED BY (`order date`, `1st`)",
        f"INSERT INTO {table} VALUES (1, 2), (3, 4)",
    )
    _, (listed,) = decode(manifest_list_of(bergy, table))
    _, entries = decode(listed["manifest_path"])
    assert {"order_x20date": 1, "_1st": 2} in [entry["data_file"]["partition"] for entry in entries]
    spark.sql(f"INSERT INTO {table} VALUES (5, 6)")
    expected = [{"order date": n, "1st": n + 1} for n in (1, 3, 5)]
    assert spark.read(table) == pyiceberg.read(table) == expected
    assert_bergy_gives(bergy, {f"SELECT * FROM {table} WHERE `1st` > 2": expected[1:]})


def test_partition_fields_are_read_by_id_whatever_their_names_and_order(bergy, table):
    columns = "`order date`, `1st`, `a.b`"
    bergy.sql(
        f"CREATE TABLE {table} (`order date` INT, `1st` INT, `a.b` INT) PARTITIONED BY ({columns})",
        f"INSERT INTO {table} VALUES (1, 2, 3)",
    )
    _, (listed,) = decode(manifest_list_of(bergy, table))
    header, (entry,) = decode(listed["manifest_path"])
    schema = json.loads(header["avro.schema"])
    (partition,) = (field["type"] for field in fields_within(schema) if field["name"] == "partition")
    partition["fields"].reverse()
    for field in partition["fields"]:
        field["name"] = field.pop("iceberg-field-name")
    expected = entry["data_file"]["partition"] = {"order date": 1, "1st": 2, "a.b": 3}
    encode(listed["manifest_path"], header | {"avro.schema": json.dumps(schema)}, [entry], "null")
    assert_bergy_gives(
        bergy,
        {
            f"SELECT unnest(partition) FROM {table}.files": [expected],
            f"FROM {table} WHERE `a.b` = 3": [expected],
        },
    )
