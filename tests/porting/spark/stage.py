"""Makes the tables that an example of Iceberg's docs takes for granted, and fills in what it leaves open."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
from hive_metastore.ttypes import Database, FieldSchema, Partition, SerDeInfo, StorageDescriptor, Table
from pyiceberg.catalog import load_catalog as load_pyiceberg_catalog

from bergy.catalog import load_catalog
from porting.spark.sessions import Session, catalog_in

# All stand for the catalog that the session starts in, `prod`.
OTHER_CATALOG_NAMES = ["hive_prod", "local", "demo", "catalog_name", "spark_catalog"]
SPEAKS_OF_HIVE = re.compile(r"system\.(snapshot|migrate)\(|db\.src_tbl")

NOON = "TIMESTAMPTZ '2020-05-20 12:00:00+00'"
WIDE = f"""SELECT 'a' AS data, 'c' AS category, 'c' AS catalog, {NOON} AS ts, 'n' AS name, 1 AS c1, 2 AS c2,
    1.5::FLOAT AS measurement, 1 AS col, 1 AS other_column, {{col: 1, other_col: 2}} AS nested, {{lat: 1.5}} AS location"""
EVENTS = f"SELECT 1 AS id, 'increment' AS op, 1 AS count, 'new' AS status, {NOON} AS event_time"


def with_history(table, columns="id BIGINT, data STRING"):
    return f"""CREATE TABLE IF NOT EXISTS {table} ({columns});
        INSERT INTO {table} (id) VALUES (1); INSERT INTO {table} (id) VALUES (2); INSERT INTO {table} (id) VALUES (3)"""


def alter_sample(*changes):
    return ";".join(f"ALTER TABLE db.sample {change}" for change in changes)


SAMPLE = f"""CREATE TABLE db.sample AS SELECT 1::BIGINT AS id, * FROM ({WIDE});
    ALTER TABLE db.sample ALTER id SET NOT NULL, data SET NOT NULL; INSERT INTO db.sample FROM db.sample"""
ORDERS = """CREATE TABLE db.orders AS SELECT 1 AS oid, 'new' AS order_status;
    CREATE TABLE db.returned_orders AS SELECT 1 AS oid"""
LOGS = f"""CREATE TABLE my_app.logs PARTITIONED BY (level, hours(ts)) AS
    SELECT 'u' AS uuid, 'INFO' AS level, {NOON} AS ts, 'm' AS message"""
STAGED = """ALTER TABLE my_table SET TBLPROPERTIES ('write.wap.enabled' = 'true');
    SET spark.wap.id = wap_id_1; INSERT INTO my_table (id) VALUES (4);
    SET spark.wap.id = wap_id_2; INSERT INTO my_table (id) VALUES (5); RESET spark.wap.id"""

# If a statement has the pattern, the script runs before it: once on a stage, and in this order.
NEEDS = [
    (r"INTO prod\.db\.sample\nSELECT", "CREATE TABLE db.sample (id BIGINT, data STRING, category STRING, ts TIMESTAMPTZ)"),
    (r"^(ALTER|DROP|REPLACE|CALL).*db\.sample", SAMPLE),
    (r"another_table", f"CREATE TABLE another_table AS SELECT 1 AS id, 1 AS zip, 1 AS part, * FROM ({WIDE})"),
    (r"COLUMN point\.z double", alter_sample("ADD COLUMN point STRUCT<x: DOUBLE>")),
    (r"DROP COLUMN point\.z", alter_sample("ADD COLUMN point STRUCT<x: DOUBLE, z: DOUBLE>")),
    (r"points\.element", alter_sample("ADD COLUMN points ARRAY<STRUCT<x: DOUBLE>>")),
    (r"points\.value", alter_sample("ADD COLUMN points MAP<INT, STRUCT<a: INT>>")),
    (r"DROP PARTITION FIELD shard", alter_sample("ADD PARTITION FIELD bucket(4, id) AS shard")),
    (r"DROP PARTITION FIELD (?!shard)(.*)", alter_sample(r"ADD PARTITION FIELD \1")),
    (r"REPLACE PARTITION FIELD", alter_sample("ADD PARTITION FIELD hour(ts) AS ts_day")),
    (r"spec_id|sort_by", alter_sample("ADD PARTITION FIELD category") + "; INSERT INTO db.sample FROM db.sample"),
    (r"DROP IDENTIFIER", alter_sample("SET IDENTIFIER FIELDS id, data")),
    (r"sample (?:REPLACE|DROP) ((BRANCH|TAG) `.*`)", alter_sample(r"CREATE \1")),
    (r"ref => 's1'", alter_sample("CREATE TAG s1")),
    (r"files_view", "CREATE TEMP VIEW files_view AS SELECT file_path, now() AS last_modified FROM db.sample.files"),
    (r"FROM table$", "USE db"),
    (r"SET c1 =|ts >= '2020", with_history("db.table", "id BIGINT, ts TIMESTAMPTZ, c1 STRING, c2 STRING")),
    (r"SET val =", with_history("db.table", "id BIGINT, val STRING")),
    (r"db\.table\b|FROM table$", with_history("db.table")),
    (r"system\.days\(ts\)", f"ALTER TABLE db.table ADD COLUMN ts TIMESTAMPTZ; UPDATE db.table SET ts = {NOON}"),
    (r"table\.branch_audit\b(?!-)", "ALTER TABLE db.table CREATE BRANCH audit"),
    (r"AS OF 'audit-branch'", "ALTER TABLE db.table CREATE BRANCH `audit-branch`"),
    (r"AS OF 'historical-snapshot'", "ALTER TABLE db.table CREATE TAG `historical-snapshot`"),
    (r"db\.target", f"CREATE TABLE db.target AS {EVENTS}"),
    (r"FROM events", f"CREATE TABLE events AS SELECT *, {NOON} AS still_valid_threshold, 'x' AS data FROM ({EVENTS})"),
    (r"all_events", "CREATE TABLE db.all_events AS SELECT 1 AS session_time, false AS ignored"),
    (r"good_events", "CREATE TABLE db.good_events AS SELECT 2 AS session_time"),
    (r"returned_orders", ORDERS),
    (r"OVERWRITE prod\.my_app", LOGS),
    (r"'my_table'", with_history("my_table", "id BIGINT, col1 INT, col2 STRING")),
    (r"partition_stats", "ALTER TABLE my_table ADD PARTITION FIELD col1"),
    (r"publish_changes|cherrypick", STAGED),
    (r"fast_forward\('my_table'", "ALTER TABLE my_table CREATE BRANCH `audit-branch`"),
    (r"db\.my_table", with_history("db.my_table") + "; INSERT INTO db.my_table (id) VALUES (4)"),
    (r"add_files", "CREATE TABLE db.tbl (id BIGINT, part_col_1 STRING) PARTITIONED BY (part_col_1)"),
    (r"register_table", with_history("db.dropped")),
    (r"ancestors_of|changelog_view|tbl.changes", with_history("db.tbl", "id BIGINT, name STRING")),
    (r"FROM tbl_changes", "CALL system.create_changelog_view('db.tbl')"),
]  # fmt: skip

VIEW = "CREATE VIEW some_view TBLPROPERTIES ('key1' = 'a', 'key2' = 'b') AS SELECT 1 AS id"
MERGE = "MERGE INTO prod.db.target t USING (SELECT * FROM events) s ON t.id = s.id "
# What the docs write as `...` or `<name>`, or only in part.
GAPS = [
    (r"^WHEN", MERGE + "WHEN"),
    (r"WHEN \.\.\.", "WHEN MATCHED THEN DELETE"),
    (r"\(SELECT \.\.\.\)", "(SELECT * FROM events)"),
    (r"AS SELECT \.\.\.", "AS SELECT * FROM another_table"),
    (r"SELECT \.\.\.", "SELECT id, data FROM another_table"),
    (r"\[EXTENDED\]", "EXTENDED"),
    (r"<viewName>", "some_view"),
    (r"<tableName>", "another_table"),
    (r"<catalog>", "prod"),
    (r"<namespace>", "db"),
    # A mistake: it gives the partition's column twice, which Spark refuses too.
    (r"(PARTITION \(level = 'INFO'\)\nSELECT uuid, )first\(level\), ", r"\1"),
    (r"catalog_name(?=\.system\.fast_forward\('prod)", "prod"),
]


def snapshot(table, place=0):
    return f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at LIMIT 1 OFFSET {place}"


def metadata_file(table, place):
    return f"SELECT file FROM {table}.metadata_log_entries ORDER BY file LIMIT 1 OFFSET {place}"


# The docs' own ids, times and paths, and queries for those of the stage. The first group stays.
VALUES = [
    (r"(db\.orders.*? (?:OF|VERSION) )101", snapshot("db.orders")),
    (r"(db\.sample(?:', |.*AS OF VERSION |.*ARRAY\())\d+\b", snapshot("db.sample")),
    (r"(db\.table.*VERSION (?:AS OF )?)\d+", "SELECT snapshot_id FROM db.table.refs WHERE name = 'main'"),
    (r"(cherrypick_snapshot\(.*?)\b1\b", snapshot("my_table", 3)),
    (r"(ancestors_of\(.*?)\b1\b", snapshot("db.tbl")),
    (r"(')snap1", snapshot("my_table")),
    (r"(start-snapshot-id',')1", snapshot("db.tbl")),
    (r"(end-snapshot-id', ')\d+", snapshot("db.tbl", 2)),
    (
        r"((?:AS OF|rollback_to_timestamp.*TIMESTAMP) ')\d{4}-[^']*",
        "SELECT (now() + INTERVAL 1 SECOND)::STRING",
    ),
    (r"((?:TIME|TIMESTAMP) AS OF )\d+", "SELECT epoch(now())::BIGINT + 1"),
    (r"(')path/to/metadata/file.json", metadata_file("db.dropped", 3)),
    (r"(')v2\.metadata\.json", metadata_file("db.my_table", 1)),
    (r"(')v20\.metadata\.json", metadata_file("db.my_table", 3)),
]
# And paths within the stage's folder.
PATHS = [
    (r"tablelocation", "db/sample"),
    (r"/path/to/custom-location", "custom"),
    (r"/tmp/temptable/", "temporary"),
    (r"path/to/table", "files"),
    (r"(?<=source_prefix => ')[^']*", "db/my_table"),
    (r"(?<=target_prefix => ')[^']*", "target"),
    (r"(?<=staging_location => ')[^']*", "staging"),
]


class Stage:
    """A new catalog: in Hive's metastore if the first statement imports one of its tables, else in SQLite."""

    def __init__(self, folder, dialect, services, first_statement):
        self._folder = folder
        self._done = set()
        (folder / "files/part_col_1=A").mkdir(parents=True)
        pq.write_table(pa.table({"id": [1]}), folder / "files/part_col_1=A/0.parquet")
        catalog = (
            self._hive_catalog(services.hive)
            if SPEAKS_OF_HIVE.search(first_statement)
            else catalog_in(folder, "prod")
        )
        self.session = Session(catalog, dialect, dict.fromkeys(OTHER_CATALOG_NAMES, catalog))
        self.session.arrange("CREATE NAMESPACE IF NOT EXISTS db; CREATE NAMESPACE IF NOT EXISTS my_app")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.__exit__()

    def prepare(self, statement):
        """Gives the statement to run."""
        for pattern, filling in GAPS:
            statement = re.sub(pattern, filling, statement)
        if created := re.match(r"CREATE TABLE (\S+)", statement):
            # A story may start again, and then goes on with a table of its own.
            self.session.arrange(f"RESET spark.wap.branch; DROP TABLE IF EXISTS {created[1]}")
            self._done.add(created[1].split(".", created[1].count(".") - 1)[-1])
        for pattern, script in NEEDS:
            if found := re.search(pattern, statement, re.S):
                self._arrange_once(found.expand(script))
        if re.search(r"(^(?!CREATE)|REPLACE ).*some_view", statement):
            self.session.run(VIEW)  # In the statement's dialect, since a view does not change its own.
        for pattern, query in VALUES:
            if found := re.search(pattern, statement, re.S):
                statement = (
                    f"{statement[: found.end(1)]}{self.session.value(query)}{statement[found.end() :]}"
                )
        for pattern, path in PATHS:
            statement = re.sub(pattern, str(self._folder / path), statement)
        return statement

    def _arrange_once(self, script):
        """Nor does it make a table that the stage has in another form."""
        table = re.match(r"CREATE TABLE (?:IF NOT EXISTS )?(\S+)", script)
        key = table[1] if table else script
        if key not in self._done:
            self._done.add(key)
            self.session.arrange(script)

    def _hive_catalog(self, uri):
        """With `db.sample` and `db.src_tbl`, as Hive's own tables of the stage's files."""
        parquet = "org.apache.hadoop.hive.ql.io.parquet"

        def storage(path):
            formats = f"{parquet}.MapredParquetInputFormat", f"{parquet}.MapredParquetOutputFormat"
            serde = SerDeInfo("s", f"{parquet}.serde.ParquetHiveSerDe", {})
            return StorageDescriptor(
                [FieldSchema("id", "bigint")], f"file:{self._folder}/{path}", *formats, serdeInfo=serde
            )

        with load_pyiceberg_catalog("hive", uri=uri)._client as hive:
            if "db" in hive.get_all_databases():
                hive.drop_database("db", deleteData=False, cascade=True)
            hive.create_database(Database("db", locationUri=f"file:{self._folder}/db"))
            for name in ("sample", "src_tbl"):
                keys, external = [FieldSchema("part_col_1", "string")], {"EXTERNAL": "TRUE"}
                hive.create_table(
                    Table(
                        name,
                        "db",
                        sd=storage("files"),
                        partitionKeys=keys,
                        parameters=external,
                        tableType="EXTERNAL_TABLE",
                    )
                )
                hive.add_partition(
                    Partition(["A"], "db", name, sd=storage("files/part_col_1=A"), parameters={})
                )
        self._done.add("db.sample")
        return load_catalog("prod", type="hive", uri=uri, warehouse=str(self._folder))
