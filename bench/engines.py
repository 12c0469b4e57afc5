"""The other engines that read Iceberg. `python -m bench.engines NAME SCRATCH` serves one to worker.py.

Each is imported only when chosen, and in the environment of scripts/environments/engines.txt.
"DuckDB" is the newest, from newest-duckdb.txt, and has no extensions but its built-in ones.
"""

import importlib.resources
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench.measure import Run, timed

Rows = Iterable[Iterable[object]]


class Engine:
    def attach(self, name: str, metadata_file: str) -> None:
        raise NotImplementedError

    def query(self, sql: str) -> Rows:
        raise NotImplementedError

    def open_and_query(self, name: str, metadata_file: str, sql: str) -> Rows:
        self.attach(name, metadata_file)
        return self.query(sql)


class DuckDb(Engine):
    def __init__(self, scratch: Path) -> None:
        import duckdb

        settings = {"autoinstall_known_extensions": "false", "temp_directory": str(scratch / "duckdb")}
        self._connection = duckdb.connect(config=dict(settings))
        self._connection.execute("SET enable_progress_bar = false")

    def load(self, extension: str) -> None:
        folder = Path(str(importlib.resources.files(f"duckdb_extension_{extension}")))
        self._connection.load_extension(str(next(folder.rglob("*.duckdb_extension"))))

    def query(self, sql: str) -> Rows:
        return self._connection.execute(sql).fetchall()

    def count_fetched(self, sql: str) -> Run:
        """For a result too large to send back. The time leaves out freeing it."""
        run = timed(lambda: self._connection.execute(sql).fetchall())
        assert isinstance(run.answer, list)
        return Run([[len(run.answer), sum(row[0] for row in run.answer)]], run.seconds)


class DuckDbIceberg(DuckDb):
    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch)
        self.load("avro")
        self.load("iceberg")

    def attach(self, name: str, metadata_file: str) -> None:
        self.query(f"CREATE OR REPLACE VIEW {name} AS FROM iceberg_scan({_quoted(metadata_file)})")


class DuckLake(DuckDb):
    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch)
        self.load("httpfs")
        self.load("ducklake")


class Polars(Engine):
    def __init__(self, scratch: Path) -> None:
        import polars

        self._polars = polars
        self._context = polars.SQLContext()

    def attach(self, name: str, metadata_file: str) -> None:
        self._context.register(name, self._polars.scan_iceberg(metadata_file))

    def query(self, sql: str) -> Rows:
        frame: Any = self._context.execute(sql)
        return list(frame.collect(engine="streaming").rows())


class ChDb(Engine):
    def __init__(self, scratch: Path) -> None:
        from chdb.session import Session

        os.chdir(scratch)  # It reads local tables only below its working folder.
        self._session = Session()
        # Without it, an outer join fills in zeros where SQL has NULL.
        self._session.query("SET join_use_nulls = 1")

    def attach(self, name: str, metadata_file: str) -> None:
        folder = _quoted(Path(metadata_file).parent.parent)
        self._session.query(f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM icebergLocal({folder})")

    def query(self, sql: str) -> Rows:
        return list(json.loads(self._session.query(sql, "JSONCompact").bytes())["data"])


class Daft(Engine):
    def __init__(self, scratch: Path) -> None:
        import daft

        self._daft = daft
        self._tables: dict[str, Any] = {}

    def attach(self, name: str, metadata_file: str) -> None:
        self._tables[name] = self._daft.read_iceberg(metadata_file)

    def query(self, sql: str) -> Rows:
        return [
            row.values() for row in self._daft.sql(sql, register_globals=False, **self._tables).to_pylist()
        ]


def _quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def _engine(name: str, scratch: Path) -> Any:
    if name == "PyIceberg":
        from bench.pyiceberg_work import PyIcebergWork

        return PyIcebergWork()
    kinds = {
        "DuckDB": DuckDb,
        "DuckDB's extension": DuckDbIceberg,
        "DuckLake": DuckLake,
        "Polars": Polars,
        "chDB": ChDb,
        "Daft": Daft,
    }
    return kinds[name](scratch)


def serve(name: str, scratch: Path) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What an engine prints must not pass for a reply.

    def reply(**members: object) -> None:
        print(json.dumps(members), file=replies, flush=True)

    engine = _engine(name, scratch)
    reply(ready=True)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            run = timed(lambda: getattr(engine, method)(*arguments))  # noqa: B023 - It is called at once.
        except Exception as error:
            reply(error=f"{type(error).__name__}: {error}"[:300])
            continue
        run = run.answer if isinstance(run.answer, Run) else run
        rows: Any = run.answer or []
        reply(answer=[[str(cell) for cell in row] for row in rows], seconds=run.seconds)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
