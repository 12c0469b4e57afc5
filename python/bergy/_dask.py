"""Scans and writes on Dask's workers."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy._inputs import to_stream
from bergy._optional import require
from bergy.exceptions import Error, UnsupportedError

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd

    from bergy.table._version import ShippedVersion, TableVersion
    from bergy.table.scan import DataScan
    from bergy.table.transaction import _WriteOptions


class _ShareReader:
    """Dask passes the columns that it needs to a function which has a parameter of that name."""

    def __init__(self, scan: DataScan) -> None:
        self._reopen = scan._for_workers()

    def __call__(self, share: bytes, columns: Sequence[str] | None = None) -> pd.DataFrame:
        scan = self._reopen()
        if columns is not None:
            # Even with no columns, the number of rows matters.
            scan = scan._with_columns(columns or [scan.projection().fields[0].name])
        stream = scan._request().read_share(share) if share else scan._no_rows()
        frame = _to_pandas(stream)
        return frame if columns is None else frame[list(columns)]


def _to_pandas(stream: _native.Stream) -> pd.DataFrame:
    stream.keep()
    table = require("pyarrow").RecordBatchReader.from_stream(stream).read_all()
    # With NumPy's types, an integer column would be of floats in the partitions that have a NULL.
    return table.to_pandas(types_mapper=require("pandas").ArrowDtype)


def dask_frame(scan: DataScan, partition_bytes: int) -> dd.DataFrame:
    if scan.limit is not None:
        raise UnsupportedError("to_dask() takes no scan with a limit; use head() on the frame")
    frames = require("dask.dataframe")
    shares = scan._request().shares(partition_bytes) or [b""]
    with require("dask").config.set({"dataframe.convert-string": False}):
        frame: dd.DataFrame = frames.from_map(
            _ShareReader(scan),
            shares,
            meta=_to_pandas(scan._no_rows()),
            label="read-iceberg",
            enforce_metadata=False,
        )
    return frame


def write_partitions(frame: Any, table: TableVersion, options: _WriteOptions) -> list[bytes]:
    """Has each partition written to files, and gives their lists.

    Every try of a task writes files of new names, and only the lists that come back are committed. So a task that
    runs twice leaves orphans, and doubles no row.
    """
    dask = require("dask")
    shipped = dask.delayed(table.for_workers(), traverse=False)
    write = dask.delayed(_write_partition, pure=False)
    settings = dask.delayed(dataclasses.replace(options, snapshot_properties={}), traverse=False)
    results = dask.compute(*(write(shipped, partition, settings) for partition in frame.to_delayed()))
    lists = [result for result in results if isinstance(result, bytes)]
    for result in results:
        if isinstance(result, Error):
            _native.discard_files(table.native, lists)
            raise result
    return lists


def _write_partition(table: ShippedVersion, rows: pd.DataFrame, options: _WriteOptions) -> bytes | Error:
    try:
        version = table.open()
        return _native.write_files(version.native, to_stream(rows, version.metadata.schema), options)
    except OSError:
        raise  # Dask may try again.
    except Error as error:
        return error  # Raised, it would cost the client the lists of the other partitions' files.
