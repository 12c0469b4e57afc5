import json
import tarfile
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capped_program import Program
from warehouses import ARCHIVES, program_in


def unpacked() -> Iterator[tuple[Program, dict[str, Any]]]:
    archives = sorted(ARCHIVES.glob("*.tar.xz"))
    assert archives
    for path in archives:
        expected = json.loads(path.with_name(path.name.replace(".tar.xz", ".json")).read_text())
        with tempfile.TemporaryDirectory(suffix=path.name) as folder, tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
            yield program_in(Path(folder)), expected


class SavedWarehouses(unittest.TestCase):
    def test_give_the_rows_that_they_were_saved_with(self) -> None:
        for program, expected in unpacked():
            for query, rows in expected["rows"].items():
                found = program.sql(query)
                assert found == rows, f"{program.folder.name}: {query}: {found}"

    def test_pass_a_deep_check(self) -> None:
        for program, _ in unpacked():
            reports = program.succeed("check", "--deep", "--json").out.splitlines()
            assert len(reports) == 3, reports
            assert "notes" in program.succeed("check", "--deep", "--json", "--catalog", "folder").out

    def test_take_new_commits(self) -> None:
        for program, _ in unpacked():
            for table in ("sales.orders", "sales.events", "eu.archive.formats", "folder.default.notes"):
                ids = f"SELECT id FROM {table} ORDER BY id"
                before = program.sql(ids)
                after = program.sql(
                    f"INSERT INTO {table} (id) VALUES (99); DELETE FROM {table} WHERE id = {before[0]['id']}; {ids}"
                )
                assert after == [*before[1:], {"id": 99}], f"{table}: {after}"

    def test_keep_their_clients_and_grants(self) -> None:
        for program, expected in unpacked():
            with program.serve("--auth") as server:
                token = server.sign_in(expected["credential"])
                assert server.request("/v1/namespaces/sales/tables/orders", Authorization=token)[0] == 200
                assert server.request("/v1/namespaces/sales/views/large", Authorization=token)[0] == 200
                assert '"team":"shop"' in server.request("/v1/namespaces/sales", Authorization=token)[1]
                assert (
                    server.request("/v1/namespaces/eu%1Farchive/tables/formats", Authorization=token)[0]
                    == 403
                )
                assert server.request("/v1/namespaces/sales/tables/orders")[0] == 401
