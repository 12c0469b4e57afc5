"""`Catalog.load_files`, which is `bergy load` in Python."""

import concurrent.futures
import re
import subprocess
from datetime import date, timedelta
from decimal import Decimal

import pytest

from bergy import exceptions, types
from bergy.expressions import EqualTo
from bergy.loading import LoadOptions
from peers.bergy import program


def rows_of(catalog, table="t"):
    return catalog.sql(f"FROM {table} ORDER BY ALL").fetchall()


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)
    return path


def test_every_flag_is_an_option():
    def flags_of(command):
        text = subprocess.run(
            [program(), command, "--help"], capture_output=True, text=True, check=True
        ).stdout
        return set(re.findall(r"^ +(?:-\w, *)?--([\w-]+)", text, re.MULTILINE))

    plurals = {"type": "types", "property": "properties", "rename-key": "rename_keys"}
    # What `bergy tree` has too is mostly for the catalog and the process.
    flags = flags_of("load") - flags_of("tree")
    options = {plurals.get(flag, flag.replace("-", "_")) for flag in flags}
    assert options | {"branch", "memory_limit", "snapshot_properties"} == set(LoadOptions.__annotations__)


def test_options_reach_the_reader_and_the_table(catalog, tmp_path):
    text = (
        "Report\nid|'full name'|day|total|junk\n1|' Čech '|02/03/26|1.200,5|x\n2|-|25/12/26|7,0|y\nend|||0|\n"
    )
    file = written(tmp_path / "region=eu/a.txt", text, "windows-1250")
    options = LoadOptions(
        format="csv",
        encoding="windows-1250",
        delimiter="|",
        quote="'",
        header_line=2,
        skip_footer=1,
        date_order="dmy",
        years_from=1950,
        decimal_mark=",",
        null="-",
        trim=True,
        ignore="junk",
        file_column="source",
        types={"id": types.IntegerType(), "total": "decimal(9,1)"},
        partition_by=["month(day)"],
        properties={"format-version": 3},
        snapshot_properties={"job": "nightly"},
        memory_limit=200 << 20,
    )
    plan = catalog.load_files("sales.t", file, dry_run=True, **options)
    assert (plan.rows_read, plan.columns["id"], plan.first_rows[0][0]) == (2, "int", "1")
    assert not catalog.namespace_exists("sales")

    result = catalog.load_files("sales.t", tmp_path / "*/*.txt", **options)
    assert (result.created, result.rows_inserted, result.files_read) == (True, 2, 1)
    assert catalog.sql(
        "SELECT * EXCLUDE (source, region), region, source FROM sales.t ORDER BY id"
    ).fetchall() == [
        (1, "Čech", date(2026, 3, 2), Decimal("1200.5"), "eu", str(file)),
        (2, None, date(2026, 12, 25), Decimal("7.0"), "eu", str(file)),
    ]
    table = catalog.load_table("sales.t")
    assert (table.format_version, len(table.spec().fields)) == (3, 1)
    assert table.current_snapshot().summary["job"] == "nightly"


def test_threads_that_follow_a_folder_load_each_file_once(catalog, tmp_path):
    pattern = tmp_path / "in/*.csv"
    assert catalog.load_files("t", pattern, new_files=True).files_read == 0
    files = [written(tmp_path / f"in/{n}.csv", f"id\n{n}\n") for n in range(6)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: catalog.load_files("t", files[: n + 3], new_files=True), range(4)))
    assert sum(result.rows_inserted for result in results) == 6

    written(files[0], "id\n0\n9\n")
    with pytest.warns(exceptions.Warning, match="0.csv has changed"):
        again = catalog.load_files("t", pattern, new_files=True)
    assert (again.files_read, again.files_skipped, again.changed_files) == (0, 6, (str(files[0]),))
    assert rows_of(catalog) == [(n,) for n in range(6)]


def test_files_replace_rows_or_upsert_them(catalog, tmp_path):
    first = written(tmp_path / "a.csv", "id,v\n1,a\n2,b\nx,c\n")
    second = written(tmp_path / "b.csv", "id,v\n2,new\n")
    result = catalog.load_files(
        "t", first, types={"id": "int"}, rejects=tmp_path / "bad.csv", idempotency_key="k"
    )
    assert (result.rows_rejected, (tmp_path / "bad.csv").exists()) == (1, True)
    assert catalog.load_files("t", first, idempotency_key="k").already_applied
    assert catalog.load_files("t", second, replace_where=EqualTo("id", 2)).rows_deleted == 1

    feed = written(tmp_path / "feed.csv", "id,op,at\n1,u,5\n3,c,5\n3,d,6\n")
    upsert = LoadOptions(upsert=True, key="id", op_column="op", order_by="at", remember=timedelta(days=1))
    catalog.load_files("t", feed, missing_columns="keep", **upsert)
    assert rows_of(catalog) == [(1, "a"), (2, "new")]
    catalog.load_files("t", second, overwrite=True)
    assert rows_of(catalog) == [(2, "new")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"date_order": "dym"}, "`date_order` takes 'dmy' or"),
        ({"header_line": 0}, "`header_line` takes a whole number"),
        ({"header_line": 1.5}, "header_line is a whole number"),
        ({"new_files": "no"}, "new_files is True or False"),
        ({"overwrite": "no"}, "overwrite is True or False"),
        ({"delimiter": "ab"}, "`delimiter` takes one"),
        ({"encoding": "klingon"}, "`encoding` takes a name"),
        ({"types": {"id": "number"}}, "types is a mapping"),
        ({"memory_limit": 0}, "memory_limit is a number of bytes"),
        ({"key": "id"}, "needs upsert"),
        ({"idempotency_key": ""}, "not empty"),
        ({"overwrite": True, "new_files": True}, "nor `new_files`"),
        ({"overwrite": True, "replace_where": "id = 1"}, "takes no `replace_where`"),
        ({"replace_where": ""}, "filter"),
    ],
)
def test_a_wrong_option_is_refused_by_name(catalog, tmp_path, options, message):
    with pytest.raises(exceptions.InvalidInputError, match=message):
        catalog.load_files("t", written(tmp_path / "a.csv", "id\n1\n"), **options)
    assert not catalog.table_exists("t")


def test_advice_names_arguments(catalog, tmp_path):
    file = written(tmp_path / "a.csv", "name,share\n a ,1\nb,15%\n")
    result = catalog.load_files("t", file, types={"share": "double"}, rejects=tmp_path / "bad.csv")
    assert any("`trim` removes them" in note for note in result.notes)
    assert "`percent` reads" in result.first_rejection
    assert "`percent` reads" in (tmp_path / "bad.csv").read_text()

    feed = written(tmp_path / "feed.csv", "id,op,at\n1,u,5\n")
    options = LoadOptions(upsert=True, key="id", op_column="op", order_by="at", remember=0)
    assert catalog.load_files("feed", feed, **options).rows_inserted == 1


def test_an_unknown_option_is_not_ignored(catalog):
    with pytest.raises(TypeError, match="new_file"):
        catalog.load_files("t", "a.csv", new_file=True)


def test_a_script_under_a_key_may_gain_a_step(catalog):
    catalog.sql("CREATE TABLE t (n INT); SET idempotency_key = 'k'; INSERT INTO t VALUES (1)")
    catalog.sql("SET idempotency_key = 'k'; INSERT INTO t VALUES (0); INSERT INTO t VALUES (1)")
    assert rows_of(catalog) == [(0,), (1,)]
