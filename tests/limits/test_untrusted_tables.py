"""Whatever a table's metadata says, nothing outside its folder is deleted unless the user allows it."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from capped_program import Program
from scale import newest_metadata

SOON = "now() + INTERVAL 1 DAY"
DELETIONS = [
    ("sql", "-c", f"CALL system.expire_snapshots('t', older_than => {SOON})"),
    ("sql", "-c", "CALL system.remove_orphan_files('t')"),
    ("erase", "t", "--where", "id = 3", "--yes"),
    ("sql", "-c", "DROP TABLE t PURGE"),
]


class UntrustedTables(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.program = Program(folder)
        self.table = folder / "warehouse/default/t"
        self.outside = folder / "outside"
        self.outside.mkdir()
        self.precious = self.outside / "00000-precious.metadata.json"
        self.precious.write_text("{}")
        os.utime(self.precious, (0, 0))
        self.program.sql(
            "CREATE TABLE t (id bigint); INSERT INTO t VALUES (1); INSERT OVERWRITE t VALUES (2), (3)"
        )

    def edit(self, **fields: object) -> None:
        path = newest_metadata(self.program)
        changes = {name.replace("_", "-"): value for name, value in fields.items()}
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    def name_as_statistics(self, *paths: object) -> None:
        snapshots = json.loads(newest_metadata(self.program).read_text())["snapshots"]
        sizes = {"file-size-in-bytes": 2, "file-footer-size-in-bytes": 1, "blob-metadata": []}
        self.edit(
            statistics=[
                {"snapshot-id": snapshot["snapshot-id"], "statistics-path": str(path)} | sizes
                for snapshot, path in zip(snapshots, paths, strict=True)
            ]
        )

    def expect_refusals(self) -> None:
        before = set(self.program.folder.rglob("*.parquet"))
        for command in DELETIONS:
            outcome = self.program.run(*command)
            assert outcome.status == 1, command
            assert "trusted-folders" in outcome.err, outcome.err
        assert self.precious.exists()
        assert set(self.program.folder.rglob("*.parquet")) == before

    def expect_only_own_files_to_go(self) -> None:
        for command in DELETIONS:
            self.program.succeed(*command)
            assert self.precious.exists(), command
        assert not list(self.table.rglob("*.parquet"))

    def test_a_file_elsewhere_is_kept(self) -> None:
        self.name_as_statistics(self.precious, f"{self.table}/../../../outside/{self.precious.name}")
        self.expect_only_own_files_to_go()

    def test_a_file_behind_a_link_is_kept(self) -> None:
        (self.table / "data/link").symlink_to(self.outside)
        self.name_as_statistics(*[self.table / "data/link" / self.precious.name] * 2)
        self.expect_only_own_files_to_go()

    def test_a_claimed_data_folder_is_refused(self) -> None:
        self.name_as_statistics(self.precious, self.precious)
        self.edit(properties={"write.data.path": str(self.outside)})
        self.expect_refusals()

    def test_a_claimed_location_is_refused(self) -> None:
        self.edit(location=str(self.outside), properties={"write.metadata.path": f"{self.table}/metadata"})
        self.expect_refusals()

    def test_a_linked_data_folder_is_refused(self) -> None:
        (self.table / "data").rename(self.outside / "data")
        (self.table / "data").symlink_to(self.outside / "data")
        self.expect_refusals()

    def test_the_log_of_metadata_files_cannot_lead_out(self) -> None:
        self.edit(
            location=str(self.outside),
            metadata_log=[{"timestamp-ms": 0, "metadata-file": str(self.precious)}],
            properties={
                "write.metadata.path": f"{self.table}/metadata",
                "write.metadata.delete-after-commit.enabled": "true",
                "write.metadata.previous-versions-max": "1",
            },
        )
        self.program.sql("ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')")
        assert self.precious.exists()

    def test_a_commit_does_not_make_a_claimed_folder_its_own(self) -> None:
        for fields in (
            {"location": str(self.outside)},
            {"location": str(self.table), "properties": {"write.metadata.path": str(self.program.folder)}},
        ):
            self.edit(**fields)
            before = set(self.program.folder.rglob("*.*"))
            outcome = self.program.run("sql", "-c", "INSERT INTO t VALUES (4)")
            assert outcome.status == 1
            assert "trusted-folders" in outcome.err
            assert set(self.program.folder.rglob("*.*")) == before

    def test_nor_does_unsetting_the_metadata_path(self) -> None:
        self.edit(location=str(self.outside), properties={"write.metadata.path": f"{self.table}/metadata"})
        unset = "sql", "-c", "ALTER TABLE t UNSET TBLPROPERTIES ('write.metadata.path')"
        assert "trusted-folders" in self.program.run(*unset).err
        self.program.succeed(*unset, "--conf", f"trusted-folders={self.outside}")
        assert list(self.outside.glob("metadata/*.metadata.json"))

    def test_a_trusted_folder_is_cleaned(self) -> None:
        self.program.sql(
            f"ALTER TABLE t SET TBLPROPERTIES ('write.data.path' = '{self.outside}/rows');"
            "INSERT INTO t VALUES (3)"
        )
        assert list(self.outside.rglob("*.parquet"))
        for command in DELETIONS:
            self.program.succeed(*command, "--conf", f"trusted-folders=/nowhere, {self.outside}")
        assert not list(self.program.folder.rglob("*.parquet"))
        assert self.precious.exists()
