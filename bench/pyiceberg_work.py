"""What java/JavaWork.java does, in PyIceberg. It runs in a worker."""

import os
import struct
import time
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, clear_manifest_cache
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from bench.measure import Run, timed

ROWS = 1000


class RecordingFileIO(PyArrowFileIO):
    """PyIceberg syncs nothing, so this notes what a durable commit has to sync."""

    written: list[Path] = []  # noqa: RUF012 - The catalog makes the instances.

    def new_output(self, location: str) -> PyArrowFile:
        self.written.append(Path(location.removeprefix("file://")))
        return super().new_output(location)

    @classmethod
    def sync(cls) -> None:
        for path in {*cls.written, *(file.parent for file in cls.written)}:
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        cls.written.clear()


class PyIcebergWork:
    def plan(self, warehouse: str, name: str, condition: str) -> Run:
        clear_manifest_cache()
        catalog = _catalog(warehouse)
        return timed(
            lambda: [
                (task.file.file_path, len(task.delete_files))
                for task in catalog.load_table(name).scan(condition).plan_files()
            ]
        )

    def commit_files(self, warehouse: str, name: str, count: int) -> Run:
        table = _catalog(warehouse).load_table(name)
        files = [_fake_file(table, number) for number in range(count)]

        def commit() -> None:
            with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
                for file in files:
                    append.append_data_file(file)
            RecordingFileIO.sync()

        return timed(commit)

    def commit_rows(self, warehouse: str, name: str, count: int) -> Run:
        table = _catalog(warehouse).load_table(name)
        start = time.perf_counter()
        for number in range(count):
            table.append(pa.table({"id": [number]}))
            RecordingFileIO.sync()
        return Run(None, time.perf_counter() - start)


def _catalog(warehouse: str) -> Any:
    properties = {"py-io-impl": f"{__name__}.RecordingFileIO", "warehouse": warehouse}
    return load_catalog("default", uri=f"sqlite:///{warehouse}/catalog.db", **properties)


def _fake_file(table: Table, number: int) -> DataFile:
    """As FakeFiles.java makes it."""
    partition, low = number // 1000, number % 1000 * ROWS
    kinds = {field.field_id: str(field.field_type) for field in table.schema().fields}
    jitter = {field: (number * 7919 + field * 104729) % 100 for field in kinds}

    def bound(field: int, value: int) -> bytes:
        if kinds[field] == "string":
            return f"key-{value:010}".encode()
        return struct.pack(
            {"int": "<i", "long": "<q", "double": "<d"}[kinds[field]], partition if field == 1 else value
        )

    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"{table.location()}/data/{number}.parquet",
        file_format=FileFormat.PARQUET,
        partition=Record(partition),
        record_count=ROWS,
        file_size_in_bytes=100_000 + number,
        column_sizes={field: 4000 + jitter[field] for field in kinds},
        value_counts=dict.fromkeys(kinds, ROWS),
        null_value_counts=dict.fromkeys(kinds, 0),
        nan_value_counts={field: 0 for field in kinds if kinds[field] == "double"},
        lower_bounds={field: bound(field, low + jitter[field]) for field in kinds},
        upper_bounds={field: bound(field, low + ROWS - 1 - jitter[field]) for field in kinds},
    )
    file.spec_id = table.spec().spec_id
    return file
