"""Commits files that were written beforehand."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bergy.exceptions import InvalidInputError
from bergy.table.scan import DataFile

if TYPE_CHECKING:
    from bergy.table.transaction import Transaction, _WriteOptions

__all__ = ["AppendFiles", "UpdateSnapshot"]


class AppendFiles:
    """Collects files. `commit`, or the end of a `with`, stages them in the transaction as one snapshot."""

    def __init__(self, transaction: Transaction, options: _WriteOptions) -> None:
        self._transaction = transaction
        self._options = options
        self._table_uuid = transaction.table_metadata.table_uuid
        self._files: dict[str, bytes] = {}

    def append_data_file(self, data_file: DataFile) -> AppendFiles:
        """It must come from `bergy.io.pyarrow.dataframe_to_data_files`, on this table."""
        if data_file._written is None or data_file._written[0] != self._table_uuid:
            raise InvalidInputError(
                f"{data_file.file_path} was not written for this table by dataframe_to_data_files;"
                " add_files() takes any file, and reads its statistics"
            )
        self._files[data_file.file_path] = data_file._written[1]
        return self

    def commit(self) -> None:
        files, self._files = self._files, {}
        self._transaction._native.append_listed(list(files.values()), self._options)

    def __enter__(self) -> AppendFiles:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.commit()


class UpdateSnapshot:
    """`Transaction.update_snapshot` gives one. The table's properties decide whether manifests are merged."""

    def __init__(self, transaction: Transaction, options: _WriteOptions) -> None:
        self._arguments = transaction, options

    def fast_append(self) -> AppendFiles:
        return AppendFiles(*self._arguments)

    def merge_append(self) -> AppendFiles:
        return AppendFiles(*self._arguments)
