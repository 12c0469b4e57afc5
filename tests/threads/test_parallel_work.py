"""Work that is large enough for every thread to take a part. Under ThreadSanitizer, a data race fails it."""

import tempfile
import unittest
from pathlib import Path

from capped_program import GIB, Program

ROWS = 300_000


class ParallelWork(unittest.TestCase):
    def test_a_load_changes_and_compaction_keep_the_right_rows(self):
        program = Program(Path(self.enterContext(tempfile.TemporaryDirectory())), memory_bytes=4 * GIB)
        (program.folder / "rows.csv").write_text("id,n\n" + "".join(f"{id},1\n" for id in range(ROWS)))
        (program.folder / "changes.csv").write_text(
            "id,n\n" + "".join(f"{id},5\n" for id in range(1, 100, 10))
        )
        for version, mode in ((2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")):
            with self.subTest(version=version, mode=mode):
                program.sql(
                    "CREATE OR REPLACE TABLE t (id bigint, n int) PARTITIONED BY (bucket(4, id)) TBLPROPERTIES ("
                    f"'format-version' = '{version}', 'write.delete.mode' = '{mode}', 'write.merge.mode' = '{mode}')"
                )
                program.succeed("load", "t", "rows.csv")
                program.succeed("load", "t", "changes.csv", "--upsert", "--key", "id", "--equality-deletes")
                total = "SELECT count(*) AS rows, sum(n)::bigint AS total FROM t;"
                found = program.sql(
                    "DELETE FROM t WHERE id % 10 = 0;"
                    f"MERGE INTO t USING (FROM range(5, {ROWS + 100}, 10)) s(id) ON t.id = s.id"
                    " WHEN MATCHED THEN UPDATE SET n = 2 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0);"
                    f"{total} CALL system.rewrite_data_files(table => 't', options => map('rewrite-all', 'true')); {total}"
                )
                expected = {"rows": ROWS * 9 // 10 + 10, "total": ROWS + 40}
                assert [row for row in found if "total" in row] == [expected, expected], found
                program.succeed("check", "t", "--deep")
