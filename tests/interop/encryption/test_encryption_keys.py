"""A wrong or missing key is an error that names the file and the key, and that no tool takes for damage."""

import stat
import subprocess

import pytest
from vault import KEY, MARKER, encrypted, rows, totals, totals_of

from bergy import exceptions, load_catalog, tools
from lakes import failure_of
from peers.bergy import Bergy, BergyError


def test_without_its_key_a_table_gives_nothing_and_loses_nothing(vault):
    vault.bergy.sql(f"CREATE TABLE db.t {encrypted()} AS {rows(0, 9)}", f"INSERT INTO db.t {rows(9, 10)}")
    for name, id in (("wrong", KEY), ("other", "another")):
        tools.create_key(vault.home / name, id)
    (vault.home / "garbled").write_text(vault.key_file.read_text().replace(" ", ":"))
    files = {file for file in vault.warehouse.rglob("*") if file.suffix in (".avro", ".parquet")}
    for settings, reason in (
        ({}, "there is no key service"),
        ({"encryption.key-file": vault.home / "absent"}, "does not exist"),
        ({"encryption.key-file": vault.home / "wrong"}, "is not the one that it was encrypted with"),
        ({"encryption.key-file": vault.home / "other"}, f"has no key '{KEY}'"),
        ({"encryption.key-file": vault.home / "garbled"}, "line 1 of the key file"),
        ({"encryption.kms-type": "gcp"}, "gcp is not supported"),
    ):
        bergy = Bergy.configured({"warehouse": vault.warehouse} | settings)
        message = failure_of(bergy, "SELECT count(*) FROM db.t")
        assert all(part in message for part in ("/metadata/snap-", f"the key '{KEY}'", reason)), message
        assert vault.master_key()[0].decode() not in message
        assert reason in failure_of(bergy, f"INSERT INTO db.t {rows(10, 11)}")
        assert reason in failure_of(bergy, "CALL system.remove_orphan_files('db.t')")
        for command in (("check", "db.t", "--repair", "--yes"), ("erase", "db.t", "--where=id=1", "--yes")):
            with pytest.raises(BergyError):
                bergy.run(*command)
    doctor = subprocess.run(bergy.command("doctor", "db.t"), capture_output=True, text=True, check=False)
    assert "To mend it: check encryption.key-file" in doctor.stdout
    assert {file for file in vault.warehouse.rglob("*") if file.suffix in (".avro", ".parquet")} == files
    assert totals(vault.bergy, "db.t") == totals_of(range(10))


def test_no_cache_outlives_the_key(vault):
    query = "SELECT max(secret || '') FROM db.t"
    with load_catalog("default", **vault.settings) as catalog:
        catalog.sql(f"CREATE TABLE db.t {encrypted()} AS {rows(0, 9)}")
        table = catalog.load_table("db.t")
        for _ in range(3):
            assert catalog.sql(query).fetchall() == [(f"{MARKER}8",)]
            assert len(table.scan().to_arrow()) == 9
        vault.key_file.write_text("")
        for read in (lambda: catalog.sql(query).fetchall(), lambda: table.scan().to_arrow()):
            with pytest.raises(exceptions.Error, match=f"has no key '{KEY}'"):
                read()


def test_a_key_file_is_private_and_loses_no_key(vault):
    before = vault.key_file.read_text()
    assert stat.S_IMODE(vault.key_file.stat().st_mode) == 0o600
    for id, reason in ((KEY, "already"), ("two words", "one word"), ("a\nb", "one word")):
        with pytest.raises(BergyError, match=reason):
            Bergy().run("create-key", vault.key_file, id)
    printed = Bergy().run("create-key", vault.key_file, "second")
    added = vault.key_file.read_text().removeprefix(before).split()
    assert added[0] == "second"
    assert added[1] not in printed + before


def test_kms_refuses_a_key_that_it_lacks(services, kms_key, tmp_path):
    bergy = Bergy.configured(services.kms | {"warehouse": tmp_path})
    absent = "00000000-0000-4000-8000-000000000000"
    message = failure_of(bergy, f"CREATE TABLE t (id INT) {encrypted(key=absent)}")
    assert all(part in message for part in ("KMS at", "NotFoundException", absent))
    bergy.sql(f"CREATE TABLE t {encrypted(key=kms_key)} AS {rows(0, 9)}")
    elsewhere = Bergy.configured(services.kms | {"warehouse": tmp_path, "kms.region": "eu-west-1"})
    message = failure_of(elsewhere, "FROM t")
    assert all(part in message for part in ("/metadata/snap-", "KMS at", kms_key))
