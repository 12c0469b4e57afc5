"""A warehouse that is given as file://, beside programs that give it as a plain path."""

import os
import shutil
import uuid
from pathlib import Path

import pytest
from tables import data_files_on_disk, ids_of

from bergy import exceptions, load_catalog, tools
from peers.server import Server

ROWS = [{"id": 1, "word": "kept"}, {"id": 2, "word": "hunter2"}]


@pytest.fixture(params=["uri", "path", "server"])
def pair(request, services, tmp_path):
    """The catalog that makes the table `t`, and the one that then works on it."""
    folder = tmp_path / "lake"
    by_uri, by_path = (load_catalog("default", warehouse=f"{scheme}{folder}") for scheme in ("file://", ""))
    if request.param != "server":
        yield (by_uri, by_path) if request.param == "uri" else (by_path, by_uri)
        return
    with Server(services, {"warehouse": f"file://{folder}"}) as server:
        yield by_uri, load_catalog("default", uri=server.url)


@pytest.fixture
def catalog(pair):
    maker, worker = pair
    maker.sql(
        "CREATE TABLE t (id INT, word STRING) TBLPROPERTIES ('write.parquet.compression-codec' = 'uncompressed')"
    )
    maker.load_table("t").append(ROWS)
    return worker


def folder_of(table):
    return Path(table.location().removeprefix("file://"))


def test_a_dropped_table_keeps_its_folder_and_comes_back(catalog):
    old = catalog.load_table("t")
    assert "UNDROP" in catalog.sql("DROP TABLE t").message
    for spelling in ("", "file:", "file://"):
        with pytest.raises(exceptions.Error, match="dropped table"):
            catalog.create_table("u", old.schema(), location=f"{spelling}{folder_of(old)}/inner")
    catalog.sql("CREATE TABLE t AS SELECT 3 AS id; DROP TABLE t PURGE; UNDROP TABLE t")
    assert ids_of(catalog.load_table("t")) == [1, 2]


@pytest.mark.parametrize("spelling", ["", "file://"])
def test_a_table_that_is_registered_again_is_the_same_table(catalog, spelling):
    old = catalog.load_table("t")
    catalog.drop_table("t")
    table = catalog.register_table("t", spelling + old.metadata_location.removeprefix("file://"))
    assert catalog.list_dropped_tables() == []
    table.append([{"id": 3}])
    assert ids_of(table) == [1, 2, 3]
    catalog.purge_table("t")
    assert [file for file in folder_of(old).rglob("*") if file.is_file()] == []


def test_orphans_are_told_from_files_in_use(catalog):
    table = catalog.load_table("t")
    (file,) = data_files_on_disk(table)
    stray = shutil.copy(file, file.with_name(f"00000-{uuid.uuid4()}.parquet"))
    for each in folder_of(table).rglob("*.*"):
        os.utime(each, (1e9, 1e9))
    assert [name.removeprefix("file://") for name in table.maintenance.remove_orphan_files()] == [str(stray)]
    assert not tools.check_table(catalog, "t", deep=True).has_errors
    with pytest.raises(exceptions.Error, match="table"):
        catalog.sql(f"COPY (SELECT 1) TO 'file://{file}'")
    with pytest.raises(exceptions.Error, match=r"share a folder|overlaps"):
        catalog.create_table("u", table.schema(), location=str(folder_of(table) / "inner"))


def test_an_erased_row_is_in_no_file(catalog):
    table = catalog.load_table("t")
    tools.plan_erasure(catalog, "t", "id = 2").apply(no_writers=True)
    assert ids_of(catalog.load_table("t")) == [1]
    assert [file for file in folder_of(table).rglob("*.*") if b"hunter2" in file.read_bytes()] == []


def test_a_backup_goes_on_and_is_restored(catalog, tmp_path):
    for number, scheme in enumerate(("file://", "", "file://"), 3):
        backup = load_catalog("backup", warehouse=f"{scheme}{tmp_path}/backup")
        catalog.load_table("t").append([{"id": number}])
        tools.copy_namespace(catalog, (), backup, prune=True)
    catalog.purge_table("t")
    tools.copy_namespace(backup, (), catalog)
    shutil.rmtree(tmp_path / "backup")
    assert ids_of(catalog.load_table("t")) == [1, 2, 3, 4, 5]


def test_a_moved_warehouse_is_relocated(catalog, tmp_path):
    shutil.copytree(tmp_path / "lake", tmp_path / "moved")
    moved = load_catalog("default", warehouse=f"file://{tmp_path}/moved")
    assert tools.relocate_catalog(moved) == 1
    moved.sql("DELETE FROM t WHERE id = 1")
    assert ids_of(moved.load_table("t")) == [2]
    moved.purge_table("t")
    assert ids_of(catalog.load_table("t")) == [1, 2]


@pytest.mark.parametrize("pair", ["server"], indirect=True)
def test_the_server_keeps_to_its_warehouse(catalog, tmp_path):
    schema = catalog.load_table("t").schema()
    assert catalog.create_table("u", schema).location().startswith(f"file://{tmp_path}/lake/")
    assert ids_of(catalog.sql("CREATE TABLE v AS FROM t; FROM v")) == [1, 2]
    for location in ("outside", "lake/../outside", "lake"):
        with pytest.raises(exceptions.Error):
            catalog.create_table("w", schema, location=f"file://{tmp_path}/{location}")
    assert not (tmp_path / "outside").exists()
