"""Rows as Python's tuples, against what PyArrow makes of the same result."""

import gc

import pytest

from bergy.exceptions import InvalidInputError

ROWS = """SELECT i,
    make_timestamp((hash(i) % 315537897600000000)::BIGINT - 62135596800000000) AS anytime,
    CASE WHEN i % 5 > 0 THEN make_timestamptz(i * 1234567 - 5000000000) END AS instant,
    CASE WHEN i % 7 > 0 THEN repeat('é', (hash(i, 1) % 50)::INT) END AS repeated,
    CASE WHEN i < 6000 THEN 'same' ELSE md5(i::STRING) END AS then_unique,
    DATE '1969-01-01' + (hash(i, 2) % 900)::INT AS day,
    ((hash(i, 3) % 2000)::INT / 100 - 10)::DECIMAL(9, 2) AS price
    FROM range(20000) t(i)"""


def test_many_rows_are_those_of_pyarrow(catalog):
    result = catalog.sql(ROWS)
    rows = result.fetchall()
    assert rows == [tuple(row.values()) for row in result.to_arrow().to_pylist()]
    assert result.fetchall() == rows


def test_a_row_that_holds_a_list_can_be_collected(catalog):
    assert gc.is_tracked(catalog.sql("SELECT 1, [2]").fetchall()[0])


@pytest.mark.parametrize("time", ["10000-01-01", "0000-12-31 23:59:59.999999", "infinity", "-infinity"])
def test_a_time_beyond_pythons_years_is_refused(catalog, time):
    with pytest.raises(InvalidInputError, match="column 't' has a value that Python's types cannot hold"):
        catalog.sql(f"SELECT TIMESTAMP '{time}' AS t").fetchall()


@pytest.mark.parametrize("version", [2, 3])
def test_asking_for_deleted_brings_the_deleted_rows(catalog, version):
    catalog.sql(
        f"CREATE TABLE t TBLPROPERTIES ('format-version' = {version}, 'write.delete.mode' = 'merge-on-read')"
        " AS FROM range(200000) r(id)"
    )
    catalog.sql("DELETE FROM t WHERE id % 7 = 0")
    table = catalog.load_table("t")
    for first, where in [(0, "true"), (150_001, "id > 150000")]:
        rows = table.scan(where, selected_fields=("id", "_deleted")).to_arrow()
        assert rows["id"].to_pylist() == list(range(first, 200_000))
        assert rows["_deleted"].to_pylist() == [id % 7 == 0 for id in range(first, 200_000)]
