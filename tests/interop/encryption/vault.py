"""A warehouse with a key file, and the search for what must not be on its disk."""

import base64
import json
from pathlib import Path

from peers.bergy import Bergy, properties

MARKER = "Zq7PlantedMarker"
KEY = "sales"
# With no compression, a plain row would show in a file as it is.
BARE = {"write.parquet.compression-codec": "uncompressed", "write.avro.compression-codec": "uncompressed"}
MERGE_ON_READ = {f"write.{change}.mode": "merge-on-read" for change in ("delete", "update", "merge")}


def encrypted(more=None, key=KEY):
    return properties({"encryption.key-id": key} | BARE | (more or {}))


def rows(first, last):
    """For both bergy and Spark."""
    return (
        f"SELECT id, '{MARKER}' || (id % 3) AS region, '{MARKER}' || id AS secret "
        f"FROM range({first}, {last}) AS numbers(id)"
    )


def totals(engine, table):
    (row,) = engine.query(
        f"SELECT count(*) AS n, CAST(sum(id) AS BIGINT) AS ids, count(DISTINCT secret) AS secrets FROM {table}"
    )
    return tuple(row.values())


def totals_of(ids):
    return len(ids), sum(ids), len(ids)


def assert_sealed(folder, secrets=()):
    """Only metadata files and the catalog are plain, and no file's name or bytes give a secret away."""
    files = [file for file in Path(folder).rglob("*") if file.is_file()]
    assert files
    for file in files:
        stored = file.read_bytes()
        assert MARKER not in str(file)
        assert not any(secret in stored for secret in (MARKER.encode(), *secrets)), file
        if not file.name.endswith((".json", ".crc")) and not file.name.startswith("catalog.db"):
            assert stored[:4] == (b"PARE" if file.suffix == ".parquet" else b"AGS1"), file


class Vault:
    def __init__(self, home):
        self.home = home
        self.warehouse = home / "warehouse"
        self.key_file = home / "keys"
        Bergy().run("create-key", self.key_file, KEY)
        self.settings = {"warehouse": str(self.warehouse), "encryption.key-file": str(self.key_file)}
        self.bergy = Bergy.configured(self.settings)
        self.bergy.sql("CREATE NAMESPACE db")

    def master_key(self):
        """As text, and as bytes."""
        text = self.key_file.read_bytes().split()[1]
        return text, base64.b64decode(text)

    def assert_sealed(self, folder=None):
        assert_sealed(folder or self.warehouse, self.master_key())

    def metadata(self, table):
        (row,) = self.bergy.query(f"SELECT file FROM {table}.metadata_log_entries ORDER BY file DESC LIMIT 1")
        return json.loads(Path(row["file"]).read_text())
