"""Appends, by each writer and with each of its ways to lay a file out."""

from random import Random

from differential.generate import kinds
from differential.generate.kinds import Family
from differential.generate.table import Table
from differential.steps import Action, AddFiles, Change, PythonCall, SparkSql, Sql, TextLoad

FILE_WRITERS = ("PyArrow", "DuckDB")

UNWRITABLE = {
    "bergy": (),
    "Python": kinds.OPAQUE,
    "PyArrow": kinds.OPAQUE,
    "DuckDB": (*kinds.OPAQUE, kinds.FIXED, kinds.TIMESTAMPTZ_NS),
    "Spark": (),
}
"""Columns of these types are NULL in a writer's rows."""

ENCODINGS = {
    Family.INTEGER: ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    Family.DATE: ["PLAIN", "DELTA_BINARY_PACKED"],
    Family.TIMESTAMP: ["PLAIN", "DELTA_BINARY_PACKED"],
    Family.FLOAT: ["PLAIN", "BYTE_STREAM_SPLIT"],
    Family.STRING: ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    Family.BOOLEAN: ["PLAIN", "RLE"],
}


def can_take_files(table: Table) -> bool:
    return list(map(str, table.spec)) in ([], ["part"])


def draw_load(rng: Random, table: Table, writer: str, count: int) -> Change:
    rows = table.rows(table.new_ids(count), without=UNWRITABLE[writer])
    action: Action
    if writer in FILE_WRITERS:
        options = _pyarrow_options(rng, table) if writer == "PyArrow" else _duckdb_options(rng, rows)
        # Once names have changed, only ids can say which column a file means.
        has_ids = table.has_evolved or rng.random() < 0.8
        omitted = tuple(column.name for column in table.columns if column.kind in UNWRITABLE[writer])
        action = AddFiles(writer, rows, omitted, options, has_ids, bool(table.spec))
    elif writer == "Spark":
        action = SparkSql("INSERT INTO t BY NAME SELECT * FROM source", rows)
    elif writer == "Python":
        action = PythonCall("append", {}, rows)
    else:
        action = Sql(f"INSERT INTO t BY NAME {rows}")
    return Change("append", action, [f"INSERT INTO t BY NAME {rows}"])


def draw_text_load(rng: Random, table: Table) -> TextLoad:
    extension = rng.choice(["csv", "jsonl"])
    exact = [kinds.BOOLEAN, kinds.INT, kinds.LONG, kinds.DATE, kinds.TIMESTAMP, kinds.DECIMAL9]
    columns = [each for each in table.columns if each.kind in (*exact, kinds.STRING, kinds.DOUBLE)][:12]
    rows = f"SELECT {', '.join(each.name for each in columns)} FROM t"
    return TextLoad(rows, extension, {each.name: each.kind.sql for each in columns if each.kind in exact})


def _pyarrow_options(rng: Random, table: Table) -> dict[str, object]:
    encodings = {
        column.name: rng.choice(ENCODINGS[column.kind.family])
        for column in table.columns
        if column.kind.family in ENCODINGS and rng.random() < 0.5
    }
    options: dict[str, object] = {
        "row_group_size": rng.choice([2500, 10000, 65536, 1 << 20]),
        "data_page_size": rng.choice([1024, 30000, 1 << 20]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "dictionary_pagesize_limit": rng.choice([512, 40000, 1 << 20]),
        "compression": rng.choice(["snappy", "zstd", "none"]),
        "write_statistics": rng.random() < 0.9,
        "write_page_index": rng.random() < 0.5,
        "store_decimal_as_integer": rng.random() < 0.5,
    }
    if rng.random() < 0.6:
        with_dictionary = [column.name for column in table.columns if column.name not in encodings]
        options |= {"column_encoding": encodings, "use_dictionary": with_dictionary}
    return options


def _duckdb_options(rng: Random, rows: str) -> dict[str, object]:
    # Version 2 has DuckDB write differences of 33 bits between such ints. Parquet forbids that, and Arrow,
    # which reads the pages while `page_reader` is off, refuses it.
    has_extreme_ints = any(extreme in rows for extreme in kinds.INT.specials[:2])
    options: dict[str, object] = {
        "ROW_GROUP_SIZE": rng.choice([2048, 10000, 122880]),
        "PARQUET_VERSION": rng.choice(["V1", "V1" if has_extreme_ints else "V2"]),
        "COMPRESSION": rng.choice(["snappy", "zstd", "uncompressed"]),
    }
    if rng.random() < 0.5:
        # DuckDB writes a Bloom filter for each dictionary.
        options["DICTIONARY_SIZE_LIMIT"] = rng.choice([10, 200000])
    if "'-0.0'" in rows:
        options["DICTIONARY_SIZE_LIMIT"] = 0  # DuckDB's dictionaries take -0.0 and 0.0 for one value.
    return options
