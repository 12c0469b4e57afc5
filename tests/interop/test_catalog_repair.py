"""Which metadata file `bergy check --repair` chooses, where the newest in the usual folder is the wrong one."""

import shutil

import pytest

from lakes import ids
from peers.bergy import Bergy, BergyError


def test_a_lost_catalog_gets_the_version_under_the_metadata_path(tmp_path):
    bergy = Bergy("--warehouse", tmp_path)
    bergy.sql(
        "CREATE TABLE t AS SELECT 1 AS id",
        f"ALTER TABLE t SET TBLPROPERTIES ('write.metadata.path' = '{tmp_path}/default/t/apart')",
        "INSERT INTO t VALUES (2)",
    )
    for file in tmp_path.glob("catalog.db*"):
        file.unlink()
    bergy.run("check", "--repair", "--yes")
    assert ids(bergy, "t") == [1, 2]


def test_going_back_stays_with_the_table_where_a_dropped_one_shares_its_folder(tmp_path):
    bergy, metadata = Bergy("--warehouse", tmp_path), tmp_path / "default/t/metadata"
    bergy.sql("CREATE TABLE t AS SELECT 7 AS id", "DROP TABLE t")
    dropped = metadata.parent.rename(tmp_path / "dropped")
    next(dropped.glob("metadata/*.json")).rename(dropped / "metadata/00000-zzzz.metadata.json")
    bergy.sql("CREATE TABLE t AS SELECT 1 AS id", "INSERT INTO t VALUES (2)")
    shutil.copytree(dropped, metadata.parent, dirs_exist_ok=True)
    (current,) = metadata.glob("00001-*.json")
    start = current.read_bytes()[:150]

    current.write_bytes(b"")
    with pytest.raises(BergyError, match="cannot tell which of the tables"):
        bergy.run("check", "t", "--repair", "--yes")
    current.write_bytes(start)
    bergy.run("check", "t", "--repair", "--yes")
    assert ids(bergy, "t") == [1]
