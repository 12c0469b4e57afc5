"""What PyIceberg's scripts expect of a catalog."""

import contextlib
import gc
import pickle
from pathlib import Path

import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sqlalchemy import text
from tables import ids_of

import lakes
from bergy import Catalog, exceptions, load_catalog
from bergy.catalog.memory import InMemoryCatalog
from bergy.catalog.rest import RestCatalog
from bergy.catalog.sql import SqlCatalog
from bergy.view import SQLViewRepresentation, ViewVersion
from peers.python import PyIceberg

IDS = pa.table({"id": [1, 2]})


def version_of(sql, dialect="duckdb"):
    query = SQLViewRepresentation(type="sql", sql=sql, dialect=dialect)
    return ViewVersion(schema_id=1, representations=[query], default_namespace=["default"])


def test_names_are_taken_apart():
    assert (
        Catalog.identifier_to_tuple("a.b.t")
        == Catalog.identifier_to_tuple(("a", "b", "t"))
        == ("a", "b", "t")
    )
    assert (Catalog.namespace_from("a.b.t"), Catalog.table_name_from("a.b.t")) == (("a", "b"), "t")
    assert Catalog.namespace_to_string(("a", "b")) == "a.b"


def test_default_is_created_like_any_namespace(catalog, tmp_path):
    assert (catalog.list_namespaces(), catalog.namespace_exists("default")) == ([], False)
    catalog.create_namespace("default", {"owner": "ann"})
    assert (catalog.list_namespaces(), catalog.namespace_exists("default")) == ([("default",)], True)
    assert PyIceberg(tmp_path / "warehouse").catalog.load_namespace_properties("default")["owner"] == "ann"
    with pytest.raises(exceptions.NamespaceAlreadyExistsError):
        catalog.create_namespace("default")
    with pytest.raises(exceptions.NoSuchNamespaceError):
        catalog.create_namespace(" ")


def test_default_exists_once_it_is_used(orders, catalog):
    assert catalog.list_namespaces() == [("default",)]


def test_a_catalog_is_of_its_kinds_class(catalog):
    assert isinstance(catalog, SqlCatalog)
    assert isinstance(pickle.loads(pickle.dumps(catalog)), SqlCatalog)
    with pytest.raises(exceptions.NoSuchPropertyException):
        SqlCatalog("nowhere")


def test_catalogs_in_memory_are_apart_and_leave_nothing():
    first, second = load_catalog("a", type="in-memory"), SqlCatalog("a", uri="sqlite:///:memory:")
    assert isinstance(first, InMemoryCatalog)
    table = first.create_table("t", IDS)
    table.append(IDS)
    assert first.sql("SELECT sum(id) FROM t").fetchall() == [(3,)]
    assert ids_of(pickle.loads(pickle.dumps(table))) == [1, 2]
    assert not second.table_exists("t")

    folder, scan = Path(table.location().removeprefix("file://")), table.scan()
    first.close()
    del first, table
    gc.collect()
    assert ids_of(scan) == [1, 2]
    del scan
    gc.collect()
    assert not folder.parent.parent.exists()


def test_a_catalog_in_memory_leaves_the_files_in_a_given_warehouse(tmp_path):
    location = InMemoryCatalog("a", warehouse=tmp_path.as_uri()).create_table("t", IDS).metadata_location
    gc.collect()
    assert location.startswith(tmp_path.as_uri())
    assert [path.name for path in tmp_path.iterdir()] == ["default"]


def test_a_sql_catalog_shows_and_clears_its_database(tmp_path):
    ours, other = (SqlCatalog(name, uri=f"sqlite:///{tmp_path}/c.db") for name in ("ours", "other"))
    ours.create_tables()
    assert (tmp_path / "c.db").exists()
    ours.sql("CREATE NAMESPACE a.b; CREATE TABLE a.b.t (id INT); CREATE VIEW v AS SELECT 1")
    other.create_table("kept", IDS)
    ours.destroy_tables()
    with ours, ours.engine.connect() as connection:
        assert connection.execute(text("SELECT table_name FROM iceberg_tables")).all() == [("kept",)]
    assert not ours.namespace_exists("a")


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: rows,
        lambda rows: rows.to_reader(),
        lambda rows: rows.to_pandas(),
        lambda rows: rows.to_pandas().set_index("id"),
        pl.DataFrame,
        pl.LazyFrame,
        duckdb.from_arrow,
        lambda rows: dd.from_pandas(rows.to_pandas(), npartitions=2),
        lambda rows: rows.to_pylist(),
        lambda rows: rows.to_pydict(),
    ],
)
def test_a_frame_gives_a_table_its_columns_and_can_still_be_appended(catalog, convert):
    frame = convert(pa.table({"id": [1, 2], "name": ["a", None]}))
    table = catalog.create_table("t", frame)
    assert [str(field) for field in table.schema().fields] == [
        "1: id: optional long",
        "2: name: optional string",
    ]
    assert table.current_snapshot() is None
    table.append(frame)
    assert ids_of(table) == [1, 2]


def test_what_has_no_columns_makes_no_table(catalog):
    for source in ("id int", 7, pd.DataFrame({"nothing": [None]})):
        with pytest.raises(exceptions.Error):
            catalog.create_table("t", source)
    assert not catalog.table_exists("t")


@pytest.mark.parametrize("kind", ["sqlite", "served", "rest"])
def test_register_table_may_overwrite(services, kind, unique):
    catalog = load_catalog("default", **lakes.catalog(services, kind, unique))
    assert isinstance(catalog, RestCatalog) == (kind != "sqlite")
    catalog.create_namespace(unique)
    table = catalog.create_table(f"{unique}.t", IDS)
    table.append(IDS)
    earlier = table.metadata_location
    table.append([{"id": 3}])
    with pytest.raises(exceptions.TableAlreadyExistsError):
        catalog.register_table(f"{unique}.t", earlier)
    with pytest.raises(exceptions.Error):
        catalog.register_table(f"{unique}.t", earlier.replace(".metadata", "-gone.metadata"), overwrite=True)
    assert ids_of(catalog.load_table(f"{unique}.t")) == [1, 2, 3]
    # Java's server understands the request, and does not do it.
    with pytest.raises(exceptions.UnsupportedError) if kind == "rest" else contextlib.nullcontext():
        catalog.register_table(f"{unique}.t", earlier, overwrite=True)
    assert ids_of(catalog.load_table(f"{unique}.t")) == ([1, 2, 3] if kind == "rest" else [1, 2])


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "glue", "rest", "served"])
def test_a_protected_table_gives_way_only_to_a_version_of_itself(services, kind, unique):
    catalog = load_catalog("default", **lakes.catalog(services, kind, unique))
    catalog.create_namespace(unique)
    table = catalog.create_table(f"{unique}.t", IDS, properties={"bergy.protected": "true"})
    empty = table.metadata_location
    table.append(IDS)
    other = catalog.create_table(f"{unique}.other", IDS).metadata_location
    catalog.drop_table(f"{unique}.other")
    with pytest.raises(exceptions.Error, match="it is protected"):
        catalog.register_table(f"{unique}.t", other, overwrite=True)
    assert ids_of(catalog.load_table(f"{unique}.t")) == [1, 2]
    if kind != "rest":
        assert ids_of(catalog.register_table(f"{unique}.t", empty, overwrite=True)) == []


def test_a_view_is_created_loaded_and_registered(orders, catalog):
    query = "SELECT id FROM orders WHERE id < 2"
    view = catalog.create_view("few", IDS.schema, version_of(query), properties={"comment": "two"})
    assert ids_of(catalog.sql("FROM few")) == [0, 1]
    assert view == catalog.load_view(("default", "few"))
    assert (view.sql_for("DuckDB").sql, view.sql_for("trino")) == (query, None)
    assert (view.schema().column_names, view.properties["comment"]) == (["id"], "two")
    assert [entry.version_id for entry in view.history()] == [view.current_version().version_id]
    for taken in ("few", "orders"):
        with pytest.raises(exceptions.ViewAlreadyExistsError):
            catalog.create_view(taken, IDS.schema, version_of(query))

    catalog.drop_view("few")
    with pytest.raises(exceptions.NoSuchViewError):
        catalog.load_view("few")
    assert catalog.register_view("back", view.metadata_location).uuid() == view.uuid()
    assert ids_of(catalog.sql("FROM back")) == [0, 1]


def test_pyiceberg_reads_our_view(services, unique):
    properties = lakes.catalog(services, "rest", unique)
    catalog = load_catalog("default", **properties)
    catalog.create_namespace(unique)
    catalog.create_view(f"{unique}.v", IDS.schema, version_of("SELECT 1 AS id", "spark"))
    theirs = PyIceberg(properties | {"view-endpoints-supported": "true"}).catalog.load_view(f"{unique}.v")
    assert theirs.sql_for("spark").sql == "SELECT 1 AS id"
