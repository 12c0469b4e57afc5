"""Work on one table deletes or replaces no file that a table needs, however the folders are arranged."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path

from capped_program import Program


class SharedFolders(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.program = Program(self.folder)
        self.table = self.folder / "warehouse/default/t"
        self.program.sql("CREATE TABLE t AS SELECT 1 AS id")
        (self.data_file,) = self.table.glob("data/*.parquet")

    def ids(self, table: str) -> list[int]:
        return [row["id"] for row in self.program.sql(f"SELECT id FROM {table} ORDER BY id")]

    def refusal(self, *arguments: str) -> str:
        outcome = self.program.run(*arguments)
        assert outcome.status == 1, outcome
        return outcome.err

    def remove_orphans(self, arguments: str, *flags: str) -> None:
        for file in self.folder.rglob("*"):
            os.utime(file, (1, 1), follow_symlinks=False)
        self.program.succeed("sql", "-c", f"CALL system.remove_orphan_files({arguments})", *flags)

    def create_with_data_in(self, table: str, folder: Path, id: int) -> str:
        return f"CREATE TABLE {table} TBLPROPERTIES ('write.data.path' = '{folder}') AS SELECT {id} AS id"

    def test_another_tables_data_in_the_folder_is_no_orphan(self) -> None:
        self.program.sql(self.create_with_data_in("u", self.table / "data", 2))
        (stray := self.table / "data/stray").touch()
        self.remove_orphans("'t'")
        assert (self.ids("t"), self.ids("u"), stray.exists()) == ([1], [2], False)

    def test_nor_is_it_in_a_data_folder_that_both_use(self) -> None:
        lake = self.folder / "lake"
        self.program.sql(
            f"{self.create_with_data_in('u', lake, 2)}; {self.create_with_data_in('v', lake, 3)}"
        )
        (stray := lake / "stray").touch()
        self.remove_orphans(f"'u', location => '{lake}'", "--conf", f"trusted-folders={lake}")
        assert (self.ids("u"), self.ids("v"), stray.exists()) == ([2], [3], False)

    def test_a_directory_catalog_keeps_data_out_of_folders_that_a_drop_removes(self) -> None:
        sql = "sql", "--catalog", f"dir:{self.folder}/lake", "-c"
        self.program.succeed(*sql, "CREATE TABLE t (id INT); CREATE TABLE v (id INT)")
        folder = self.folder / "lake/default/t/data"
        for statement in (
            self.create_with_data_in("u", folder, 2),
            f"ALTER TABLE v SET TBLPROPERTIES ('write.data.path' = '{folder}')",
        ):
            assert "folder of another table" in self.refusal(*sql, statement)
        assert not list(folder.rglob("*.parquet"))

    def test_a_table_whose_folder_holds_another_still_only_borrows_its_files(self) -> None:
        self.program.sql(
            f"CREATE TABLE u (id INT); CALL system.add_files('u', '{self.table}/data');"
            f"ALTER TABLE u SET TBLPROPERTIES ('write.metadata.path' = '{self.table.parent}');"
            "INSERT INTO u VALUES (2); DROP TABLE u PURGE"
        )
        assert list(self.folder.rglob("*.parquet")) == [self.data_file]

    def test_the_server_purges_nothing_in_another_tables_folder(self) -> None:
        self.program.sql(
            f"{self.create_with_data_in('u', self.table / 'data', 2)};"
            f"CALL system.add_files('u', '{self.table}/data', check_duplicate_files => false)"
        )
        with self.program.serve() as server:
            assert "another table" in self.refusal("sql", "--catalog", server.url, "-c", "DROP TABLE u PURGE")
        assert self.ids("t") == [1]

    def test_a_warehouse_in_a_tables_folder_is_no_orphan(self) -> None:
        file = max(self.table.glob("metadata/*.metadata.json"))
        register = "sql", "-c", f"CALL system.register_table('u', '{file}')"
        inside = "--warehouse", str(self.table / "inner")
        self.program.succeed(*register, *inside)
        self.remove_orphans("'u'", *inside)
        assert (self.table / "inner/catalog.db").exists()

        same = "--warehouse", str(self.table)
        self.program.succeed(*register, *same)
        assert "warehouse" in self.refusal("sql", "-c", "CALL system.remove_orphan_files('u')", *same)

    def link_data_file_to(self, folder: Path) -> None:
        folder.mkdir()
        self.data_file.symlink_to(self.data_file.rename(folder / self.data_file.name))

    def test_the_target_of_a_linked_file_is_no_orphan(self) -> None:
        self.link_data_file_to(self.table / "cold")
        self.remove_orphans("'t'")
        assert self.ids("t") == [1]

    def test_erasing_a_link_would_leave_the_rows(self) -> None:
        self.link_data_file_to(self.folder / "cold")
        assert "only borrows it" in self.refusal("erase", "t", "--where", "id = 1", "--yes")

    def move_with_a_file_under_another_spelling(self, subfolder: str) -> None:
        (self.table / subfolder).mkdir()
        shutil.copy(self.data_file, self.table / subfolder)
        (self.folder / "link").symlink_to(self.table)
        self.program.sql(f"CALL system.add_files('t', '{self.folder}/link/{subfolder}')")
        self.program = Program(self.folder / "moved")
        self.program.folder.mkdir()
        (self.folder / "warehouse").rename(self.program.folder / "warehouse")
        (self.folder / "link").unlink()

    def test_relocation_names_each_file_where_readers_find_it(self) -> None:
        self.move_with_a_file_under_another_spelling("data/added")
        self.program.succeed("relocate")
        self.remove_orphans("'t'")
        assert self.ids("t") == [1, 1]

    def test_relocation_refuses_to_lose_sight_of_a_file(self) -> None:
        self.move_with_a_file_under_another_spelling("added")
        assert "link/added" in self.refusal("relocate")

    def test_staging_cannot_replace_the_tables_own_files(self) -> None:
        call = f"CALL system.rewrite_table_path('t', '{self.table}', '/new', staging_location => '{self.table}/')"
        assert "staging_location" in self.refusal("sql", "-c", call)
        assert self.ids("t") == [1]

    def test_a_copy_takes_over_no_file(self) -> None:
        theirs = self.folder / "target/data" / self.data_file.name
        theirs.parent.mkdir(parents=True)
        theirs.write_text("theirs")
        assert "empty folder" in self.refusal("copy", "t", "u", "--location", str(self.folder / "target"))
        assert theirs.read_text() == "theirs"
        self.program.succeed("copy", "t", "u", "--location", str(self.folder / "new"))
        assert self.ids("u") == [1]
