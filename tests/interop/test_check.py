"""`bergy check`, its repairs, and `bergy diff`."""

import json
import os
import struct
from pathlib import Path

import pytest

from agreement import row_change_properties
from lakes import ids
from peers.bergy import Bergy, properties
from peers.java import Java
from upkeep import ALL, contents, edit_avro, edit_metadata, findings, folder_of, paths, tool

CORPUS = Path(os.environ.get("BERGY_CORPUS", Path(__file__).parents[3] / "shared/corpus"))
ROWS = [1, 2, 3, 11, 12, 13, 21, 22, 23, 24]


@pytest.fixture
def bergy(tmp_path):
    """`t` has three appends of four rows, and then a deletion vector each for the first two."""
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql(
        f"CREATE TABLE t (id INT, p INT) PARTITIONED BY (p) {properties(row_change_properties(3, 'merge-on-read'))}",
        *(f"INSERT INTO t SELECT {p * 10} + i, {p} FROM range(1, 5) r(i)" for p in range(3)),
        "DELETE FROM t WHERE id IN (4, 14)",
    )
    return bergy


def data_file(bergy, p=1):
    return paths(bergy, f"SELECT file_path FROM t.data_files WHERE partition.p = {p}")[0]


def manifest(bergy):
    return paths(
        bergy, "SELECT path FROM t.manifests WHERE content = 0 AND partition_summaries[1].lower_bound = '1'"
    )[0]


def manifest_list(bergy):
    return paths(bergy, "SELECT manifest_list FROM t.snapshots ORDER BY committed_at DESC LIMIT 1")[0]


def cut(file):
    file.write_bytes(file.read_bytes()[:-30])


def flip(file, position):
    content = bytearray(file.read_bytes())
    content[position] ^= 0xFF
    file.write_bytes(content)


def in_entry(**changes):
    return lambda bergy: edit_avro(manifest(bergy), lambda entry: entry["data_file"].update(changes))


def in_metadata(changes):
    return lambda bergy: edit_metadata(bergy, "t", lambda metadata: metadata.update(changes))


def leave_out_partition_one(manifest):
    manifest["partitions"][0].update(lower_bound=struct.pack("<i", 5), upper_bound=struct.pack("<i", 5))


WITHOUT_ONE = [id for id in ROWS if not 10 < id < 20]
# How to do the damage, what the check says, and the rows after the repair.
DAMAGE = {
    "missing data": (lambda bergy: data_file(bergy).unlink(), "missing-file", WITHOUT_ONE),
    "cut data": (lambda bergy: cut(data_file(bergy)), "damaged-file", WITHOUT_ONE),
    "garbled page": (lambda bergy: flip(data_file(bergy), 5), "damaged-file", WITHOUT_ONE),
    "garbled vector": (
        lambda bergy: flip(paths(bergy, "SELECT file_path FROM t.delete_files")[0], 20),
        "damaged-file",
        sorted([*ROWS, 4, 14]),
    ),
    "cut manifest": (lambda bergy: cut(manifest(bergy)), "damaged-file", WITHOUT_ONE),
    "missing list": (lambda bergy: manifest_list(bergy).unlink(), "missing-file", sorted([*ROWS, 4, 14])),
    "cut metadata": (
        lambda bergy: cut(paths(bergy, "SELECT max(file) FROM t.metadata_log_entries")[0]),
        "damaged-metadata",
        sorted([*ROWS, 4, 14]),
    ),
    "count": (in_entry(record_count=5), "damaged-file", WITHOUT_ONE),
    "bounds": (in_entry(upper_bounds=[{"key": 1, "value": struct.pack("<i", 12)}]), "wrong-bounds", ROWS),
    "partition": (
        lambda bergy: data_file(bergy, 2).write_bytes(data_file(bergy, 0).read_bytes()),
        "wrong-partition",
        sorted([*ROWS[:6], 1, 2, 3, 4]),
    ),
    "range": (
        lambda bergy: edit_avro(manifest_list(bergy), leave_out_partition_one),
        "wrong-partition-range",
        None,
    ),
    "entry number": (
        lambda bergy: edit_avro(manifest(bergy), lambda entry: entry.update(sequence_number=9)),
        "wrong-sequence-number",
        WITHOUT_ONE,
    ),
    "last column": (in_metadata({"last-column-id": 1}), "wrong-counter", ROWS),
    "last number": (in_metadata({"last-sequence-number": 1}), "wrong-counter", ROWS),
    "next row": (in_metadata({"next-row-id": 1}), "wrong-counter", ROWS),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_found_and_repaired(bergy, spark, tmp_path, name):
    damage, code, rows = DAMAGE[name]
    folder = folder_of(bergy, "t")
    damage(bergy)
    assert ("error", code) in findings(bergy, "t", "--deep")
    before = contents(folder)
    assert "give --yes" in tool(bergy, "check", "t", "--deep", "--repair").stderr
    assert contents(folder) == before
    bergy.run("check", "t", "--deep", "--repair", "--yes")
    assert ids(bergy, "t") == (rows or ids(bergy, "(SELECT unnest([0, 1, 2]) AS k), t WHERE p = k"))
    assert before.items() <= contents(folder).items()
    assert Java(spark, tmp_path).read("default.t") == bergy.read("t")


def test_it_names_the_newest_whole_snapshot_and_the_cost_of_a_fix(bergy):
    second = bergy.query("SELECT snapshot_id FROM t.snapshots ORDER BY committed_at OFFSET 1 LIMIT 1")[0][
        "snapshot_id"
    ]
    data_file(bergy, 2).unlink()
    result = tool(bergy, "check", "t", "--repair")
    assert f"The newest whole one is snapshot {second}" in result.stdout
    assert "costs up to 4 rows" in result.stderr
    assert "in p=2" in result.stderr


def test_damage_to_past_snapshots_alone_is_a_warning_that_can_be_repaired(bergy):
    first = bergy.query("SELECT snapshot_id, manifest_list FROM t.snapshots ORDER BY committed_at LIMIT 1")[0]
    Path(first["manifest_list"]).unlink()
    assert findings(bergy, "t") == [("warning", "missing-file")]
    assert "whole, but for its history" in bergy.run("check", "t")
    bergy.sql(f"ALTER TABLE t CREATE TAG kept AS OF VERSION {first['snapshot_id']}")
    assert findings(bergy, "t") == [("error", "missing-file")]
    bergy.sql("ALTER TABLE t DROP TAG kept")
    assert "Remove 1 damaged snapshot from" in tool(bergy, "check", "t", "--repair", "--yes").stderr
    assert (findings(bergy, "t"), ids(bergy, "t")) == ([], ROWS)


@pytest.mark.parametrize("named", ["nothing", "another file"])
def test_path_bounds_that_hide_deletes_from_a_live_file_are_an_error(bergy, named):
    bergy.sql(
        f"CREATE TABLE u {properties(row_change_properties(2, 'merge-on-read'))} AS FROM range(3) r(id)",
        "INSERT INTO u VALUES (5), (6)",
        "DELETE FROM u WHERE id = 1",
    )
    other = paths(bergy, "SELECT file_path FROM u.data_files WHERE record_count = 2")[0]
    bounds = [{"key": 2147483546, "value": bytes(other) if named == "another file" else b"/gone"}]
    edit_avro(
        paths(bergy, "SELECT path FROM u.manifests WHERE content = 1")[0],
        lambda entry: entry["data_file"].update(
            lower_bounds=bounds, upper_bounds=bounds, referenced_data_file=None
        ),
    )
    assert ("error", "wrong-bounds") in findings(bergy, "u", "--deep")
    bergy.run("check", "u", "--deep", "--repair", "--yes")
    assert ids(bergy, "u") == [0, 2, 5, 6]


def test_the_cost_of_one_row_is_in_the_singular(bergy):
    bergy.sql("INSERT INTO t VALUES (31, 3)")
    data_file(bergy, 3).unlink()
    assert "costs up to 1 row: 1 row of" in tool(bergy, "check", "t", "--repair").stderr
    manifest_list(bergy).unlink()
    assert "undoes 1 commit, which added 1 row and" in tool(bergy, "check", "t", "--repair").stderr


def test_stale_sizes_counts_and_summaries_are_warnings(bergy):
    in_entry(record_count=3, file_size_in_bytes=7)(bergy)
    assert set(findings(bergy, "t")) == {
        ("warning", code) for code in ("wrong-size", "wrong-count", "wrong-summary")
    }


def test_tables_are_registered_again_when_the_database_is_lost(bergy, tmp_path):
    bergy.sql("CREATE NAMESPACE a.b", "CREATE TABLE a.b.u AS SELECT 1 AS id")
    (tmp_path / "catalog.db").unlink()
    assert "Register a.b.u" in tool(bergy, "check", "--repair").stderr
    bergy.run("check", "--repair", "--yes")
    assert (ids(bergy, "t"), ids(bergy, "a.b.u")) == (ROWS, [1])


@pytest.mark.skipif(not CORPUS.is_dir(), reason="BERGY_CORPUS names no folder")
def test_no_false_error_on_other_engines_tables(bergy):
    tables = sorted(CORPUS.glob("*/expected.json")) or sorted(CORPUS.rglob("expected.json"))
    found = {
        expected.parent.name: set(
            findings(
                bergy,
                expected.parent / json.loads(expected.read_text())["metadata"],
                "--deep",
                "--allow-moved-paths",
            )
        )
        for expected in tables
    }
    assert tables
    assert {name: codes for name, codes in found.items() if "error" in dict(codes)} == {}
    known_faults = {
        # The manifest list of an earlier snapshot is not in the sample.
        "equality-deletes-changing-keys": "missing-file",
        # Its manifests lost the `hdfs://` host that the rows of a dangling delete file still have.
        "spark-dangling-position-delete": "wrong-bounds",
    }
    for name in known_faults.keys() & found.keys():
        assert ("warning", known_faults[name]) in found[name]


def test_diff_reads_only_the_files_that_differ(bergy):
    bergy.sql(
        "ALTER TABLE t CREATE TAG before",
        f"CALL system.rewrite_data_files('t', {ALL}, where => 'p = 0')",
        "UPDATE t SET id = 19 WHERE id = 11",
        "ALTER TABLE t ADD COLUMN note STRING",
        "INSERT INTO t VALUES (2, 0, 'again')",
    )
    data_file(bergy, 2).unlink()
    diff = json.loads(bergy.run("diff", "t", "before", "--json"))
    assert diff["schema"] == ["added note string"]
    assert (diff["removed"]["rows"], sorted(row["id"] for row in diff["added"]["rows"])) == (
        [{"id": 11, "p": 1}],
        [2, 19],
    )
    assert "2 rows removed, 1 added" in bergy.run("diff", "t", "main", "before")


def test_repair_finds_nothing_in_a_sound_directory_catalog(tmp_path):
    bergy = Bergy("--catalog", f"dir:{tmp_path}")
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id")
    assert tool(bergy, "check", "--repair").returncode == 0


@pytest.mark.parametrize("wrong", ["7", "'text'"])
def test_the_bounds_of_a_variants_fields_are_compared_with_its_rows(bergy, wrong):
    for table, value in [("u", "i"), ("other", wrong)]:
        bergy.sql(
            f"CREATE TABLE {table} {properties({'format-version': 3})} AS "
            f"SELECT {{a: {{b: {value}}}, s: repeat('x', 20) || i, d: 2.50}}::VARIANT AS v FROM range(9) r(i)"
        )
    assert findings(bergy, "u", "--deep") == []
    entries = []
    edit_avro(paths(bergy, "SELECT path FROM other.manifests")[0], entries.append)
    bounds = {side: entries[0]["data_file"][side] for side in ("lower_bounds", "upper_bounds")}
    edit_avro(
        paths(bergy, "SELECT path FROM u.manifests")[0], lambda entry: entry["data_file"].update(bounds)
    )
    assert ("error", "wrong-bounds") in findings(bergy, "u", "--deep")
    bergy.run("check", "u", "--deep", "--repair", "--yes")
    assert findings(bergy, "u", "--deep") == []
    assert bergy.query("SELECT count(*) AS n FROM u WHERE v.a.b = 3") == [{"n": 1}]
