"""A table's storage, reached with the table's own credentials."""

from __future__ import annotations

import contextlib
import errno
import io
import os
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any

from bergy import _native
from bergy.exceptions import AlreadyExistsError, NotFoundError

__all__ = ["FileIO", "InputFile", "OutputFile"]

_READ_AHEAD_BYTES = 1 << 20


class FileIO:
    """Reads, writes and deletes files by their whole location. `table.io` is one."""

    def __init__(self, version: Callable[[], _native.Version], properties: dict[str, str]) -> None:
        self._version = version
        self.properties = properties

    def new_input(self, location: str | os.PathLike[str]) -> InputFile:
        return InputFile(self._version(), os.fspath(location))

    def new_output(self, location: str | os.PathLike[str]) -> OutputFile:
        return OutputFile(self._version(), os.fspath(location))

    def delete(self, location: str | os.PathLike[str] | InputFile | OutputFile) -> None:
        """Raises FileNotFoundError if it is not there. Nothing checks whether a snapshot still needs the file."""
        file = location if isinstance(location, _File) else self.new_input(location)
        if not file.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), file.location)
        _native.remove_file(self._version(), file.location)


class _File:
    def __init__(self, version: _native.Version, location: str) -> None:
        self._version = version
        self.location = location

    def exists(self) -> bool:
        return _native.file_exists(self._version, self.location)

    def __len__(self) -> int:
        """In bytes."""
        with _as_pythons_errors():
            return _native.open_file(self._version, self.location).size()


class InputFile(_File):
    """A file that may be read."""

    def open(self, seekable: bool = True) -> io.BufferedReader:
        """Raises FileNotFoundError if it is not there. The stream can always seek."""
        with _as_pythons_errors():
            reader = _Reader(_native.open_file(self._version, self.location))
        return io.BufferedReader(reader, _READ_AHEAD_BYTES)


class OutputFile(_File):
    """A file that may be written."""

    def create(self, overwrite: bool = False) -> io.RawIOBase:
        """The file is whole once the stream is closed. A `with` that raises leaves none."""
        with _as_pythons_errors():
            return _Writer(_native.create_file(self._version, self.location, overwrite))

    def to_input_file(self) -> InputFile:
        return InputFile(self._version, self.location)


class _Reader(io.RawIOBase):
    def __init__(self, file: _native.OpenFile) -> None:
        self._file = file
        self._size = file.size()
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "cannot seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        part = self._take(len(buffer))
        buffer[: len(part)] = part
        return len(part)

    def readall(self) -> bytes:
        """In one request."""
        return self._take(self._size)

    def _take(self, most: int) -> bytes:
        size = min(most, self._size - self._position)
        part = self._file.read(self._position, size) if size > 0 else b""
        self._position += len(part)
        return part


class _Writer(io.RawIOBase):
    def __init__(self, file: _native.NewFile) -> None:
        self._file = file
        self._size = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, buffer: Any) -> int:
        part = bytes(memoryview(buffer))
        self._file.write(part)
        self._size += len(part)
        return len(part)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._file.close()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is not None and not self.closed:
            super().close()
            self._file.discard()
        self.close()


@contextlib.contextmanager
def _as_pythons_errors() -> Iterator[None]:
    try:
        yield
    except NotFoundError as error:
        raise FileNotFoundError(*error.args) from None
    except AlreadyExistsError as error:
        raise FileExistsError(*error.args) from None
