"""A table of shredded variants whose types drift, and queries of their fields."""

from random import Random

from differential.steps import Query

ROWS = 20_000
PROPERTIES = "TBLPROPERTIES ('format-version' = '3', 'write.parquet.row-group-limit' = '5000')"


def drifting_rows(rng: Random) -> str:
    """`a.b` is the row's number, but for a few rows in one row group, where it has another type or is missing."""
    others = ("i::INT", "i::VARCHAR", "(i + 0.5)::DECIMAL(9, 1)", "i::DOUBLE", "NULL::INT")
    cases = " ".join(f"WHEN {rng.randrange(5000)} THEN {{'a': {{'b': {each}}}}}::VARIANT" for each in others)
    usual = "{'a': {'b': i}, 's': 's' || i % 9}::VARIANT"
    return f"SELECT i AS id, CASE i {cases} ELSE {usual} END AS v FROM range({ROWS}) r(i) ORDER BY i"


def draw_query(rng: Random) -> Query:
    kind = rng.choice(["INT", "BIGINT", "DOUBLE", "DECIMAL(12, 2)"])
    condition = f"v.a.b::{kind} {rng.choice(['=', '<', '<='])} {rng.randrange(ROWS // 2)}"
    return Query(
        "variant fields",
        f"SELECT id, v.s::VARCHAR AS s FROM drifting WHERE {condition}",
        aims=("variant_fields", "variant_pruning", "column_cache"),
        tests_each_aim=True,
    )
