"""`add_files`, `migrate` and `load` take in what is sound, and refuse what would read wrongly."""

import datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import bergy as package
from agreement import assert_bergy_gives
from lakes import failure_of, ids
from peers.bergy import Bergy, properties
from peers.rows import rows_of
from upkeep import ALL, SOON, edit_avro, edit_footer, findings, paths, tool

VERSION_3 = properties({"format-version": 3})


@pytest.fixture
def bergy(tmp_path):
    return Bergy("--warehouse", tmp_path / "warehouse")


@pytest.fixture
def folder(tmp_path):
    """Writes each table as a file of a new folder."""

    def write(*tables, format="parquet", below=".", **options):
        path = tmp_path / f"in{len(list(tmp_path.glob('in*')))}"
        (path / below).mkdir(parents=True)
        for number, table in enumerate(tables):
            writer = pq if format == "parquet" else pyarrow.orc
            writer.write_table(pa.table(table), path / below / f"{number}.{format}", **options)
        return path

    return write


def add(path):
    return f"CALL system.add_files('t', '{path}')"


def texts(bergy, expression, table="t"):
    """In order, with NULLs last."""
    rows = bergy.query(f"SELECT ({expression})::STRING AS x FROM {table}")
    return sorted((row["x"] for row in rows), key=lambda text: (text is None, text))


def claim_writer(file, writer):
    own = pq.read_metadata(file).created_by.encode()
    edit_footer(file, bytes([len(own)]) + own, bytes([len(writer)]) + writer.encode())


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize(
    "writer", ["parquet-mr version 1.8.2", "parquet-mr version 1.6.0", "parquet-cpp version 1.5.1-SNAPSHOT"]
)
def test_an_old_writers_bounds_for_decimals_are_ignored(bergy, folder, writer, with_ids):
    field = pa.field("d", pa.decimal128(25, 2), metadata={"PARQUET:field_id": "1"} if with_ids else None)
    rows = pa.table([[Decimal(1), Decimal(2), Decimal(24)]], pa.schema([field]))
    path = folder(rows, store_schema=False, compression="none")
    # As signed bytes, 2.00 comes before 1.00.
    edit_footer(path / "0.parquet", (100).to_bytes(11, "big"), (200).to_bytes(11, "big"))
    claim_writer(path / "0.parquet", writer)
    bergy.sql("CREATE TABLE t (d DECIMAL(25, 2))", add(path))
    one = [{"d": "1.00"}]
    for source in ("t", f"read_parquet('{path}/0.parquet')", f"'{path}/*.parquet'"):
        assert_bergy_gives(
            bergy, {f"FROM {source} WHERE d = 1.00": one, f"SELECT min(d) AS d FROM {source}": one}
        )
    assert findings(bergy, "t", "--deep") == []


def test_an_old_writers_bounds_for_strings_are_ignored(bergy, folder):
    field = pa.field("s", pa.string(), metadata={"PARQUET:field_id": "1"})
    path = folder(pa.table([["aaa", "mmm", "zzz"]], pa.schema([field])), store_schema=False)
    edit_footer(path / "0.parquet", b"zzz", b"mmm")
    claim_writer(path / "0.parquet", "parquet-mr version 1.7.0")
    bergy.sql("CREATE TABLE t (s STRING)", add(path))
    for source in ("t", f"read_parquet('{path}/0.parquet')"):
        assert bergy.query(f"FROM {source} WHERE s = 'zzz'") == [{"s": "zzz"}]


def test_wrong_bounds_that_an_earlier_import_stored_hide_no_rows(bergy, folder):
    bergy.sql("CREATE TABLE t (d DECIMAL(9, 2))", add(folder({"d": [Decimal("1.00"), Decimal("2.00")]})))
    as_stored_then = {"sort_order_id": None, "lower_bounds": [{"key": 1, "value": b"\x00\xc8"}]}
    edit_avro(
        *paths(bergy, "SELECT path FROM t.manifests"), lambda entry: entry["data_file"].update(as_stored_then)
    )
    assert bergy.query("FROM t WHERE d = 1") == [{"d": "1.00"}]
    assert ("error", "wrong-bounds") in findings(bergy, "t", "--deep")
    bergy.sql("DELETE FROM t WHERE d >= 2")
    assert texts(bergy, "d") == ["1.00"]


CHANGES = {
    "came back": (["DROP COLUMN b", "ADD COLUMN b STRING"], ("a1", None)),
    "renamed and reused": (["RENAME COLUMN b TO c", "ADD COLUMN b STRING"], ("a1", None)),
    "swapped": (["RENAME COLUMN a TO x", "RENAME COLUMN b TO a", "RENAME COLUMN x TO b"], ("b1", "a1")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_name_follows_its_column_once_no_file_needs_the_old_meaning(bergy, folder, change):
    statements, old_row = CHANGES[change]
    bergy.sql(
        "CREATE TABLE t (id BIGINT, a STRING, b STRING)",
        add(folder({"id": [1], "a": ["a1"], "b": ["b1"]})),
        *(f"ALTER TABLE t {statement}" for statement in statements),
    )

    def rows():
        return [(row["a"], row["b"]) for row in sorted(bergy.read("t"), key=lambda row: row["id"])]

    new = folder({"id": [2], "a": ["a2"], "b": ["b2"]})
    assert "means another column" in failure_of(bergy, add(new))
    bergy.sql(add(folder({"id": [0]})))
    assert rows() == [(None, None), old_row]
    bergy.sql(f"CALL system.rewrite_data_files('t', {ALL})")
    assert "means another column" in failure_of(bergy, add(new))
    bergy.sql(f"CALL system.expire_snapshots('t', {SOON})", add(new))
    assert rows() == [(None, None), old_row, ("a2", "b2")]


def test_names_are_checked_at_every_depth(bergy, folder):
    bergy.sql(
        "CREATE TABLE t (l ARRAY<STRUCT<x: BIGINT, y: BIGINT, z: BIGINT>>)",
        add(folder({"l": [[{"x": 1, "y": 1}]]})),
        *(
            f"ALTER TABLE t DROP COLUMN l.element.{name}; ALTER TABLE t ADD COLUMN l.element.{name} BIGINT"
            for name in "yz"
        ),
    )
    assert "the name y means another" in failure_of(bergy, add(folder({"l": [[{"x": 2, "y": 2}]]})))
    bergy.sql(add(folder({"l": [[{"x": 3, "z": 3}]]})))
    assert texts(bergy, "l") == ["[{'x': 1, 'y': NULL, 'z': NULL}]", "[{'x': 3, 'y': NULL, 'z': 3}]"]


def test_a_file_with_the_present_ids_is_taken_after_a_column_came_back(bergy, folder):
    def with_ids(id, v_id):
        fields = [
            pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(n)})
            for name, n in (("id", 1), ("v", v_id))
        ]
        return folder(pa.table([[id], [id]], pa.schema(fields)))

    bergy.sql(
        "CREATE TABLE t (id BIGINT, v BIGINT)",
        add(folder({"id": [1], "v": [1]})),
        "ALTER TABLE t DROP COLUMN v",
        "ALTER TABLE t ADD COLUMN v BIGINT",
        add(with_ids(2, 3)),
    )
    assert "field id 2" in failure_of(bergy, add(with_ids(3, 2)))
    assert texts(bergy, "v") == ["2", None]


def test_a_mapping_learns_columns_that_another_engine_added(bergy, folder):
    mapping = properties({"schema.name-mapping.default": '[{"field-id": 1, "names": ["id", "key"]}]'})
    bergy.sql(f"CREATE TABLE t (id BIGINT, v STRING) {mapping}", add(folder({"id": [1], "v": ["x"]})))
    assert texts(bergy, "v") == ["x"]
    assert "both mean" in failure_of(bergy, add(folder({"key": [1], "id": [2]})))


@pytest.mark.parametrize("options", [{}, {"write_statistics": False}, {"format": "orc"}])
def test_required_fields_must_have_values(bergy, folder, options):
    bergy.sql("CREATE TABLE t (id BIGINT NOT NULL, s STRUCT<x: BIGINT NOT NULL>)")
    type = pa.struct({"x": pa.int64()})
    late = [*range(70_000), None]
    for name, rows in {
        "id": {"id": late, "s": pa.nulls(len(late), type)},
        "s.x": {"id": [1, 2], "s": [{"x": 1}, {"x": None}]},
    }.items():
        message = failure_of(bergy, add(folder(rows, **options)))
        assert all(part in message for part in ("NULL", name, "/0.")), message
    bergy.sql(add(folder({"id": [1, 2], "s": [{"x": 1}, None]}, **options)))
    assert ids(bergy, "t") == [1, 2]


@pytest.mark.parametrize(
    ("column", "stored", "fitting", "beyond"),
    [
        ("INT", pa.uint32(), 2**31 - 1, 2**31),
        ("INT", pa.int64(), -(2**31), 2**31),
        ("BIGINT", pa.uint64(), 2**63 - 1, 2**63),
        ("DECIMAL(10, 0)", pa.uint64(), 10**10 - 1, 10**10),
        ("STRING", pa.binary(), b"ok", b"\xff"),
    ],
)
def test_every_value_must_fit_its_column(bergy, folder, column, stored, fitting, beyond):
    good = {"x": pa.array([fitting], stored)}
    bergy.sql(f"CREATE TABLE t (x {column})")
    bad = {"x": pa.array([fitting] * 70_000 + [beyond], stored)}
    assert "1.parquet" in failure_of(bergy, add(folder(good, bad)))
    bergy.sql(add(folder(good)))
    assert texts(bergy, "x") == ["ok" if column == "STRING" else str(fitting)]


def test_unsigned_integers_are_migrated_into_types_that_hold_them(bergy, folder):
    largest = {f"u{bits}": 2**bits - 1 for bits in (8, 16, 32, 64)}
    rows = {name: pa.array([1, value], f"uint{name[1:]}") for name, value in largest.items()}
    bergy.run("migrate", folder(rows), "t", "--snapshot")
    for name, value in largest.items():
        assert texts(bergy, name, f"t WHERE {name} > 1") == texts(bergy, f"max({name})") == [str(value)]
    assert findings(bergy, "t", "--deep") == []


def test_plain_integers_are_not_taken_for_timestamps(bergy, folder):
    bergy.sql("CREATE TABLE t (ts TIMESTAMP)")
    assert "in which unit" in failure_of(bergy, add(folder({"ts": [1_700_000_000_000]})))


@pytest.mark.parametrize("options", [{}, {"use_deprecated_int96_timestamps": True}, {"format": "orc"}])
def test_nanoseconds_are_kept_or_refused(bergy, folder, options):
    def file(last):
        times = pa.array([0] * 70_000 + [last], pa.timestamp("ns"))
        return folder({"s": pa.StructArray.from_arrays([times], ["ts"])}, **options)

    bergy.sql("CREATE TABLE t (s STRUCT<ts: TIMESTAMP>)", add(file(5000)))
    assert texts(bergy, "max(epoch_us(s.ts))") == ["5"]
    assert "s.ts has nanoseconds" in failure_of(bergy, add(file(5001)))
    bergy.run("migrate", file(5001), "u", "--snapshot")
    assert texts(bergy, "max(epoch_ns(s.ts))", "u") == ["5001"]


def test_int96_beyond_the_years_of_nanoseconds(bergy, folder):
    path = folder({"ts": [datetime.datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True)
    bergy.sql(f"CREATE TABLE t (ts TIMESTAMP_NS) {VERSION_3}")
    assert "years outside 1677 to 2262" in failure_of(bergy, add(path))
    bergy.run("migrate", path, "u", "--snapshot")
    assert texts(bergy, "year(ts)", "u") == ["9999"]


def test_a_column_in_the_file_must_agree_with_its_folder(bergy, folder):
    bergy.sql("CREATE TABLE t (id BIGINT, p STRING) PARTITIONED BY (p)")
    long = "x" * 40
    assert "its own column" in failure_of(
        bergy, add(folder({"id": [1], "p": [long + "y"]}, below=f"p={long}"))
    )
    bergy.sql(add(folder({"id": [2], "p": [long]}, below=f"p={long}")))
    assert ids(bergy, f"t WHERE p = '{long}'") == [2]


@pytest.mark.parametrize("format", ["parquet", "orc"])
@pytest.mark.parametrize("partitioning", ["p", "truncate(30, p)", "bucket(1000, p)"])
def test_a_listed_files_partition_comes_from_its_rows_where_bounds_are_cut(
    bergy, folder, tmp_path, format, partitioning
):
    long = "x" * 20
    bergy.sql(f"CREATE TABLE t (id BIGINT, p STRING) PARTITIONED BY ({partitioning})")
    table = package.load_catalog(warehouse=str(tmp_path / "warehouse")).load_table("t")
    table.add_files(list(folder({"id": [1, 2], "p": [long + "a"] * 2}, format=format).iterdir()))
    with pytest.raises(package.Error, match="one value of the partition field"):
        table.add_files(list(folder({"id": [3, 4], "p": [long + "a", long + "b"]}, format=format).iterdir()))
    assert ids(bergy, f"t WHERE p = '{long}a'") == [1, 2]
    assert findings(bergy, "t", "--deep") == []


SPARK = "org.apache.spark."
LEGACY = {SPARK + "version": "3.5.0", SPARK + "legacyDateTime": ""}
OLD_DAY = datetime.date(1500, 6, 11)
OLD_INSTANT = datetime.datetime(1850, 1, 1, tzinfo=datetime.UTC)
# The footer's keys, a value, whether it is stored as INT96, and whether it reads right.
CALENDARS = [
    (LEGACY, OLD_DAY, False, False),
    (LEGACY, [{"d": OLD_DAY}], False, False),
    (LEGACY, datetime.date(1582, 10, 15), False, True),
    (LEGACY, OLD_INSTANT, False, False),
    (LEGACY | {SPARK + "timeZone": "UTC"}, OLD_INSTANT, False, True),
    (LEGACY, OLD_INSTANT.replace(tzinfo=None), False, True),
    (LEGACY, OLD_INSTANT, True, True),
    ({SPARK + "version": "3.5.0", SPARK + "legacyINT96": ""}, OLD_INSTANT, True, False),
    ({SPARK + "version": "3.0.1"}, OLD_INSTANT, True, False),
    ({SPARK + "version": "2.4.8"}, OLD_DAY, False, False),
    ({SPARK + "version": "3.5.0"}, OLD_DAY, False, True),
    ({"writer.date.proleptic": "false"}, OLD_DAY, False, False),
]


def assert_taken_or_refused(bergy, path, is_sound):
    (file,) = path.iterdir()
    for command in (("load", "loaded", file), ("migrate", path, "migrated", "--snapshot")):
        result = tool(bergy, *command)
        assert (result.returncode == 0, "Julian calendar" in result.stderr) == (is_sound, not is_sound), (
            result
        )


@pytest.mark.parametrize(("keys", "value", "as_int96", "is_sound"), CALENDARS)
def test_parquet_in_the_hybrid_calendar(bergy, folder, keys, value, as_int96, is_sound):
    path = folder(pa.table({"x": [value]}, metadata=keys), use_deprecated_int96_timestamps=as_int96)
    assert_taken_or_refused(bergy, path, is_sound)
    query = f"SELECT x FROM '{path}/0.parquet'"
    if is_sound:
        assert bergy.read("migrated") == rows_of(pa.table({"x": [value]}))
        assert texts(bergy, "year(x)", f"({query})") == [str(value.year)]
    else:
        assert "Julian calendar" in failure_of(bergy, query)


@pytest.mark.parametrize("day", [OLD_DAY, datetime.date(2026, 3, 1)])
def test_avro_in_the_hybrid_calendar(bergy, folder, day):
    path = folder()
    schema = {
        "type": "record",
        "name": "r",
        "fields": [{"name": "d", "type": {"type": "int", "logicalType": "date"}}],
    }
    with (path / "0.avro").open("wb") as stream:
        fastavro.writer(stream, schema, [{"d": day}], metadata=dict(LEGACY))
    assert_taken_or_refused(bergy, path, day != OLD_DAY)


def test_a_partition_field_that_version_1_has_dropped_needs_no_folder(bergy, folder):
    bergy.sql(
        f"CREATE TABLE t (id BIGINT) PARTITIONED BY (bucket(5, id)) {properties({'format-version': 1})}",
        "ALTER TABLE t DROP PARTITION FIELD bucket(5, id)",
        add(folder({"id": [1, 2]})),
    )
    assert ids(bergy, "t") == [1, 2]


def test_integers_with_split_bytes_are_read(bergy, folder):
    schema = pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})])
    path = folder(
        pa.table({"id": [1, 2**40]}, schema), use_dictionary=False, column_encoding="BYTE_STREAM_SPLIT"
    )
    bergy.sql(f"CREATE TABLE t (id BIGINT); {add(path)}")
    assert texts(bergy, "id") == ["1", str(2**40)]


def test_orc_in_the_gregorian_calendar_may_have_any_date(bergy, folder):
    assert_taken_or_refused(bergy, folder({"d": [OLD_DAY]}, format="orc"), True)
    assert bergy.read("migrated") == bergy.read("loaded") == [{"d": OLD_DAY.isoformat()}]


@pytest.mark.parametrize("year", [1500, 2026])
@pytest.mark.parametrize("type", ["DATE", "TIMESTAMP"])
def test_sparks_orc_is_in_the_hybrid_calendar(bergy, spark, tmp_path, type, year):
    spark.session.sql(f"SELECT {type} '{year}-06-01' AS x").write.orc(str(tmp_path / "out"))
    (tmp_path / "in").mkdir()
    next((tmp_path / "out").glob("*.orc")).rename(tmp_path / "in" / "0.orc")
    assert_taken_or_refused(bergy, tmp_path / "in", year == 2026)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ("binary_as_string = true", "é"),
        ("binary_as_string = true, union_by_name = true", "é"),
        ("schema = MAP {1: {name: 'b', type: 'BLOB', default_value: NULL}}", r"\xC3\xA9"),
    ],
)
def test_read_parquet_gives_its_options_and_its_checks_to_every_file(bergy, folder, options, value):
    schema = pa.schema([pa.field("b", pa.binary(), metadata={"PARQUET:field_id": "1"})])
    rows = pa.table([["é".encode()]], schema)
    path = folder(rows, rows, rows, write_page_checksum=True, compression="none", write_statistics=False)
    source = f"read_parquet('{path}/*.parquet', {options})"
    assert texts(bergy, "b", source) == [value] * 3

    last = path / "2.parquet"
    last.write_bytes(last.read_bytes().replace("é".encode(), "è".encode(), 1))
    assert "does not match its checksum" in failure_of(bergy, f"SELECT max(b) FROM {source}")
