"""A scan as a table of DataFusion, which reads any PyArrow dataset through these few methods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset as ds

from bergy._optional import require

if TYPE_CHECKING:
    from bergy.table.scan import DataScan


class _Dataset(ds.Dataset):  # type: ignore[misc]
    """Also its own only fragment. Each query streams the scan again."""

    def __init__(self, scan: DataScan) -> None:
        self._scan = scan

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self._scan)

    def get_fragments(self, filter: object = None) -> list[_Dataset]:
        return [self]

    def scanner(
        self, schema: object = None, columns: list[str] | None = None, filter: object = None, **options: Any
    ) -> ds.Scanner:
        # PyArrow's filter does not tell which columns it needs.
        scan = self._scan._with_columns(columns) if columns and filter is None else self._scan
        return ds.Scanner.from_batches(
            scan.to_arrow_batch_reader(), columns=columns, filter=filter, **options
        )


def datafusion_table(scan: DataScan) -> Any:
    return require("datafusion").Table(_Dataset(scan))
