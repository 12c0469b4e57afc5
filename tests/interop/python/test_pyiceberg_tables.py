"""What PyIceberg's scripts expect of a table. Where it can, a test asks PyIceberg for the right answer."""

import datetime
import decimal
import importlib
import uuid

import fastavro
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from tables import ids_of

from bergy import exceptions, types
from bergy._datafusion import _Dataset
from bergy.expressions import EqualTo, In, Reference
from bergy.expressions.literals import LongLiteral, literal
from bergy.io.pyarrow import dataframe_to_data_files, schema_to_pyarrow
from bergy.partitioning import PartitionField, PartitionSpec
from bergy.schema import Schema
from bergy.table import TableProperties, UpsertResult
from bergy.table.name_mapping import create_mapping_from_schema
from bergy.table.sorting import SortField, SortOrder
from bergy.table.statistics import BlobMetadata, StatisticsFile
from bergy.table.update.schema import UpdateSchema
from bergy.table.upsert_util import create_match_filter, has_duplicate_rows
from bergy.transforms import BucketTransform, DayTransform, Transform
from bergy.types import ListType, MapType, NestedField, StructType
from peers.python import PyIceberg

NOON = datetime.datetime(1969, 5, 1, 12, 0, 0, 7)


@pytest.fixture
def theirs(tmp_path):
    return lambda: PyIceberg(tmp_path / "warehouse").catalog.load_table("default.orders")


def in_both(module, use):
    ours, other = (use(importlib.import_module(f"{package}.{module}")) for package in ("bergy", "pyiceberg"))
    assert ours == other


def nested_schema(package):
    t = importlib.import_module(f"{package}.types")
    point = t.StructType(t.NestedField(4, "x", t.LongType()), t.NestedField(5, "y", t.LongType()))
    return importlib.import_module(f"{package}.schema").Schema(
        t.NestedField(1, "id", t.LongType(), required=True),
        t.NestedField(2, "line", t.ListType(3, point)),
        t.NestedField(
            6, "by", t.MapType(7, t.StringType(), 8, t.StructType(t.NestedField(9, "z", t.DateType())))
        ),
        identifier_field_ids=[1],
    )


def test_two_loads_of_a_table_are_equal_until_it_changes(catalog, orders):
    again = catalog.load_table("orders")
    assert (again, again.metadata, len({again, orders})) == (orders, orders.metadata, 1)
    orders.append([{"id": 30}])
    assert again != orders
    assert again.refresh() == orders


def test_metadata_says_what_pyiceberg_reads(orders, theirs):
    orders.update_spec().identity("id").commit()

    def facts(table):
        places = table.location_provider()
        return (
            table.last_partition_id(),
            table.spec().last_assigned_field_id,
            table.metadata.last_column_id,
            table.metadata.snapshot_by_name("main").snapshot_id,
            [(entry.metadata_file, entry.timestamp_ms) for entry in table.metadata.metadata_log],
            (places.new_data_location("a"), places.new_metadata_location("b")),
        )

    assert facts(orders) == facts(theirs())
    orders.transaction().set_properties(
        {TableProperties.WRITE_DATA_PATH: f"{orders.location()}/rows/"}
    ).commit_transaction()
    assert facts(orders) == facts(theirs())


def test_the_keys_of_properties_are_pyicebergs():
    names = [name for name in vars(TableProperties) if name.isupper()]
    in_both("table", lambda module: [getattr(module.TableProperties, name) for name in names])


def test_manifests_say_what_pyiceberg_reads(orders, theirs):
    orders.delete("region = 'eu'")
    of_manifest = "manifest_path manifest_length content sequence_number added_files_count deleted_rows_count"
    of_file = "file_path record_count column_sizes value_counts null_value_counts lower_bounds upper_bounds"

    def facts(table, discard_deleted):
        return [
            (
                [getattr(manifest, name) for name in of_manifest.split()],
                [(each.contains_null, each.lower_bound) for each in manifest.partitions],
                (entry.status, entry.snapshot_id, entry.sequence_number),
                [getattr(entry.data_file, name) for name in of_file.split()],
            )
            for manifest in table.current_snapshot().manifests(table.io)
            for entry in manifest.fetch_manifest_entry(table.io, discard_deleted)
        ]

    for discard_deleted, count in (True, 2), (False, 3):
        assert len(facts(orders, discard_deleted)) == count
        assert facts(orders, discard_deleted) == facts(theirs(), discard_deleted)


def test_io_reads_writes_and_deletes(orders):
    with orders.io.new_input(orders.current_snapshot().manifest_list).open() as stream:
        assert [entry["added_rows_count"] for entry in fastavro.reader(stream)] == [30]

    file = orders.io.new_output(f"{orders.location()}/more/rows.parquet")
    with pytest.raises(ZeroDivisionError), file.create() as stream:
        stream.write(b"half" * (1 // 0))
    assert not file.exists()
    schema = schema_to_pyarrow(orders.schema(), include_field_ids=False)
    with file.create() as stream:
        pq.write_table(pa.Table.from_pylist([{"id": 30, "region": "eu"}], schema), stream)
    with pytest.raises(FileExistsError):
        file.create()
    assert pq.read_table(file.to_input_file().open())["id"].to_pylist() == [30]
    assert orders.name_mapping() is None
    orders.add_files([file.location])
    assert ids_of(orders) == list(range(31))
    assert orders.name_mapping() == create_mapping_from_schema(orders.schema())

    with file.create(overwrite=True) as stream:
        stream.write(b"other")
    assert len(file) == 5
    orders.io.delete(file)
    for use in (file.to_input_file().open, lambda: orders.io.delete(file)):
        with pytest.raises(FileNotFoundError):
            use()


def test_written_files_are_appended_only_to_their_own_table(catalog, orders, theirs):
    files = dataframe_to_data_files(orders.metadata, [{"id": 30, "region": "eu"}, {"id": 31, "region": "us"}])
    assert ids_of(orders.refresh()) == list(range(30))
    with orders.transaction() as changes, changes.update_snapshot({"job": "7"}).fast_append() as appending:
        for file in files:
            appending.append_data_file(file)
    assert sorted(theirs().scan("region = 'us' AND id > 25").to_arrow()["id"].to_pylist()) == [31]
    assert orders.current_snapshot().summary["job"] == "7"

    other = catalog.create_table("other", orders.schema()).transaction().update_snapshot().fast_append()
    for file in files[0], orders.scan().plan_files()[0].file:
        with pytest.raises(ValueError, match="add_files"):
            other.append_data_file(file)


def test_a_write_on_no_branch_waits_to_be_picked(orders, theirs):
    orders.append([{"id": 30}], branch=None)
    assert ids_of(orders) == list(range(30))
    staged = theirs().snapshots()[-1]
    assert staged.parent_snapshot_id == orders.current_snapshot().snapshot_id
    assert "wap.id" not in staged.summary.additional_properties
    orders.manage_snapshots().cherrypick_snapshot(staged.snapshot_id).commit()
    assert ids_of(orders) == list(range(31))


def test_statistics_are_listed_and_unlisted(orders, theirs):
    snapshot_id = orders.current_snapshot().snapshot_id
    blob = BlobMetadata(
        type="apache-datasketches-theta-v1",
        snapshot_id=snapshot_id,
        sequence_number=1,
        fields=[1],
        properties={"ndv": "30"},
    )
    sizes = {"file_size_in_bytes": 90, "file_footer_size_in_bytes": 50, "blob_metadata": [blob]}
    file = StatisticsFile(snapshot_id=snapshot_id, statistics_path=f"{orders.location()}/a.stats", **sizes)
    orders.update_statistics().set_statistics(file).commit()
    assert orders.metadata.statistics == [file]
    assert theirs().metadata.statistics[0].blob_metadata[0].properties == {"ndv": "30"}
    with pytest.raises(exceptions.NotFoundError):
        orders.update_statistics().remove_statistics(snapshot_id).remove_statistics(7).commit()
    assert orders.refresh().metadata.statistics == [file]
    orders.update_statistics().remove_statistics(snapshot_id).commit()
    assert theirs().metadata.statistics == []


def test_a_bad_step_of_a_schemas_change_raises_at_once_and_is_left_out(orders, theirs):
    with orders.transaction() as changes, UpdateSchema(transaction=changes) as update:
        update.add_column("details", StructType()).rename_column("total", "sum")
        for bad in (
            lambda: update.add_column("id", "long"),
            lambda: update.add_column("n", "long", required=True),
        ):
            with pytest.raises(ValueError, match=r"exists already|required"):
                bad()
        update.update_column("total", doc="by its old name")
    assert orders.scan(limit=1).to_arrow().column_names == ["id", "region", "sum", "details"]
    for use in (lambda: orders.append([{"id": 30}]), lambda: orders.catalog.sql("FROM orders").fetchall()):
        with pytest.raises(exceptions.UnsupportedError, match="struct that has no fields"):
            use()
    orders.update_schema().add_column(("details", "note"), "string").commit()
    orders.append([{"id": 30}])
    assert theirs().schema().find_field("sum").doc == "by its old name"
    assert theirs().scan("id = 30").to_arrow()["details"].to_pylist() == [None]


def test_a_required_column_is_added_only_where_no_row_lacks_it(catalog, orders):
    def add_to(table):
        table.update_schema(allow_incompatible_changes=True).add_column("n", "int", required=True).commit()

    with pytest.raises(ValueError, match="no value for it"):
        add_to(orders)
    empty, stale = catalog.create_table("empty", orders.schema()), catalog.load_table("empty")
    with pytest.raises(exceptions.Error), stale.transaction() as late:  # noqa: PT012
        add_to(late)
        empty.append([{"id": 1}])
    new = catalog.create_table("new", orders.schema())
    add_to(new)
    assert new.schema().find_field("n").required


def test_an_empty_sort_order_unsorts(orders):
    orders.update_sort_order().asc("id").commit()
    with orders.update_sort_order() as update:
        update.desc("id").commit()
    assert str(orders.sort_order().fields[0].direction) == "DESC"
    orders.update_sort_order().commit()
    assert orders.sort_order().is_unsorted


def test_a_tag_moves_only_when_it_is_told_to(orders):
    first = orders.current_snapshot().snapshot_id
    orders.append([{"id": 30}])
    second = orders.current_snapshot().snapshot_id
    orders.manage_snapshots().create_tag(first, "v").create_branch(first, "b").commit()
    orders.manage_snapshots().create_tag(first, "v", max_ref_age_ms=10**9).commit()
    assert orders.refs()["v"].max_ref_age_ms == 10**9
    with pytest.raises(exceptions.AlreadyExistsError):
        orders.manage_snapshots().create_tag(second, "v").commit()
    orders.manage_snapshots().replace_tag(second, "v").replace_branch(second, "b").commit()
    assert {ref.snapshot_id for ref in orders.refs().values()} == {second}


def test_letter_case_counts_when_it_is_asked_to(orders):
    for strict in (
        lambda: orders.scan("ID = 1", case_sensitive=True).count(),
        lambda: orders.scan(selected_fields=["ID"]).with_case_sensitive().count(),
        lambda: orders.delete(EqualTo("ID", 1), case_sensitive=True),
        lambda: orders.overwrite([{"id": 1}], "ID = 1", case_sensitive=True),
        lambda: orders.upsert([{"id": 1}], ["ID"], case_sensitive=True),
    ):
        with pytest.raises(ValueError, match="did you mean 'id'"):
            strict()
    assert orders.scan("id = 1", case_sensitive=True).count() == orders.scan("ID = 1").count() == 1


def test_literals_filter_as_their_values_do(catalog):
    values = [
        True,
        7,
        1.5,
        decimal.Decimal("1.25"),
        "a",
        b"b",
        uuid.UUID(int=5),
        NOON,
        NOON.date(),
        NOON.time(),
    ]
    in_both("expressions.literals", lambda module: [module.literal(value).value for value in values])
    kinds = [
        "boolean",
        "long",
        "double",
        "decimal(9,2)",
        "string",
        "binary",
        "uuid",
        "timestamptz",
        "date",
        "time",
    ]
    table = catalog.create_table(
        "t", Schema(*(NestedField(n + 1, f"c{n}", kind) for n, kind in enumerate(kinds)))
    )
    table.append([{}, {f"c{n}": value for n, value in enumerate(values)}])
    assert [table.scan(In(f"c{n}", [literal(value)])).count() for n, value in enumerate(values)] == [1] * 10
    assert {EqualTo(Reference("id"), LongLiteral(7))} == {EqualTo("id", 7)} != {EqualTo("id", 8)}


def test_times_are_counted_as_pyiceberg_counts_them():
    zoned = NOON.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=5)))
    in_both(
        "utils.datetime",
        lambda it: [
            [(it.datetime_to_micros(each), it.datetime_to_millis(each)) for each in (NOON, zoned)],
            (it.micros_to_timestamp(-7), it.micros_to_timestamptz(7), it.millis_to_datetime(7)),
            (it.date_to_days(NOON.date()), it.days_to_date(-7)),
        ],
    )


def test_keys_make_a_filter(orders):
    keys = pa.table({"id": [1, 1, 12], "region": ["eu", "eu", "eu"]})
    assert ids_of(orders.scan(create_match_filter(keys, ["id"]))) == [1, 12]
    assert ids_of(orders.scan(create_match_filter(keys, ["id", "region"]))) == [1]
    assert ids_of(orders.scan(create_match_filter(keys.slice(3), ["id"]))) == []
    assert (has_duplicate_rows(keys, ["id"]), has_duplicate_rows(keys.slice(1), ["id"])) == (True, False)
    assert orders.upsert([{"id": 30, "region": "eu", "total": 1.0}], ["id"]) == UpsertResult(rows_inserted=1)


def test_definitions_take_pyicebergs_spellings():
    assert NestedField(id=1, name="a", type="decimal(9, 2)") == NestedField(1, "a", types.DecimalType(9, 2))
    assert ListType(type="list", element_id=1, element="fixed[3]").element_type == types.FixedType(3)
    assert NestedField(1, "a", "geography('EPSG:4326', 'karney')").field_type == types.GeographyType(
        "EPSG:4326", "karney"
    )
    with pytest.warns(exceptions.Warning, match="no argument 'element_required'"):
        assert MapType(1, "int", 2, "long", element_required=False).value_required
    with pytest.raises(ValueError, match="not a type"):
        NestedField(1, "a", "varchar")
    assert PartitionField(1, 1000, "day", "d").transform == DayTransform()
    assert SortOrder(SortField(1, "bucket[4]")).fields[0].transform == BucketTransform(4)
    assert (PartitionSpec().last_assigned_field_id, Transform[int, int]) == (999, Transform)


@pytest.mark.parametrize("selected", [{1}, {4, 9}, {3}, {7}, {1, 5, 8}])
@pytest.mark.parametrize("whole", [True, False])
def test_columns_are_pruned_as_pyiceberg_prunes_them(selected, whole):
    def pruned(module):
        schema = module.prune_columns(nested_schema(module.__name__.partition(".")[0]), selected, whole)
        return str(schema), schema.identifier_field_ids

    in_both("schema", pruned)


def test_pyiceberg_reads_our_name_mapping():
    mapping = importlib.import_module("pyiceberg.table.name_mapping")
    ours = create_mapping_from_schema(nested_schema("bergy")).model_dump_json()
    assert mapping.parse_mapping_from_json(ours) == mapping.create_mapping_from_schema(
        nested_schema("pyiceberg")
    )


def test_an_arrow_schema_may_lack_its_ids_at_every_depth():
    def text(**options):
        return schema_to_pyarrow(nested_schema("bergy"), **options).serialize().to_pybytes()

    assert (text().count(b"field_id"), text(include_field_ids=False).count(b"field_id")) == (9, 0)


def test_a_table_answers_the_calls_that_datafusion_makes(orders):
    """`./dev porting` has DataFusion itself."""
    orders.upsert([{"id": 1, "region": "eu", "total": -1.0}], ["id"], equality_deletes=True)
    dataset = _Dataset(orders.scan())
    (fragment,) = dataset.get_fragments(None)
    negative = fragment.scanner(dataset.schema, columns=["id"], filter=pc.field("total") < 0, batch_size=8)
    assert negative.to_table().to_pylist() == [{"id": 1}]
    whole = fragment.scanner(dataset.schema, columns=["total", "id"]).to_table()
    assert (whole.column_names, whole.num_rows) == (["total", "id"], 30)


def test_names_swap_underscores_match_themselves_and_a_transaction_goes_on(catalog):
    catalog.sql("CREATE TABLE t AS FROM (VALUES ('a_1', 'x'), ('ab1', 'like ''_'' x')) t(a, b)")
    table = catalog.load_table("t")
    assert [row["a"] for row in table.scan("a LIKE 'a_%' OR b like 'a\\_1'").to_pylist()] == ["a_1"]
    assert table.scan("b = 'like ''_'' x'").count() == 1
    with pytest.raises(ValueError, match="exists already"):
        table.update_schema().rename_column("a", "b").commit()
    table.update_schema().rename_column("a", "b").rename_column("b", "a").commit()
    assert table.scan("a = 'x'").to_pylist() == [{"b": "a_1", "a": "x"}]

    with table.transaction() as transaction:
        for _ in range(2):
            transaction.append([{"a": "y"}])
            transaction.commit_transaction()
        transaction.append([{"a": "y"}])
    assert catalog.load_table("t").scan("a = 'y'").count() == 3
