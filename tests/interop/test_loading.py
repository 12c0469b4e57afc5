"""`bergy load` on workbooks, Avro and ORC that openpyxl, fastavro and Arrow wrote."""

import csv
import gzip
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from pyarrow import orc

from peers.bergy import BergyError

HEADER = ["id", "name", "zip", "total", "day", "at", "opens", "paid"]
ROWS = [
    [
        1,
        "Zoë\n<Müller>",
        "00501",
        1219.9,
        date(2026, 3, 4),
        datetime(2026, 3, 4, 14, 5, 9),
        time(9, 30),
        True,
    ],
    [2, None, "10115", -5.25, date(1969, 12, 31), datetime(2026, 12, 25), time(23, 59, 59), False],
]


def contents(bergy, table):
    """The columns with their types, and the rows."""
    return bergy.queries([f"SELECT typeof(COLUMNS(*)) FROM {table} LIMIT 1", f"FROM {table} ORDER BY id"])


def assert_loads_as(bergy, table, file, reference):
    """As a new table, and into the reference's own."""
    bergy.run("load", table, file)
    bergy.run("load", f"{table}_clean", reference)
    expected = contents(bergy, f"{table}_clean")
    assert expected[1]
    assert contents(bergy, table) == expected
    bergy.sql(f"DELETE FROM {table}_clean")
    bergy.run("load", f"{table}_clean", file)
    assert contents(bergy, f"{table}_clean") == expected


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904], ids=["1900", "1904"])
def test_a_workbook_gives_what_its_csv_does(bergy, table, tmp_path, epoch):
    workbook = openpyxl.Workbook()
    workbook.epoch = epoch
    workbook.active.append(["Figures are provisional."])
    sheet = workbook.create_sheet("Orders")
    for row in [["Orders of 2026"], [], HEADER, ROWS[0], [], ROWS[1]]:
        sheet.append(row)
    sheet.merge_cells("A1:H1")
    sheet["C4"] = 501
    sheet["C4"].number_format = "00000"
    workbook.save(tmp_path / "orders.xlsx")
    with (tmp_path / "orders.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *ROWS])
    assert_loads_as(bergy, table, tmp_path / "orders.xlsx", tmp_path / "orders.csv")


def test_a_long_sheet_names_its_bad_rows(bergy, table, tmp_path):
    count = 30_000
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(["id", "note"])
    for number in range(count):
        sheet.append([number, "two\nlines " * 20])
    sheet.append(["#DIV/0!", "x"])
    sheet.append(["=1+1", "y"])
    workbook.save(tmp_path / "long.xlsx")

    with pytest.raises(BergyError, match=f"long.xlsx, row {count + 2}, column id: the cell has the error"):
        bergy.run("load", table, tmp_path / "long.xlsx")
    bergy.run("load", table, tmp_path / "long.xlsx", "--rejects", tmp_path / "bad.csv")
    assert bergy.query(f"SELECT count(DISTINCT id) = {count} AS whole FROM {table}") == bergy.query(
        "SELECT true AS whole"
    )
    with (tmp_path / "bad.csv").open(newline="") as file:
        rejects = [(int(row["line"]), row["row"]) for row in csv.DictReader(file)]
    assert rejects == [(count + 2, '#DIV/0!,"x"'), (count + 3, ',"y"')]


INSTANT = datetime(1969, 7, 20, 20, 17, 40, 123456, tzinfo=UTC)
COLUMNS = {
    "id": ("long", pa.int64(), 2**53 + 1),
    "small": ("int", pa.int32(), -7),
    "ratio": ("float", pa.float32(), 1.5),
    "paid": ("boolean", pa.bool_(), True),
    "name": ("string", pa.string(), "Zoë"),
    "raw": ("bytes", pa.binary(), b"\xff\0"),
    "total": (
        {"type": "bytes", "logicalType": "decimal", "precision": 22, "scale": 2},
        pa.decimal128(22, 2),
        Decimal("-19.90"),
    ),
    "day": ({"type": "int", "logicalType": "date"}, pa.date32(), date(9999, 12, 31)),
    "at": ({"type": "long", "logicalType": "timestamp-micros"}, pa.timestamp("us", "UTC"), INSTANT),
    "local": (
        {"type": "long", "logicalType": "local-timestamp-micros"},
        pa.timestamp("us"),
        datetime(2026, 3, 4, 14, 5, 9),
    ),
    "tags": ({"type": "array", "items": ["null", "string"]}, pa.list_(pa.string()), ["a", None]),
    "counts": ({"type": "map", "values": "long"}, pa.map_(pa.string(), pa.int64()), {"k": 1}),
    "place": (
        {"type": "record", "name": "place", "fields": [{"name": "zip", "type": "string"}]},
        pa.struct({"zip": pa.string()}),
        {"zip": "00501"},
    ),
}
RECORDS = [{name: column[2] for name, column in COLUMNS.items()}, dict.fromkeys(COLUMNS) | {"id": 1}]
ARROW = pa.Table.from_pylist(RECORDS, pa.schema({name: column[1] for name, column in COLUMNS.items()}))


def write_avro(path, types, records, codec="null"):
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, records, codec)


@pytest.fixture
def reference(tmp_path):
    pq.write_table(ARROW, tmp_path / "reference.parquet")
    return tmp_path / "reference.parquet"


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_gives_what_parquet_does(bergy, table, tmp_path, reference, codec):
    write_avro(
        tmp_path / "rows", {name: ["null", column[0]] for name, column in COLUMNS.items()}, RECORDS, codec
    )
    assert_loads_as(bergy, table, tmp_path / "rows", reference)


@pytest.mark.parametrize("compression", ["uncompressed", "zstd", "gzipped"])
def test_orc_gives_what_parquet_does(bergy, table, tmp_path, reference, compression):
    file = tmp_path / "rows"
    orc.write_table(ARROW, file, compression=compression.replace("gzipped", "zlib"))
    if compression == "gzipped":
        file.write_bytes(gzip.compress(file.read_bytes()))
    assert_loads_as(bergy, table, file, reference)


def test_avro_fits_a_table_or_is_refused(bergy, table, tmp_path):
    key = uuid.uuid4()
    types = {
        "OrderId": "long",
        "key": {"type": "string", "logicalType": "uuid"},
        "size": {"type": "enum", "name": "size", "symbols": ["S", "L"]},
    }
    file = tmp_path / "rows.avro"
    write_avro(file, types, [{"OrderId": number, "key": key, "size": "L"} for number in (1, 2**40)])
    bergy.sql(f"CREATE TABLE {table} (size STRING, order_id INT, key UUID)")
    with pytest.raises(BergyError, match=r"rows\.avro, row 2: .* column 'order_id'"):
        bergy.run("load", table, file)
    bergy.run("load", table, file, "--rejects", tmp_path / "bad.csv")
    assert bergy.read(table) == bergy.query(f"SELECT 'L' AS size, 1 AS order_id, '{key}'::UUID AS key")

    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(BergyError, match=r"cannot read .*rows\.avro as Avro"):
        bergy.run("load", table, file)
    write_avro(file, {"size": ["string", "long"]}, [{"size": 1}])
    with pytest.raises(BergyError, match="size is a union"):
        bergy.run("load", table, file)


def test_orc_keeps_its_nanoseconds_or_is_refused(bergy, table, tmp_path):
    file = tmp_path / "rows.orc"
    orc.write_table(pa.table({"t": pa.array([1_000_000_001], pa.timestamp("ns"))}), file)
    with pytest.raises(BergyError, match="column t has nanoseconds"):
        bergy.run("load", table, file)
    bergy.run("load", table, file, "--type", "t=timestamp_ns", "--property", "format-version=3")
    assert bergy.query(f"SELECT t::VARCHAR AS t FROM {table}") == bergy.query(
        "SELECT '1970-01-01 00:00:01.000000001' AS t"
    )


def test_orc_keeps_nanoseconds_at_any_depth(bergy, table, tmp_path):
    fine = pa.timestamp("ns")
    columns = {
        "In Struct": pa.array([{"Seen At": 1}], pa.struct([("Seen At", fine)])),
        "l": pa.array([[2]], pa.list_(fine)),
        "m": pa.array([[("k", 3)]], pa.map_(pa.string(), fine)),
    }
    orc.write_table(pa.table(columns), tmp_path / "a.orc")
    bergy.sql(
        f'CREATE TABLE {table} (in_struct STRUCT("seen at" TIMESTAMP_NS), l TIMESTAMP_NS[], '
        "m MAP(STRING, TIMESTAMP_NS)) TBLPROPERTIES ('format-version' = '3')"
    )
    bergy.run("load", table, tmp_path / "a.orc")
    nanos = "[epoch_ns(in_struct.\"seen at\"), epoch_ns(l[1]), epoch_ns(m['k'])]"
    assert bergy.query(f"SELECT {nanos} AS n FROM {table}") == [{"n": [1, 2, 3]}]
