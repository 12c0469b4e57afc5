"""Assertions that bergy and a peer see the same rows."""


def assert_bergy_gives(bergy, expected):
    """`expected` has the rows of each query."""
    for (query, rows), actual in zip(expected.items(), bergy.queries(list(expected)), strict=True):
        assert actual == rows, query


def assert_same_answers(bergy, spark, queries):
    assert_bergy_gives(bergy, {query: spark.query(query) for query in queries})


def snapshot_ids(java, table):
    ids = [snapshot.snapshotId() for snapshot in java.table(table).snapshots()]
    assert ids
    return ids


def assert_same_history(bergy, spark, java, table, columns="*", filters=()):
    """At every snapshot, and now with each filter."""
    sources = [f"{table} VERSION AS OF {id}" for id in snapshot_ids(java, table)]
    sources += [table, *(f"{table} WHERE {condition}" for condition in filters)]
    expected = {}
    for source in sources:
        rows = spark.query(f"SELECT {columns} FROM {source}")
        expected[f"SELECT {columns} FROM {source}"] = rows
        expected[f"SELECT count(*) AS n FROM {source}"] = [{"n": len(rows)}]
    assert_bergy_gives(bergy, expected)


def assert_same_history_as_java(bergy, java, table, columns="*"):
    expected = {
        f"SELECT {columns} FROM {table} VERSION AS OF {id}": java.read(table, id)
        for id in snapshot_ids(java, table)
    }
    assert_bergy_gives(bergy, expected | {f"SELECT {columns} FROM {table}": java.read(table)})


def row_change_properties(version, mode):
    modes = {f"write.{operation}.mode": mode for operation in ("delete", "update", "merge")}
    return {"format-version": version, **modes}
