"""bergy, driven through its program."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from peers.rows import Row, rows_of


class BergyError(Exception):
    pass


def program() -> Path:
    return Path(os.environ["BERGY_PROGRAM"])


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def properties(values: Mapping[str, object]) -> str:
    return (
        f" TBLPROPERTIES ({', '.join(f'{quoted(key)} = {quoted(value)}' for key, value in values.items())})"
    )


class Bergy:
    def __init__(self, *catalog_flags: str | Path) -> None:
        self._catalog_flags = catalog_flags

    @staticmethod
    def configured(catalog: Mapping[str, str]) -> "Bergy":
        return Bergy(*(f"--conf={key}={value}" for key, value in catalog.items()))

    def command(self, name: str, *arguments: str | Path) -> list[str | Path]:
        return [program(), *name.split(), *self._catalog_flags, *arguments]

    def run(self, name: str, *arguments: str | Path, stdin: str = "") -> str:
        command = self.command(name, *arguments)
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            given = " ".join(map(str, command))
            raise BergyError(f"exit status {result.returncode}: {result.stderr}\n{given}\n{stdin[:2000]}")
        return result.stdout

    def sql(self, *statements: str) -> None:
        self.run("sql", stdin="".join(f"{statement};\n" for statement in statements))

    def queries(self, queries: Sequence[str], setup: str = "") -> list[list[Row]]:
        """Runs them all in one process. The results come back as Parquet, which keeps every value exact."""
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{number}.parquet") for number in range(len(queries))]
            copies = (f"COPY ({query}) TO {quoted(file)}" for query, file in zip(queries, files, strict=True))
            self.sql(setup, *copies)
            return [rows_of(pq.ParquetFile(file, arrow_extensions_enabled=True).read()) for file in files]

    def query(self, query: str) -> list[Row]:
        return self.queries([query])[0]

    def read(self, table: str) -> list[Row]:
        return self.query(f"SELECT * FROM {table}")

    def append(self, table: str, rows: pa.Table, *flags: str) -> None:
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            pq.write_table(rows, file.name)
            self.run("load", table, file.name, *flags)
