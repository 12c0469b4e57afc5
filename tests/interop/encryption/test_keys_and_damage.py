"""The tools tell damage from a master key that is wrong or lost, and neither stops the work on other tables."""

import json
import subprocess
from pathlib import Path

import pytest
from vault import KEY, encrypted, rows, totals, totals_of

from bergy import tools
from lakes import failure_of
from peers.bergy import Bergy, BergyError


def outcome(bergy, *command):
    return subprocess.run(bergy.command(*command), capture_output=True, text=True, check=False)


def codes(printed):
    return [finding["code"] for line in printed.splitlines() for finding in json.loads(line)["findings"]]


@pytest.fixture
def impostor(vault):
    """Has another key with the same id."""
    tools.create_key(vault.home / "wrong", KEY)
    return Bergy.configured(vault.settings | {"encryption.key-file": vault.home / "wrong"})


def test_an_empty_table_takes_only_its_creators_key(vault, impostor):
    vault.bergy.sql(
        f"CREATE TABLE db.created (id INT) {encrypted()}",
        "CREATE TABLE db.altered (id INT)",
        f"ALTER TABLE db.altered SET {encrypted()}",
        "CREATE TABLE db.replaced (id INT)",
        f"CREATE OR REPLACE TABLE db.replaced (id INT) {encrypted()}",
    )
    for table in ("created", "altered", "replaced"):
        assert "is not the one" in failure_of(impostor, f"INSERT INTO db.{table} VALUES (1)")
        vault.bergy.sql(f"INSERT INTO db.{table} VALUES (2)")


def test_check_and_status_go_past_a_locked_table(vault, impostor):
    vault.bergy.sql(
        f"CREATE TABLE db.a {encrypted()} AS {rows(0, 9)}",
        f"CREATE TABLE db.empty (id INT) {encrypted()}",
        "CREATE TABLE db.z AS SELECT 1 AS id",
    )
    next(vault.warehouse.glob("db*/z/data/*")).unlink()
    checked = outcome(impostor, "check", "--json")
    assert (checked.returncode, codes(checked.stdout)) == (1, ["missing-file"])
    assert checked.stderr.count("is not the one") == 2

    def healths(bergy):
        result = outcome(bergy, "status", "--json")
        return result.returncode, [json.loads(line)["health"] for line in result.stdout.splitlines()]

    keyless = Bergy.configured({"warehouse": vault.warehouse})
    assert healths(vault.bergy) == healths(keyless) == (0, ["healthy"] * 3)
    assert "there is no key service" in keyless.run("status")
    vault.key_file.write_text("")
    assert healths(impostor) == healths(vault.bergy) == (6, ["locked", "locked", "healthy"])


@pytest.mark.parametrize(("changed", "left"), [(0, 10), (1, 9)], ids=["past", "current"])
def test_a_changed_sealed_key_is_damage_only_under_the_right_master_key(vault, impostor, changed, left):
    vault.bergy.sql(f"CREATE TABLE db.t {encrypted()} AS {rows(0, 9)}", f"INSERT INTO db.t {rows(9, 10)}")
    file = max(vault.warehouse.rglob("*.metadata.json"))
    metadata = json.loads(file.read_text())
    keys = {key["key-id"]: key["encrypted-key-metadata"] for key in metadata["encryption-keys"]}
    sealed = keys[metadata["snapshots"][changed]["key-id"]]
    file.write_text(file.read_text().replace(sealed, sealed[:20] + "AB"[sealed[20] == "A"] + sealed[21:]))
    refused = outcome(impostor, "check", "db.t", "--repair", "--yes", "--json")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert codes(vault.bergy.run("check", "db.t", "--repair", "--yes", "--json")) == ["damaged-file"]
    assert totals(vault.bergy, "db.t") == totals_of(range(left))
    vault.bergy.sql("DROP TABLE db.t PURGE")


@pytest.mark.parametrize("layout", ["", encrypted()], ids=["plain", "encrypted"])
def test_a_deep_check_reads_the_record_of_progress(vault, layout):
    bergy = vault.bergy
    write = ("load", "db.t", "-", "--format=csv", "--idempotency-key=a")
    bergy.sql(f"CREATE TABLE db.t (id INT) {layout}")
    bergy.run(*write, stdin="id\n1\n")
    bergy.sql("CALL system.compute_table_stats('db.t')")
    assert codes(bergy.run("check", "--deep", "--json")) == []
    file = next(Path(vault.warehouse).rglob("progress-*"))
    whole = file.read_bytes()
    # An encrypted file ends with its wrapped key, its sealed key and their sizes.
    wrapped_key = len(whole) - 10 - int.from_bytes(whole[-2:], "little")
    for offset in (30, wrapped_key if layout else 20 + int.from_bytes(whole[4:8], "little")):
        file.write_bytes(whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1 :])
        checked = outcome(bergy, "check", "--deep", "--json")
        assert (checked.returncode, codes(checked.stdout)) == (1, ["damaged-progress"]), checked.stderr
    bergy.sql("ALTER TABLE db.t SET TBLPROPERTIES ('bergy.progress.confirmed' = 'reset')")
    bergy.run(*write, stdin="id\n2\n")
    assert codes(bergy.run("check", "--deep", "--json")) == ["damaged-progress"]


def test_a_dry_run_refuses_what_the_load_would(vault, impostor):
    source = vault.home / "rows.csv"
    source.write_text("id\n1\nsecret\n")
    vault.bergy.sql(f"CREATE TABLE db.t (id INT) {encrypted()}")
    by_default = Bergy.configured(vault.settings | {"table-default.encryption.key-id": KEY})
    for table in ("db.t", "db.new"):
        with pytest.raises(BergyError, match="bad rows in the plain file"):
            by_default.run("load", table, source, "--dry-run", "--rejects", vault.home / "rejects.csv")
    with pytest.raises(BergyError, match="is not the one"):
        impostor.run("load", "db.t", source, "--dry-run", "--rejects=/dev/null")
    loaded = outcome(vault.bergy, "load", "db.t", source, "--rejects=/dev/null")
    assert (loaded.returncode, "line 3" in loaded.stderr, "secret" in loaded.stderr) == (0, True, False)
