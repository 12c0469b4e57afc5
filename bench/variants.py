"""Filtering on the fields of a shredded variant."""

import functools
from collections.abc import Iterator

from bench.lab import COMPRESSION, FIRST_RUN, Lab
from bench.measure import Figure, Slow
from peers.bergy import properties

# Each filter in bergy's SQL on the plain column and on the field, and in Spark's. Values are scattered, so no
# file, row group or page is skipped.
FILTERS = {
    "one user": ("user_id = 4242", "v.user.id = 4242", "variant_get(v, '$.user.id', 'long') = 4242"),
    "half of the rows": ("ms > 5000", "v['ms']::INT > 5000", "variant_get(v, '$.ms', 'int') > 5000"),
    "a string": ("kind = 'kind 7'", "v.kind = 'kind 7'", "variant_get(v, '$.kind', 'string') = 'kind 7'"),
}


def shredded_filter(lab: Lab) -> Iterator[Figure]:
    """Count the events that pass a filter on a field, against the same values in a column, and Spark."""
    rows = lab.pick(20_000, 1_000_000, 5_000_000)
    lab.sql(f"""
        CREATE TABLE db.shredded {properties(COMPRESSION | {"format-version": "3"})} AS
        SELECT *, {{'user': {{'id': user_id, 'name': 'user ' || user_id}}, 'ms': ms, 'kind': kind,
                    'tags': ['a', 'tag ' || id % 9], 'url': '/page/' || hash(id, 3) % 1000}}::VARIANT AS v
        FROM (SELECT i AS id, (hash(i) % 10000)::BIGINT AS user_id, (hash(i, 1) % 10007)::INT AS ms,
                     'kind ' || hash(i, 2) % 20 AS kind
              FROM range({rows}) r(i))""")
    query = "SELECT count(*) FROM db.shredded WHERE {}".format
    for name, (on_column, on_field, in_spark) in FILTERS.items():
        plain, shredded = lab.race(
            functools.partial(lab.sql_with, FIRST_RUN, query(on_column)),
            functools.partial(lab.sql_with, FIRST_RUN, query(on_field)),
            runs=21,
        )
        yield Figure(f"{name}, a plain column / a shredded field", plain, shredded, at_least=1 / 1.5)
        ours, theirs = lab.race(
            functools.partial(lab.sql_with, FIRST_RUN, query(on_field)),
            Slow(functools.partial(lab.spark_sql, query(in_spark))),
            runs=3,
        )
        yield Figure(f"{name}, Spark / bergy", theirs, ours, at_least=5)
