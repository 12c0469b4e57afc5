"""Supplies what the manual's examples take for granted: imports, variables, tables and files."""

import contextlib
import datetime
import re
import typing
from pathlib import Path

import polars
import pyarrow as pa
import pyarrow.parquet as pq

from porting.names import find, folder, load_local_catalog

IMPORTS = {
    "partitioning": "PartitionField PartitionKey PartitionSpec",
    "schema": "Schema",
    "table.locations": "LocationProvider",
    "table.sorting": "NullOrder",
    "transforms": "BucketTransform DayTransform IdentityTransform",
    "typedef": "Properties",
    "types": "DoubleType IntegerType LongType NestedField StringType StructType TimestampType",
}
NOON = datetime.datetime(2024, 5, 1, 12)
CITIES = pa.table({"city": ["Oslo"], "lat": [59.9], "long": [10.7]})
EVENTS = pa.table({"id": [1], "event_ts": [NOON], "some_field": [2], "ticket_id": [11]})
TAXIS = pa.table(
    {
        "VendorID": [1, 2],
        "tpep_pickup_datetime": [NOON, NOON],
        "tpep_dropoff_datetime": [NOON, NOON],
        "trip_distance": [2.5, 12.5],
        "tip_amount": [0.0, 3.0],
    }
)
QUOTES = pa.schema(
    [
        ("some_field", pa.int32()),
        ("bid", pa.float32()),
        ("ask", pa.float64()),
        pa.field("symbol", pa.string(), nullable=False),
        ("details", pa.struct([("exchange", pa.string()), ("confirmed_by", pa.string())])),
    ]
)
BIDS = "docs_example.bids"

# Each need whose pattern an example's code has is met before it runs, in this order.
NEEDS = []


def need(pattern):
    return lambda function: NEEDS.append((re.compile(pattern, re.S), function))


def local(location):
    path = Path(location.removeprefix("file://"))
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def paths_in(code, suffix):
    return [local(text) for text in re.findall(rf"'([^']+{suffix})'", code)]


class Stage:
    def __init__(self):
        self.catalog = load_local_catalog()
        self.names = {"catalog": self.catalog, "pl": polars, "Optional": typing.Optional}
        self.names |= {
            name: find(module, name) for module, names in IMPORTS.items() for name in names.split()
        }

    def prepare(self, code):
        for pattern, meet in NEEDS:
            if pattern.search(code):
                meet(self, code)

    def free(self, name):
        self.catalog.create_namespace_if_not_exists(name.partition(".")[0])
        if self.catalog.table_exists(name):
            self.catalog.drop_table(name)

    def table(self, rows, name="stage.table", appends=0):
        self.free(name)
        table = self.catalog.create_table(name, getattr(rows, "schema", rows))
        for _ in range(appends):
            table.append(rows)
        self.names["table"] = table
        return table

    @need(r"catalog.create_table")
    def new_name(self, code):
        name = re.search(r"create_table\w*\((identifier=)?'([^']+)'", code)[2]
        if name != "default.taxi_dataset":  # That page creates its own namespace.
            self.free(name)

    @need("create_table_transaction")
    def schema_with_symbol(self, _):
        self.names["schema"] = QUOTES

    @need(r"catalog.(drop|purge)_table|overwrite=True")
    def bids(self, _):
        self.table(EVENTS, BIDS)

    @need(r"register_table\(identifier|from_metadata")
    def metadata_file(self, code):
        stored = local(self.table(TAXIS, appends=1).metadata_location).read_bytes()
        for path in paths_in(code, "metadata.json"):
            path.write_bytes(stored)
            path.with_name("version-hint.text").write_text(path.name)
        if "register_table" in code and "overwrite" not in code:
            self.free(BIDS)

    @need("batch_iter")
    def batches(self, _):
        self.names |= {
            "schema": CITIES.schema,
            "batch_iter": iter(CITIES.to_batches()),
            "table": self.names["tbl"],
        }

    @need(r"snapshot_id=\d|by_id")
    def snapshots_of_those_ids(self, code):
        wanted = dict.fromkeys(re.findall(r"\b\d{5,}\b", code))
        name = "analytics.user_events"
        table = self.table(EVENTS, name, appends=len(wanted) + 1)
        text = local(table.metadata_location).read_text()
        for snapshot, new_id in zip(table.snapshots(), wanted, strict=False):
            text = re.sub(rf"(?<=[: ]){snapshot.snapshot_id}\b", new_id, text)
        edited = local(f"{table.location()}/metadata/00099-{table.metadata.table_uuid}.metadata.json")
        edited.write_text(text)
        self.free(name)
        self.names["table"] = self.catalog.register_table(name, edited.as_uri())

    @need(r"add_files|snapshot_properties=")
    def cities(self, code):
        self.names |= {"tbl": self.table(CITIES), "df": CITIES}
        for path in paths_in(code, ".parquet"):
            pq.write_table(CITIES, path)

    @need(r"add_column\('some_field'")
    def narrow_table(self, _):
        self.table(CITIES)

    @need("move_first")
    def quotes(self, _):
        self.table(QUOTES)

    @need(r"update_spec\(|update_sort_order")
    def events(self, code):
        table = self.table(EVENTS)
        for name in re.findall(r"(?:remove|rename)_field\('(\w+)'", code):
            table.update_spec().add_field("id", self.names["BucketTransform"](4), name).commit()

    @need(r"table.properties ==")
    def no_properties(self, _):
        table = self.table(EVENTS)
        table.transaction().remove_properties(*table.properties).commit_transaction()

    @need(r"create_tag|create_branch|update_statistics")
    def two_snapshots(self, _):
        first, second = (each.snapshot_id for each in self.table(EVENTS, appends=2).snapshots())
        self.names |= {"snapshot_id": first, "snapshot_id1": first, "snapshot_id2": second}

    @need("update_statistics")
    def statistics(self, _):
        first, second = (
            find("table.statistics", "StatisticsFile")(
                snapshot_id=self.names[name],
                statistics_path=f"file://{folder()}/{name}.stats",
                file_size_in_bytes=40,
                file_footer_size_in_bytes=20,
                blob_metadata=[],
            )
            for name in ("snapshot_id1", "snapshot_id2")
        )
        self.names["table"].update_statistics().set_statistics(second).commit()
        self.names["statistics_file"] = first

    @need("create_view")
    def no_view(self, _):
        with contextlib.suppress(find("exceptions", "NoSuchViewError")):
            self.catalog.drop_view("default.some_view")

    @need("register_view")
    def view_file(self, code):
        self.free(BIDS)
        stored = max(
            local(f"{self.catalog.load_view('default.some_view').location()}/metadata").glob("*.json")
        )
        paths_in(code, "metadata.json")[0].write_bytes(stored.read_bytes())

    @need(r"nyc\.taxis")
    def taxis(self, _):
        self.table(TAXIS, "nyc.taxis", appends=1)

    @need(r"datetime.timedelta")
    def datetime_module(self, _):
        self.names["datetime"] = datetime

    @need(r"^iceberg_table.to_polars")
    def tickets(self, _):
        self.names["iceberg_table"] = self.table(EVENTS, appends=1)

    @need("read_table")
    def download(self, code):
        pq.write_table(TAXIS, paths_in(code, ".parquet")[0])

    @need("warehouse_path =")
    def warehouse_folder(self, _):
        (folder() / "warehouse").mkdir(exist_ok=True)
