import concurrent.futures
import datetime
import decimal
import math
import pickle
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import data_files_on_disk, ids_of, remove_files_of

from bergy import Schema, StaticTable, exceptions, types
from bergy import expressions as ex
from bergy.types import NestedField

VALUES = {
    types.BooleanType(): True,
    types.IntegerType(): -7,
    types.LongType(): 2**62,
    types.FloatType(): 0.5,
    types.DoubleType(): math.inf,
    types.DecimalType(38, 2): decimal.Decimal("123456789012345678901234567890.10"),
    types.DateType(): datetime.date(1969, 12, 31),
    types.TimeType(): datetime.time(23, 59, 59, 1),
    types.TimestampType(): datetime.datetime(1969, 12, 31, 23, 59, 59, 999999),
    types.TimestamptzType(): datetime.datetime(
        2026, 3, 2, 5, tzinfo=datetime.timezone(datetime.timedelta(hours=5.5))
    ),
    types.StringType(): "it's é",
    types.UUIDType(): uuid.UUID("80000000-0000-4000-8000-000000000001"),
    types.FixedType(2): b"\x00\xff",
    types.BinaryType(): b"\xff",
}


@pytest.mark.parametrize(("kind", "value"), VALUES.items(), ids=[str(kind) for kind in VALUES])
def test_a_value_is_the_same_as_a_default_a_literal_and_a_parameter(catalog, kind, value):
    table = catalog.create_table("t", pa.schema({"id": pa.int64()}), properties={"format-version": 3})
    table.append({"id": [1]})
    table.update_schema().add_column("v", kind, default_value=value).commit()
    assert table.schema().find_field("v") == NestedField(2, "v", kind, False, None, value, value)
    catalog.sql("INSERT INTO t VALUES (2, ?), (3, NULL), (4, NULL)", [value])
    table.refresh().update({"v": value}, "id = 3")
    assert sorted(table.scan(ex.EqualTo("v", value)).to_pylist(), key=lambda row: row["id"]) == [
        {"id": id, "v": value} for id in (1, 2, 3)
    ]
    assert catalog.sql("SELECT DISTINCT v FROM t WHERE v = :v", {"v": value}).fetchall() == [(value,)]


def test_filters_mean_what_they_mean_in_sql(orders):
    assert ids_of(orders.scan(ex.NotEqualTo("region", "eu"))) == list(range(10, 20))
    assert ids_of(orders.scan(~ex.In("region", {"eu"}) & "id > 17")) == [18, 19]
    assert ids_of(orders.scan(ex.In("id", []) | ex.IsNaN("total") | ex.AlwaysFalse())) == []
    assert ids_of(orders.scan(ex.LessThan("id", 2**70) & ex.NotStartsWith("region", "u"))) == list(range(10))
    assert orders.scan(ex.Or(*(ex.EqualTo("id", id) for id in range(0, 3000, 10)))).count() == 3
    with pytest.raises(exceptions.InvalidInputError, match="use IsNull"):
        orders.delete(ex.EqualTo("region", None))
    with pytest.raises(exceptions.InvalidInputError, match="regoin"):
        orders.delete("regoin = 'eu'")
    with pytest.raises(exceptions.InvalidInputError, match="a filter is text"):
        orders.delete(None)


def test_counting_reads_only_what_metadata_cannot_tell(orders):
    orders.transaction().set_properties({"write.delete.mode": "merge-on-read"}).commit_transaction()
    orders.delete("id = 12")
    remove_files_of(orders, "region = 'eu'")
    assert [orders.scan(where).count() for where in ("id >= 0", "id < 15", "region IS NULL")] == [29, 14, 10]
    assert orders.scan(limit=12).count() == orders.scan().count() > 12
    (task,) = orders.scan("id = 13").plan_files()
    assert (task.file.partition, [file.record_count for file in task.delete_files]) == (("us",), [1])


def test_a_scan_keeps_its_snapshot(orders):
    scan, then = orders.scan("id > 27"), orders.current_snapshot()
    orders.delete()
    assert ids_of(scan) == ids_of(pickle.loads(pickle.dumps(scan))) == [28, 29]
    assert ids_of(pickle.loads(pickle.dumps(orders))) == []
    assert orders.scan(snapshot_id=then.snapshot_id).snapshot() == then
    assert orders.inspect.files(then.snapshot_id).num_rows == 3
    assert {row["_change_type"] for row in orders.changelog(then.snapshot_id).to_pylist()} == {"DELETE"}
    assert list(orders.scan(selected_fields=("_pos", "*"), snapshot_id=then.snapshot_id).to_pylist()[0]) == [
        "id",
        "region",
        "total",
        "_pos",
    ]


def test_a_missing_file_is_an_error_every_time(orders):
    remove_files_of(orders, "region = 'us'")
    with pytest.raises(exceptions.NotFoundError, match="region=us"):
        orders.scan().to_arrow()
    reader = orders.scan().to_arrow_batch_reader()
    for _ in range(2):
        with pytest.raises((OSError, pa.ArrowInvalid), match="region=us"):
            reader.read_all()


def test_a_transaction_that_raises_leaves_nothing(orders):
    files = data_files_on_disk(orders)

    def change():
        with orders.transaction() as transaction:
            transaction.append([{"id": 30}])
            assert (transaction.scan().count(), orders.refresh().scan().count()) == (31, 30)
            transaction.append([{"id": "x"}])

    with pytest.raises(exceptions.InvalidInputError, match="'x' does not fit column 'id'"):
        change()
    assert (orders.refresh().scan().count(), data_files_on_disk(orders)) == (30, files)


def test_a_conflict_has_pyicebergs_name(catalog, orders):
    transaction = orders.transaction()
    transaction.delete("id = 1")
    catalog.load_table("orders").delete("id = 2")
    with pytest.raises(exceptions.CommitFailedException):
        transaction.commit_transaction()
    assert ids_of(orders.scan("id < 4")) == [0, 1, 3]


def test_two_tables_commit_together(catalog, orders):
    archive = catalog.create_table("archive", orders.schema())
    with orders.transaction() as source, archive.transaction() as target:
        target.append(source.scan("id < 5"))
        source.delete("id < 5")
        catalog.commit_transactions(source, target)
    assert (ids_of(archive), orders.scan().count()) == ([0, 1, 2, 3, 4], 25)


def test_threads_share_a_table(orders):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id: orders.append([{"id": id}]), range(30, 50)))
    assert ids_of(orders.refresh()) == list(range(50))


def test_an_upsert_that_changes_nothing_writes_nothing(orders):
    snapshot = orders.current_snapshot()
    assert orders.upsert(orders.scan("id < 12"), "id").rows_updated == 0
    assert orders.current_snapshot() == snapshot
    assert orders.upsert(orders.scan("id < 12"), "id", skip_unchanged=False).rows_updated == 12


def test_an_upsert_leaves_one_row_of_a_key_that_was_stored_twice(orders):
    row = orders.scan("id = 1").to_arrow()
    orders.append(row)
    orders.upsert(row, "id")
    assert ids_of(orders.scan("id < 3")) == [0, 1, 2]


def test_a_change_feed_commits_once(orders):
    feed = [{"id": 1, "op": "d"}, {"id": 40, "op": "c", "region": "eu", "total": 1.0}]
    results = [orders.upsert(feed, ["id"], operation_column="op", idempotency_key="day 1") for _ in range(2)]
    assert [(each.rows_inserted, each.rows_deleted, each.already_applied) for each in results] == [
        (1, 1, False),
        (0, 0, True),
    ]


def test_added_files_get_their_partition_from_their_statistics(catalog, tmp_path):
    def file(name, hours):
        times = [
            hour if hour is None else datetime.datetime(2026, 3, 1) + datetime.timedelta(hours=hour)
            for hour in hours
        ]
        pq.write_table(
            pa.table({"id": range(len(hours)), "ts": pa.array(times, pa.timestamp("us"))}), tmp_path / name
        )
        return tmp_path / name

    table = catalog.create_table("t", pq.read_schema(file("a", [1, 23])), partition_spec="day(ts)")
    table.add_files([tmp_path / "a", file("b", [None, None])])
    assert {task.file.partition for task in table.scan().plan_files()} == {
        (datetime.date(2026, 3, 1),),
        (None,),
    }
    for paths, reason in [
        ([file("c", [23, 24])], "one value of the partition field ts_day"),
        ([file("d", [1, None])], "one value of the partition field ts_day"),
        ([tmp_path / "a"], "already"),
        ([file("e", [1]), tmp_path / "e"], "twice"),
    ]:
        with pytest.raises(exceptions.InvalidInputError, match=reason):
            table.add_files(paths)
        assert all(path.exists() for path in paths)
    assert table.scan("ts IS NULL").count() == table.scan("ts < '2026-03-02'").count() == 2


def test_maintenance_moves_the_table_on(orders):
    for id in range(30, 35):
        orders.append([{"id": id, "region": "eu"}])
    oldest, second, *_ = orders.snapshots()
    assert orders.maintenance.rewrite_data_files(where="region = 'eu'").rewritten_files == 6
    orders.maintenance.expire_snapshots().by_id(second.snapshot_id).commit()
    assert orders.snapshots()[0] == oldest
    expired = orders.maintenance.expire_snapshots().older_than(datetime.datetime(2100, 1, 1)).commit()
    assert (expired.data_files, len(orders.snapshots()), len(data_files_on_disk(orders))) == (6, 1, 3)
    assert orders.maintenance.compute_table_stats().endswith(".stats")
    assert orders.maintenance.remove_orphan_files() == []
    assert ids_of(orders) == list(range(35))


def test_a_static_table_cannot_change(orders):
    static = StaticTable.from_metadata(orders.metadata_location)
    assert static.to_dask()["id"].sum().compute() == 435
    with pytest.raises(exceptions.UnsupportedError, match="can only be read"):
        static.append([{"id": 1}])


def test_a_misspelt_property_is_a_warning(catalog):
    with pytest.warns(exceptions.Warning, match="write.format.default"):
        catalog.create_table(
            "t", Schema(NestedField(1, "id", types.LongType())), properties={"write.format.defualt": "orc"}
        )


def test_a_notebook_shows_text_as_text(catalog):
    table = catalog.create_table("t", pa.schema({"<b>": pa.string()}), properties={"comment": "<i>"})
    table.append({"<b>": ["<script>"] * 11})
    for shown in table, table.scan(), catalog.sql("FROM t"):
        page = shown._repr_html_()
        assert (page.count("&lt;script&gt;"), page.count("&lt;b&gt;"), "the first 10 rows" in page) == (
            10,
            1,
            True,
        )
    assert "11 stored rows" in table._repr_html_()
    assert "&lt;i&gt;" in table._repr_html_()


def test_an_upsert_refuses_to_guess_what_a_lacked_column_means(orders):
    with pytest.raises(exceptions.InvalidInputError, match="lack 'region'"):
        orders.upsert([{"id": 1, "total": 2.0}], "id")
    with pytest.raises(exceptions.InvalidInputError, match="'id'"):
        orders.upsert([{"op": "d", "total": 2.0}], "id", operation_column="op")
    with pytest.raises(exceptions.InvalidInputError, match="lack 'region'"):
        orders.upsert([{"id": 1, "op": "u", "total": 2.0}], "id", operation_column="op")
    assert orders.upsert([{"id": 1, "op": "d"}], "id", operation_column="op").rows_deleted == 1


def test_deletes_may_have_keys_that_python_cannot_hold(catalog):
    far_day = pa.array([10**7], pa.date32())
    table = catalog.create_table("t", pa.schema({"day": pa.date32(), "v": pa.int32()}))
    table.append(pa.table({"day": far_day}))
    assert (
        table.upsert(pa.table({"day": far_day, "op": ["d"]}), "day", operation_column="op").rows_deleted == 1
    )


def test_a_change_that_finds_nothing_looks_at_the_newest_version(catalog, orders):
    catalog.sql("INSERT INTO orders (id) VALUES (30), (31)")
    assert orders.delete("id = 30").rows_deleted == 1
    row = catalog.load_table("orders").scan("id = 31").to_arrow()
    catalog.sql("DELETE FROM orders WHERE id = 31")
    assert orders.upsert(row, "id").rows_inserted == 1


def test_a_stream_that_changes_nothing_is_not_lost_on_a_newer_version(catalog, orders):
    row = catalog.load_table("orders").scan("id = 1").to_arrow()
    catalog.sql("DELETE FROM orders WHERE id = 1")
    assert orders.upsert(row.to_reader(), "id").rows_inserted == 1
    catalog.sql("DELETE FROM orders WHERE id = 1")
    with pytest.raises(exceptions.ConflictError, match="after this change read it"):
        orders.upsert(row.to_reader(), "id", when_matched_update_all=False, memory_limit=1)


def test_dynamic_overwrite_needs_partitions(catalog, orders):
    with pytest.raises(exceptions.InvalidInputError, match="no partitions"):
        catalog.create_table("t", orders.schema()).dynamic_partition_overwrite([{"id": 1}])
